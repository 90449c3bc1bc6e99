// Loads evaluation cases. A case is a file NAME.md, and a folder NAME beside it may hold `files`, `hidden` and `fix`.

import { basename, join } from "node:path";
import type { CaseSource, EvalCase } from "../../../../shared/features/eval/protocol";
import { isKind, messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Environment, FileContent } from "../../../platform/environment/environment";
import { requireFolder } from "../../../platform/environment/paths";
import { readText } from "../../../platform/environment/text";
import { shortHash } from "../../../platform/hash";
import { installFolder } from "../../../platform/installation";
import { parseFrontmatter } from "../../../platform/settings/frontmatter";
import { CASES_FOLDER } from "./hidden-paths";

/** File contents by their path relative to the project, with forward slashes. */
export type Files = Map<string, FileContent>;

export interface Case extends EvalCase {
  /** A commit that solves the case. The check uses that commit's test files. */
  fixCommit: string | null;
  /** Globs of files that the agent may change, even though they look like part of the check. */
  editable: string[];
  timeoutSeconds: number;
  /**
   * Files that are laid over the commit: `files` at the start, `hidden` for the check only, and `fix` as the reference
   * solution.
   */
  layers: Record<"files" | "hidden" | "fix", Files>;
}

export const BUILT_IN_FOLDER = join(installFolder, CASES_FOLDER);
export const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_TIMEOUT_SECONDS = 86_400;
const MAX_CASE_BYTES = 256 * 1024;
const MAX_LAYER_FILES = 1000;
const KEYS = ["commit", "check", "fix", "editable", "timeout"];

export async function casesFolderOf(services: Services, { cwd, folder, builtIn }: CaseSource): Promise<string> {
  const { environment } = services;
  if (folder && builtIn)
    throw new TillerError("invalidParams", "Ask for a folder of cases or the built-in ones, not both.");
  if (builtIn) return BUILT_IN_FOLDER;
  if (folder)
    return requireFolder(environment, folder).catch((error: unknown) => {
      throw isKind(error, "folderMissing") ? new TillerError("folderMissing", `${folder} is not a folder.`) : error;
    });
  const path = await requireFolder(environment, cwd);
  const project = (await services.store.projects.of(path))?.path ?? path;
  const { home } = await services.settings.realPaths();
  return join(home, CASES_FOLDER, `${basename(project)}-${shortHash(project, 8)}`);
}

export async function loadCases(
  environment: Environment,
  folder: string,
): Promise<{ items: Case[]; problems: string[] }> {
  const items: Case[] = [];
  const problems: string[] = [];
  for (const entry of await environment.listFolder({ path: folder })) {
    if (!/^[^.].*\.md$/i.test(entry) || /^readme\.md$/i.test(entry)) continue;
    await loadCase(environment, join(folder, entry)).then(
      (found) => items.push(found),
      (error: unknown) => problems.push(messageOf(error)),
    );
  }
  return { items, problems };
}

/**
 * Results that lack a case would mislead, so any case that fails to load is an error, unless only other cases are asked
 * for by name.
 */
export async function selectCases(environment: Environment, folder: string, names: string[] = []): Promise<Case[]> {
  const { items, problems } = await loadCases(environment, folder);
  const missing = names.find((wanted) => !items.some(({ name }) => name === wanted));
  if (problems.length && (missing || !names.length)) throw new TillerError("invalidCase", problems.join("\n"));
  if (missing) throw new TillerError("notFound", `There is no case "${missing}" in ${folder}.`);
  return items.filter(({ name }) => !names.length || names.includes(name));
}

async function loadCase(environment: Environment, file: string): Promise<Case> {
  const refuse = (reason: string): never => {
    throw new TillerError("invalidCase", `${file}: ${reason}.`);
  };
  const { text } =
    (await readText(environment, { from: file, path: file, maxBytes: MAX_CASE_BYTES })) ?? refuse("it is not a file");
  if (text.includes("\0")) refuse("it contains a NUL character. Save it as UTF-8");
  const { fields, body: prompt } = parseFrontmatter(file, text);
  const unknown = [...fields.keys()].find((key) => !KEYS.includes(key));
  if (unknown !== undefined) refuse(`"${unknown}" is not one of ${KEYS.join(", ")}`);
  const textOf = (key: string, value = fields.get(key) ?? ""): string =>
    typeof value === "string" ? value.trim() : refuse(`${key} must be text`);

  // Backticks around the command are removed, since a shell would run the check's output as a command.
  const check =
    textOf("check").replace(/^`([^`]*)`$/, "$1") ||
    refuse("it needs `check: COMMAND` between two lines of --- at its top");
  if (!prompt) refuse("it needs a prompt, after the second ---");
  const timeoutSeconds = Number(
    textOf("timeout").replace(/(?<=\d)\s*(s|secs?|seconds?)$/i, "") || DEFAULT_TIMEOUT_SECONDS,
  );
  if (!(timeoutSeconds > 0 && timeoutSeconds <= MAX_TIMEOUT_SECONDS))
    refuse("timeout must be a number of seconds, up to a day");
  const editable = [fields.get("editable") ?? []].flat().map((glob) => textOf("editable", glob));

  const stem = file.slice(0, -".md".length);
  const layer = (name: string): Promise<Files> => filesIn(environment, join(stem, name));
  const layers = { files: await layer("files"), hidden: await layer("hidden"), fix: await layer("fix") };
  const commit = textOf("commit") || null;
  const fixCommit = textOf("fix") || null;
  if (!commit && (fixCommit || !layers.files.size))
    refuse(`it needs \`commit: ID\`${fixCommit ? "" : `, or files to start from in ${join(stem, "files")}`}`);
  return {
    name: basename(stem),
    file,
    commit,
    prompt,
    check,
    fixCommit,
    timeoutSeconds,
    layers,
    editable: editable.flatMap((list) => list.match(/(\{[^}]*\}|[^,])+/g) ?? []).map((glob) => glob.trim()),
  };
}

async function filesIn(environment: Environment, cwd: string): Promise<Files> {
  const files: Files = new Map();
  if ((await environment.resolve({ from: cwd, path: "." })).kind !== "folder") return files;
  const args = ["--files", "--hidden", "--no-ignore", "--glob=!.git"];
  const { lines, truncated } = await environment.search({ cwd, args, maxLines: MAX_LAYER_FILES });
  if (truncated) throw new TillerError("invalidCase", `${cwd} has over ${MAX_LAYER_FILES} files. Use a commit.`);
  for (const name of lines.sort()) {
    const file = await environment.readFile({ path: join(cwd, name) });
    if (file) files.set(name, { bytes: file.bytes, mode: file.mode });
  }
  return files;
}

export function describeCase({ name, file, commit, prompt, check }: EvalCase): EvalCase {
  return { name, file, commit, prompt, check };
}

/** The case's file, and the folder beside it. */
export function pathsOfCase({ file }: EvalCase): string[] {
  return [file, file.slice(0, -".md".length)];
}
