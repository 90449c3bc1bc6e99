// Proves that a command line only reads, and only what the Read tool could read unasked. In doubt it is not proved.

import { basename, isAbsolute, resolve, sep } from "node:path";
import type { Environment } from "../../platform/environment/environment";
import { within } from "../../platform/environment/paths";
import type { Access } from "./access";
import { readableFilter } from "./policy";
import { readingOf, type Reading } from "./reading-programs";
import type { PolicyContext } from "./rules";

type CommandAccess = Extract<Access, { kind: "execute" }>;

/**
 * The settings of a repository that cannot make a reading command run a program or look elsewhere. Any other, such as
 * a pager, a filter or `core.fsmonitor`, may have come with a folder that the user has only unpacked.
 */
const HARMLESS_GIT_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode|autocrlf|eol|longpaths|hookspath|sparsecheckout\w*|untrackedcache)|extensions\.(worktreeconfig|objectformat|refstorage)|remote\..+\.(url|pushurl|fetch|tagopt|gh-resolved)|submodule\..*(url|active)|(branch|user|pull|push|commit|gc|rerere)\..+|lfs\.(repositoryformatversion|.+\.access))$/;

/** Git would otherwise run a hook when it refreshes the index, and read each submodule's own settings. */
export const QUIET_GIT = `export GIT_OPTIONAL_LOCKS=0 GIT_CONFIG_PARAMETERS="'core.hooksPath=/dev/null' 'core.fsmonitor=false' 'diff.ignoreSubmodules=dirty'"; `;

/** Whether the line's syntax, its programs and their options only read. It says nothing of which files. */
export function hasOnlyReadingCommands({ line }: CommandAccess): boolean {
  return !line.whyUnverifiable && line.commands.length > 0 && line.commands.every(readingOf);
}

