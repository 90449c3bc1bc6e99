// Every removal of a worktree from the disk goes through this file. It can be resumed after a kill at any point.

import { describeTrashed } from "../../../../shared/features/worktrees/describe-trash";
import type { TrashEntry } from "../../../../shared/features/worktrees/trash";
import type { Draft } from "../../../../shared/protocol/events";
import { ownerOf } from "../../../../shared/state/session";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import { serverLog } from "../../../platform/server-log";
import { commitsOnlyIn, isCheckedOutElsewhere, objectAt, openCheckout, otherRefs, recordOf } from "./inspect";
import { intentsOf, type Intent, type WorktreeLocation } from "./intents";
import { planTrashContents, type TrashContents } from "./trash-contents";

/** Moves the folder to the trash, and removes git's record of it. The branch stays. */
export async function removeFolder(
  environment: Environment,
  place: WorktreeLocation,
  title: string,
  contents: TrashContents,
): Promise<TrashEntry | undefined> {
  // Git is not asked to delete the files: on Windows it would follow a junction into the user's checkout.
  const trashed = await environment.trashFolder({ path: place.path, title, ...contents });
  const user = await openCheckout(environment, place.repository);
  if (user && (await recordOf(user, place))) await user.text(["worktree", "remove", "--force", "--force", place.path]);
  return trashed ?? undefined;
}

/** The commit at which the branch may be deleted. Undefined if it is gone, is in use or has commits to keep. */
export async function deletableBranchTip(
  environment: Environment,
  place: WorktreeLocation & Pick<Intent, "dropsCommits"> & { start?: string },
): Promise<string | undefined> {
  const user = await openCheckout(environment, place.repository);
  const tip = user && (await objectAt(user, `refs/heads/${place.branch}`));
  if (!tip || (await isCheckedOutElsewhere(user, place))) return undefined;
  if (place.dropsCommits) return tip;
  const elsewhere = ["HEAD", ...(place.start ? [place.start] : []), ...otherRefs(place)];
  return (await commitsOnlyIn(user, [tip], elsewhere)).length ? undefined : tip;
}

/** A branch that has moved on from `tip` stays. */
export async function removeBranch(
  environment: Environment,
  place: WorktreeLocation,
  tip: string | undefined,
): Promise<void> {
  const user = tip && (await openCheckout(environment, place.repository));
  if (user && (await objectAt(user, `refs/heads/${place.branch}`)) === tip)
    await user.text(["branch", "--delete", "--force", place.branch]);
}

export function noticesOf(trashed: TrashEntry | undefined): Draft[] {
  return trashed ? [{ type: "notice.added", text: describeTrashed(trashed) }] : [];
}

/**
 * The trash entry that an unfinished removal made and did not report. Listing the trash also completes a half-written
 * entry.
 */
export async function trashedBy(
  environment: Environment,
  { path, recordedAt }: Intent,
): Promise<TrashEntry | undefined> {
  return (await environment.listTrash()).find(({ from, trashedAt }) => from === path && trashedAt >= recordedAt);
}

/** Removes a worktree that was being made or removed, and then its intent, which this process must hold. */
export async function cleanUpWorktree(services: Services, intent: Intent): Promise<TrashEntry | undefined> {
  const { store, log, environment } = services;
  const state = intent.sessionId === undefined ? undefined : (await store.session(intent.sessionId))?.state;
  try {
    let trashed;
    // If the log still counts the worktree as there, nothing had been done to it yet.
    if (!state || state.worktree?.isRemoved) {
      const place = { ...intent, start: state?.worktree?.start };
      const user = await openCheckout(environment, place.repository);
      // Git keeps a new worktree locked while it writes the files, so nobody has worked in this one.
      if (!state && user && (await recordOf(user, place))?.isLocked)
        await environment.removeFolder({ path: place.path });
      const tip = await deletableBranchTip(environment, place);
      const contents = await planTrashContents(environment, place, Boolean(tip));
      trashed = await removeFolder(environment, place, state?.title ?? "", contents);
      trashed ??= await trashedBy(environment, intent);
      await removeBranch(environment, place, tip);
      if (!state) await user?.release(place.branch);
    }
    const notices = noticesOf(trashed);
    await log.transact(async (batch) => {
      await intentsOf(services).release(batch.store, intent.path);
      if (state) await batch.append(state.sessionId, () => notices);
    });
    return trashed;
  } catch (error) {
    await intentsOf(services).abandon(intent.path);
    throw error;
  }
}

/** Finishes what processes that have died were doing. */
export async function cleanUpAbandoned(services: Services): Promise<void> {
  for (const { work } of await intentsOf(services).abandoned()) {
    const { path, sessionId } = work;
    await services.locks
      .run(sessionId ?? path, async () => {
        const [intent] = await intentsOf(services).takeOver(path);
        if (!intent) return;
        const sessions = sessionId === undefined ? await services.store.sessions({}) : [];
        const owner = sessions.find(({ state }) => state.worktree?.path === path && ownerOf(state) === state.sessionId);
        await cleanUpWorktree(services, { ...intent, sessionId: sessionId ?? owner?.state.sessionId });
      })
      .catch((error: unknown) => serverLog(`Cannot clean up the worktree ${path}`, error));
  }
}
