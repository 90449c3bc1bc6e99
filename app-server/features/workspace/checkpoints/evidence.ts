// Decides who made a change that was seen while a command ran. It counts as the agent's only on evidence, and otherwise
// as the user's.

import { basename, resolve } from "node:path";
import { isTestFile } from "../../../../shared/features/goals/state";
import type { Access } from "../../../core/approvals/access";
import { lastProgramAt, onlyReads } from "../../../core/approvals/programs";
import { readCommandLine } from "../../../core/approvals/shell-command";
import type { ContentChange, ObservedChange } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";

type Execute = Extract<Access, { kind: "execute" }>;

/** What a known writer changes: any file, files that exist, or manifests and lock files. */
type Reach = "any" | "existing" | "manifests";

export interface Evidence {
  /** The files that the call names, and the folders that it says it will write in. */
  named: string[];
  reach?: Reach;
  /** The call runs git, which explains a change of branch or of the index. */
  runsGit?: boolean;
}

interface Command {
  /** Whether the command's words tell what it writes, if anything. */
  isKnown: boolean;
  reach?: Reach;
  /** The files that it is given and may write. */
  mentioned: string[];
}

export interface Circumstances {
  /** The session's worktree, in which every change belongs to the session. */
  worktree: string | undefined;
  /** Undefined if the command went on in the background, or its end was not seen. */
  durationMs: number | undefined;
  isInBackground: boolean;
  isBranchChanged: boolean;
  /**
   * A file was deleted of which there is no copy. A new file may be that file renamed, so a rewind must not delete it.
   */
  hasLoss: boolean;
}

const QUICK_MS = 1000;

const RUN = "(npm|pnpm|yarn|bun)( run)?|make|just";
const WRITERS: [RegExp, Reach][] = [
  [
    /^git (-C \S+ )?(checkout|switch|restore|reset|merge|rebase|pull|stash|apply|am|cherry-pick|revert|clean|mv|rm|clone|submodule)\b/,
    "any",
  ],
  [
    /^(patch|tar|unzip|rsync|protoc|buf generate|sqlc|swag|mockgen|openapi-generator\S*|graphql-codegen|cookiecutter|yo|plop|hygen|jscodeshift)\b/,
    "any",
  ],
  [
    /^(create-\S+|(npm|pnpm|yarn|bun|cargo|uv|poetry|dotnet) (create|init|new)|go generate|(prisma|drizzle-kit|ng|nest|rails) (generate|g|new|migrate))\b/,
    "any",
  ],
  [/\b(makemigrations|startapp|startproject)\b|^alembic revision\b/, "any"],
  [new RegExp(`^(${RUN}) (\\S+:)?(gen|generate|codegen)\\b`), "any"],
  [
    /^(prettier|biome|dprint|black|isort|autopep8|yapf|gofmt|gofumpt|goimports|rustfmt|clang-format|shfmt|swiftformat|ktlint|stylua|pre-commit)\b/,
    "existing",
  ],
  [
    /^(ruff|cargo|go|deno|dart|dotnet|terraform|mix|zig) (fmt|format|fix)\b| --(fix|write|autocorrect)\b|^rubocop -[aA]/,
    "existing",
  ],
  [new RegExp(`^(${RUN}) (\\S+:)?(format|fmt|prettier|fix)\\b`), "existing"],
  [
    /^(npm|pnpm|yarn|bun|pip3?|uv|poetry|pipenv|cargo|go|bundle|composer|dotnet|pod|mix)( (i|ci|install|add|remove|rm|uninstall|update|upgrade|sync|lock|get|mod|require|dedupe|restore|deps\S*)\b|$)/,
    "manifests",
  ],
];
const MANIFEST =
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|bun\.lockb?|pyproject\.toml|requirements.*\.txt|Pipfile|Cargo\.toml|go\.(mod|sum)|Gemfile|composer\.json|.*\.(lock|csproj))$/;
/** These commands write files that the line does not name. */
const INDIRECT_WRITERS = /^(find .*-exec\w*|xargs\b.*) (sed|perl|mv|cp) /;
/** These commands change only what they name. */
const PLAIN_TOOLS = /^(rm|rmdir|mv|cp|mkdir|tee|touch|truncate|chmod|ln|unlink|sed|perl -\w*i\w*|export|set|git)\b/;
/** An interpreter whose program is in the command line itself, as an argument or as its input. */
const INLINE_SCRIPT = /^(\S*\/)?(python[\d.]*|node|ruby|perl|php)( -[cer] | -( |$)|$)/;
const RUNS_CHECKS = /\b(test|tests|spec|pytest|jest|vitest|mocha|rspec|phpunit|playwright|tsc|mypy|eslint|lint)\b/;