/** `hidden` is what a read-only sandbox hides from the line. It is undefined if the line would run without one. */
export async function provesReading(
  environment: Environment,
  access: CommandAccess,
  context: PolicyContext,
  hidden: string[] | undefined,
): Promise<boolean> {
  const { workDir, cwd, roots } = context;
  const { line, files, folder: start = workDir } = access;
  const isReadable = readableFilter("Read", context);
  const isInWorkspace = (path: string): boolean =>
    [workDir, cwd, ...roots].some((root) => within(root, path) !== undefined);
  const mayRead = (path: string): boolean => isInWorkspace(path) && isReadable(path);

  // The files were looked up from each folder that `cd` may lead to, which holds for one `cd` and no more.
  const moves = line.commands.flatMap(([program, target = ""]) => (program === "cd" ? target : []));
  if (!hasOnlyReadingCommands(access) || moves.length > 1 || line.hasLoop) return false;
  if (start !== workDir && !mayRead(start)) return false;
  const words = [...line.commands.filter(([program]) => program !== "echo").flat(), ...line.inputs];
  if (words.some((word) => hasUncheckedPath(word, moves.length > 0))) return false;
  // A wildcard may expand to a file whose name is an option.
  if (line.hasGlob && files.some(({ alias = "" }) => basename(alias).startsWith("-"))) return false;
  if (!files.every(({ path, alias = path }) => alias === "/dev/null" || (mayRead(path) && isReadable(alias))))
    return false;

  // `files` takes such a word for an option's value or a pattern, and so has not looked at a file of that very name.
  const readings = line.commands.flatMap((command) => readingOf(command) ?? []);
  const names = [...readings.flatMap(({ operands, git }) => (git ? [] : operands)), ...line.inputs];
  if (names.some((name) => /^([@$]|-.|\w+=)|[{\n]/.test(name))) return false;

  const folders = [start, ...moves.map((target) => resolve(start, target))];
  const proof = { environment, mayRead, isReadable, hidden };
  for (const reading of readings) {
    if (reading.searches && !(await searchesNoSecret(proof, reading, folders, access))) return false;
    for (const folder of reading.git ? folders : [])
      if (!(await gitOnlyReads(proof, reading, folder).catch(() => false))) return false;
  }
  return true;
}

interface Proof {
  environment: Environment;
  mayRead: (path: string) => boolean;
  isReadable: (path: string) => boolean;
  hidden: string[] | undefined;
}

/** After a link, `..` leads somewhere other than the path's text suggests. And the shell expands `~name` itself. */
function hasUncheckedPath(word: string, hasMoved: boolean): boolean {
  const rest = hasMoved ? word : word.replace(/^(\.\.\/?)+/, "");
  return word.startsWith("~") || /(^|[/\\:])\.\.([/\\]|$)/.test(rest);
}

async function searchesNoSecret(
  { environment, isReadable, hidden = [] }: Proof,
  { operands, searches }: Reading,
  folders: string[],
  { line, files }: CommandAccess,
): Promise<boolean> {
  const named = folders.flatMap((folder) => (operands.length ? operands : ["."]).map((name) => resolve(folder, name)));
  for (const given of new Set(line.hasGlob ? [...named, ...files.map(({ path }) => path)] : named)) {
    const { path, kind } = await environment.resolve({ from: given, path: "." });
    const { files: beneath = [] } = kind === "folder" ? await environment.listFiles({ path }) : {};
    const isSkipped = (file: string): boolean =>
      (searches === "visible" && file.slice(path.length).includes(`${sep}.`)) ||
      hidden.some((masked) => within(masked, file) !== undefined);
    if (beneath.some((file) => !isReadable(file) && !isSkipped(file))) return false;
  }
  return true;
}

async function gitOnlyReads(proof: Proof, { git, operands }: Reading, from: string): Promise<boolean> {
  const { environment, mayRead, isReadable, hidden } = proof;
  if (!git) return false;
  const { path: cwd } = await environment.resolve({ from, path: resolve(from, ...git.folders) });
  // With `-C`, the paths that were checked are not the ones that git would read.
  const namesOtherPaths = cwd !== from && operands.some((word) => isAbsolute(word) || word.includes(".."));
  if (!mayRead(cwd) || namesOtherPaths) return false;
  // In history a file is named as `REVISION:PATH`, and need not exist any more.
  if (!operands.every((word) => isReadable(resolve(cwd, word.replace(/^[^:]*:(\d:)?/, ""))))) return false;
  if (hidden && !git.showsContents) return true;

  const linesOf = async (...args: string[]): Promise<string[]> =>
    Buffer.from(await environment.git({ cwd, args }))
      .toString()
      .split(/[\0\n]/)
      .filter(Boolean);
  const settings = await linesOf("config", "--list", "--name-only", "--show-scope");
  const own = settings
    .filter((setting) => /^(local|worktree)\t/.test(setting))
    .map((setting) => setting.split("\t")[1] ?? "");
  const isHarmless = own.every((name) => HARMLESS_GIT_SETTING.test(name));
  if (!hidden && !isHarmless) return false;
  if (!git.showsContents) return true;

  // The sandbox cannot hide a secret that has been committed, so git says first which files it would show.
  const [top = cwd] = await linesOf("rev-parse", "--show-toplevel");
  const quiet = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "diff.autoRefreshIndex=false"];
  const end = git.args.includes("--") ? git.args.indexOf("--") : git.args.length;
  const naming = ["--name-only", "-z", "--no-renames", "--no-textconv", "--no-ext-diff", "--ignore-submodules"];
  // Naming the changes of the working tree may run the repository's filters, so in doubt all tracked files count.
  const isWholeTree = git.verb === "grep" || !isHarmless;
  const asked = isWholeTree ? ["ls-files", "-z", "--full-name"] : [git.verb, ...git.args.toSpliced(end, 0, ...naming)];
  return (await linesOf(...quiet, ...asked)).every((name) => isReadable(resolve(top, name)));
}
