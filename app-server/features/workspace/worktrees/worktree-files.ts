// Reads a worktree's files as a git tree, and writes those that are pending.

import { TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { firstOf } from "../../../../shared/state/wording";
import { mergeTrees } from "../../../core/files/merge-trees";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import type { Environment } from "../../../platform/environment/environment";
import { isAmong } from "../../../platform/environment/installed-folders";
import { displayPath, within } from "../../../platform/environment/paths";
import { serverLog } from "../../../platform/server-log";
import { moveBranch } from "./follow-branch";
import { fillSubmodules } from "./set-up";

/** The worktree's files as a git tree, even if its folder is removed. */
export async function filesOf({ environment }: Services, worktree: Worktree): Promise<string> {
  if (worktree.isRemoved) return worktree.pending?.to ?? worktree.base;
  return new Checkout(environment, worktree.path).snapshot(worktree);
}

/** The names of the worktree's files that have unsaved edits in an editor. */
export async function unsavedFilesIn(environment: Environment, worktree: Worktree): Promise<string[]> {
  if (worktree.isRemoved) return [];
  const answers = await environment.askEditors({ request: "editor/unsaved", params: {} }).catch(() => []);
  const paths = new Set(answers.flatMap(({ result }) => result.paths));
  return [...paths].flatMap((path) => (within(worktree.path, path) ? displayPath(worktree.path, path) : []));
}

/** The review shows unsaved edits, so what takes the files from the disk must not go ahead without them. */
export async function requireSaved(environment: Environment, worktree: Worktree, outcome: string): Promise<void> {
  const unsaved = await unsavedFilesIn(environment, worktree);
  if (!unsaved.length) return;
  const message = `${outcome}: the worktree's ${firstOf(unsaved, 5).join(", ")} has unsaved edits. Save or revert them first.`;
  throw new TillerError("conflict", message, []);
}

/** Writes the worktree's pending files. The caller holds the session's lock in `services.locks`. */
export async function writePendingFiles(services: Services, state: SessionState): Promise<SessionState> {
  const { worktree } = state;
  if (!worktree?.pending || worktree.isRemoved) return state;
  const { from, to, branch } = worktree.pending;
  const own = new Checkout(services.environment, worktree.path);
  if (from !== to) {
    // Some files may be written already, or may have been edited since the crash.
    const now = await own.snapshot({ ...worktree, base: from });
    const { tree } = await mergeTrees(own, { base: from, user: now, agent: to }, { mayTouch: true });
    // A file that set-up has brought gives way to the user's own of that name, which git does only if it is told of it.
    const replaced = worktree.brought?.length
      ? (await own.pathsBetween(now, tree)).filter(isAmong(worktree.brought))
      : [];
    await own.move(
      replaced.length ? await own.snapshot({ ...worktree, base: now, ignoredFiles: replaced }) : now,
      tree,
    );
    await fillSubmodules(services.environment, worktree, to);
  }
  // If git refuses, as it does while the index is locked, the next catch-up tries the branch again.
  const moved =
    branch &&
    (await moveBranch(own, branch).catch((error: unknown) => serverLog(`Cannot move ${worktree.branch}`, error)));
  const changes = { ...moved, pending: null };
  return (await services.log.append(state.sessionId, () => [{ type: "worktree.updated", changes }])).state;
}