/** `scripts` are the files that the agent has written itself. */
export function evidenceOfCommand(
  { command: source, folder: ownFolder, line, files, atRisk = [] }: Execute,
  workDir: string,
  scripts: Set<string>,
): Evidence {
  const operandsOf = (program: string): string[] =>
    line.commands.flatMap(([name, ...args]) => (name === program ? args : []));
  const start = ownFolder ?? workDir;
  const folders = [start, ...operandsOf("cd").map((folder) => resolve(start, folder))];
  const pathsOf = (words: string[]): string[] =>
    words.flatMap((word) => folders.map((folder) => resolve(folder, word)));
  const isOwnScript = (word: string): boolean => !isTestFile(word) && pathsOf([word]).some((path) => scripts.has(path));
  const commands = line.commands.map((words) => classify(words, isOwnScript));

  // A folder that the command only creates is no evidence of who fills it. Nor is a path that covers the whole
  // workspace.
  const made = new Set(pathsOf(operandsOf("mkdir")));
  const named = [
    ...files.flatMap(({ path, isWritten }) => (isWritten && !made.has(path) ? path : [])),
    ...atRisk.flatMap(({ path, pattern }) => (pattern ? [] : path)),
    ...pathsOf(commands.flatMap(({ mentioned }) => mentioned)),
    ...pathsOf(line.commands.some((words) => INLINE_SCRIPT.test(words.join(" "))) ? quotedFileNames(source) : []),
  ].filter((path) => within(path, workDir) === undefined);
  // If the line also runs an unknown program, which may take minutes, a known writer explains only changes to
  // manifests.
  const reaches: Reach[] = commands.every(({ isKnown }) => isKnown) ? ["any", "existing", "manifests"] : ["manifests"];
  return {
    named: [...new Set(named)],
    reach: reaches.find((reach) => commands.some((command) => command.reach === reach)),
    runsGit: line.commands.some(([program]) => program === "git"),
  };
}

export function runsProjectCode(command: string): boolean {
  return readCommandLine(command).commands.some((words) => !classify(words, () => false).isKnown);
}

function quotedFileNames(source: string): string[] {
  return [...source.matchAll(/["'`]([^"'`\s\\]{0,500}\.\w+)\\?(?=["'`])/g)].map(([, name = ""]) => name);
}

function classify(words: string[], isOwnScript: (word: string) => boolean): Command {
  const [program = "", ...args] = words.slice(Math.min(lastProgramAt(words), words.length - 1));
  const text = [basename(program), ...args].join(" ").replace(/^python[\d.]* -m /, "");
  const operands = args.filter((word) => !word.startsWith("-"));
  if (INDIRECT_WRITERS.test(words.join(" "))) return { isKnown: true, reach: "any", mentioned: [] };
  if (onlyReads(words)) return { isKnown: true, mentioned: [] };
  const reach = WRITERS.find(([pattern]) => pattern.test(text))?.[1];
  if (!reach && PLAIN_TOOLS.test(text)) return { isKnown: true, mentioned: [] };
  if ([program, operands[0] ?? program].some(isOwnScript)) return { isKnown: true, reach: "any", mentioned: [] };
  // Tests and checks are given the files that the user is most likely to be editing meanwhile.
  const mentioned = reach || !RUNS_CHECKS.test(text) ? args.map((word) => word.replace(/^-+[\w-]+=/, "")) : [];
  return { isKnown: Boolean(reach), reach, mentioned: mentioned.filter((word) => /\.\w+$/.test(word)) };
}

/** Whether `named` has the path, or a folder above it. */
export function isNamed(named: Set<string>, path: string): boolean {
  const parent = resolve(path, "..");
  return named.has(path) || (parent !== path && isNamed(named, parent));
}

/** Returns the function that says whether a change is the agent's. */
export function attribution(evidence: Evidence, circumstances: Circumstances): (change: ObservedChange) => boolean {
  const { worktree, isInBackground, isBranchChanged, hasLoss } = circumstances;
  const named = new Set(evidence.named);
  return (change) => {
    const { path, before, after, isLate } = change;
    if (isLate) return !after && isNamed(named, path);
    if (hasLoss && !before) return false;
    if ((worktree && within(worktree, path) !== undefined) || isNamed(named, path)) return true;
    if (isInBackground || (isBranchChanged && !evidence.runsGit && !isQuick(circumstances))) return false;
    return !after || isQuick(circumstances) || reaches(evidence, change);
  };
}

export function isQuick({ durationMs = Infinity }: Circumstances): boolean {
  return durationMs <= QUICK_MS;
}

function reaches({ reach }: Evidence, { path, before }: ContentChange): boolean {
  return (
    reach === "any" ||
    (reach === "existing" && before !== null) ||
    (reach !== undefined && MANIFEST.test(basename(path)))
  );
}
