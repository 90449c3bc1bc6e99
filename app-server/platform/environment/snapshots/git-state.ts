// What a command can destroy in the project's own repository without touching a file: the versions that are staged.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { FILE_MODES, type SnapshotChanges, type StagedVersion } from "../environment";
import { stamp } from "../local-files";
import { git } from "../local-git";
import { textOf } from "../text";
import { statsIfAny } from "./safe-fs";
import { blobsIn, type IndexEntry } from "./snapshot-git";

export interface GitState {
  /** The branch, or the commit if there is none. */
  head: string;
  /** Changes with the index and with the current commit. */
  stamp: string;
  /** What the index has that the current commit does not, by path from the root. */
  staged: Map<string, IndexEntry>;
}

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const TIMEOUT_MS = 10_000;
const MAX_STAGED_FILES = 5000;
const MAX_CACHED_ROOTS = 64;

/** The last state read for each root. Most commands leave the index alone, and git then need not be run again. */
const latest = new Map<string, GitState>();

/** Undefined outside a repository, or in one that git cannot read. */
export async function readGitState(root: string, variables: NodeJS.ProcessEnv): Promise<GitState | undefined> {
  try {
    const folder = gitFolderOf(root);
    const head = readFileSync(join(folder, "HEAD"), "utf8");
    const stamps = await Promise.all(["index", "logs/HEAD"].map((name) => stamp({ path: join(folder, name) })));
    const known = latest.get(root);
    if (known?.stamp === stamps.join()) return { ...known, head };
    const state = { head, stamp: stamps.join(), staged: await listStaged(root, variables) };
    if (latest.size >= MAX_CACHED_ROOTS) latest.clear();
    latest.set(root, state);
    return state;
  } catch {
    return undefined;
  }
}

export async function stagedSince(
  before: GitState,
  root: string,
  variables: NodeJS.ProcessEnv,
): Promise<Pick<SnapshotChanges, "staged" | "isBranchChanged">> {
  const now = await readGitState(root, variables);
  if (!now) return {};
  const paths = [...new Set([...before.staged.keys(), ...now.staged.keys()])]
    .filter((path) => before.staged.get(path)?.id !== now.staged.get(path)?.id)
    .slice(0, MAX_STAGED_FILES);
  const lost = await uncommitted(
    root,
    variables,
    paths.flatMap((path) => before.staged.get(path) ?? []),
  );
  const ids = lost.map(({ id }) => `${id}\n`).join("");
  const batch = lost.length
    ? await run(root, variables, ["cat-file", "--batch"], ids).catch(() => undefined)
    : undefined;
  const contents = batch && blobsIn(batch, lost);
  const staged = paths.map((path): StagedVersion => ({
    path: join(root, path),
    before: contents?.get(path) ?? null,
    after: now.staged.get(path)?.id ?? null,
  }));
  return { staged, isBranchChanged: now.head !== before.head };
}

function gitFolderOf(root: string): string {
  const entry = join(root, ".git");
  if (!statsIfAny(entry)?.isFile()) return entry;
  return resolve(
    root,
    readFileSync(entry, "utf8")
      .replace(/^gitdir: /, "")
      .trim(),
  );
}

async function listStaged(root: string, variables: NodeJS.ProcessEnv): Promise<Map<string, IndexEntry>> {
  const against = (tree: string): Promise<Uint8Array> =>
    run(root, variables, ["diff-index", "--cached", "-z", tree, "--"]);
  // A repository without a commit has no HEAD to compare with.
  const raw = textOf(await against("HEAD").catch(() => against(EMPTY_TREE)));
  const entries = [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) [AMT]\0([^\0]*)\0/g)].map(
    ([, mode = "", id = "", path = ""]): IndexEntry => ({ path, mode, id }),
  );
  return new Map(entries.filter(({ mode }) => FILE_MODES[mode]).map((entry) => [entry.path, entry]));
}

/** A staged version that the command has committed is not lost. */
async function uncommitted(root: string, variables: NodeJS.ProcessEnv, entries: IndexEntry[]): Promise<IndexEntry[]> {
  if (!entries.length) return [];
  const names = entries.map(({ path }) => `HEAD:${path.replaceAll("\n", " ")}\n`).join("");
  const committed = textOf(await run(root, variables, ["cat-file", "--batch-check=%(objectname)"], names)).split("\n");
  return entries.filter(({ id }, index) => committed[index] !== id);
}

function run(cwd: string, variables: NodeJS.ProcessEnv, args: string[], input = ""): Promise<Uint8Array> {
  return git(
    { cwd, args: ["-c", "core.fsmonitor=", ...args], input: Buffer.from(input), timeoutMs: TIMEOUT_MS },
    variables,
  );
}
