import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import PQueue from "p-queue";
import type { Hunk, Worktree } from "../../../shared/protocol/diff";
import { isKind, TillerError, type Conflict } from "../../../shared/protocol/errors";
import type { Environment, FileContent, FileMode, FileWrite } from "../../platform/environment/environment";
import type { FileChange } from "./changes";
import type { Checkout, TreeEntry } from "./checkout";
import { isSame, mergeFile, withHunks } from "./merge";

export interface Application {
  environment: Environment;
  checkout: Checkout;
  worktree: Worktree;
  /** Real paths of files that are open with unsaved edits. */
  unsaved: Set<string>;
}

type Plan = { path: string; entry: TreeEntry | null; write?: FileWrite } | Conflict;

const MODES: Record<string, FileMode | undefined> = { "100644": "file", "100755": "executable", "120000": "link" };
const GIT_PROCESSES = 8;

/** Merges the chosen hunks into the user's files, all or nothing. Returns the paths, and the tree to measure from next. */
export async function applyChanges(
  application: Application,
  changes: FileChange[],
  hunkIds: string[] | undefined,
): Promise<{ paths: string[]; base: string }> {
  const { environment, checkout, worktree } = application;
  const chosen = choose(changes, hunkIds);
  const queue = new PQueue({ concurrency: GIT_PROCESSES });
  const plans = await Promise.all(chosen.map(({ change, hunks }) => queue.add(() => plan(application, change, hunks))));

  const conflicts = plans.filter((planned) => "reason" in planned);
  if (conflicts.length) {
    const list = conflicts.map(({ path, reason }) => `${path}: ${reason}`).join("; ");
    const next = "Save or undo your own change there and apply again, or discard the agent's.";
    throw new TillerError("conflict", `Nothing was applied. ${list}. ${next}`, conflicts);
  }
  const ready = plans.filter((planned) => "entry" in planned);
  const base = await checkout.amend(worktree.base, ready);
  // No branch holds that tree, and `git gc` drops what nothing holds.
  await checkout.text(["update-ref", `refs/${worktree.branch}/${base}`, base]);
  await environment.writeFiles({ callId: randomUUID(), writes: ready.flatMap(({ write }) => write ?? []) });
  return { paths: ready.map(({ path }) => path), base };
}

function choose(changes: FileChange[], hunkIds: string[] | undefined): { change: FileChange; hunks: Hunk[] }[] {
  const wanted = hunkIds && new Set(hunkIds);
  const chosen = changes
    .map((change) => ({ change, hunks: change.shown.hunks.filter(({ hunkId }) => wanted?.delete(hunkId) ?? true) }))
    .filter(({ hunks }) => hunks.length);
  if (!wanted?.size) return chosen;
  throw new TillerError(
    "conflict",
    "Nothing was applied: the changes are no longer those you saw. Review them again.",
    [],
  );
}

async function plan(application: Application, { shown, before, after }: FileChange, hunks: Hunk[]): Promise<Plan> {
  const { environment, checkout, worktree, unsaved } = application;
  const { path } = shown;
  const target = join(worktree.repository, path);
  if ([before, after].some((entry) => entry && !MODES[entry.mode]))
    return { path, reason: "it is a nested repository" };
  if (unsaved.has(target)) return { path, reason: "it has unsaved edits in your editor" };
  if ((await environment.resolve({ from: target, path: ".." })).path !== dirname(target)) {
    return { path, reason: "its folder is a link in your checkout" };
  }

  async function contentOf(entry: TreeEntry | null): Promise<FileContent | null> {
    const mode = entry && MODES[entry.mode];
    return entry && mode ? { bytes: await checkout.blob(entry.id, path, mode === "link"), mode } : null;
  }
  const base = await contentOf(before);
  let agent = await contentOf(after);
  let entry = after;
  if (base && agent && after && hunks.length < shown.hunks.length) {
    agent = { ...agent, bytes: withHunks(base.bytes, agent.bytes, hunks) };
    entry = { ...after, id: await checkout.storeBlob(agent.bytes, path) };
  }

  try {
    const user = await environment.readFile({ path: target });
    const merge = mergeFile(base, user, agent);
    if ("conflict" in merge) return { path, reason: merge.conflict };
    const write = { path: target, ifVersion: user?.version ?? null, content: merge.content };
    return { path, entry, write: isSame(user, merge.content) ? undefined : write };
  } catch (error) {
    if (isKind(error, "conflict")) return { path, reason: "it is not a file in your checkout" };
    throw error;
  }
}
