import { requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { ownerOf, rootOf } from "../../../../shared/state/session";
import { firstOf } from "../../../../shared/state/wording";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireIdle } from "../../../core/sessions/guards";
import type { Checkout } from "../../../platform/environment/checkout";
import { cleanUpWorktree, noticesOf, removeBranch, removeFolder, deletableBranchTip } from "./teardown";
import { objectAt, openCheckout } from "./inspect";
import { intentsOf, recordIntent } from "./intents";
import { refreshWorktree } from "./refresh";
import { planTrashContents } from "./trash-contents";
import { unsavedApplies } from "./unsaved-applies";
import { workInFiles, workInGit } from "./work";

const GIGABYTE = 1000 ** 3;
const MAX_UNASKED_TRASH_BYTES = 5 * GIGABYTE;

export type Removal = Result<"worktree/remove">;

export interface RemovalOptions {
  /**
   * Which work goes to the trash instead of keeping the worktree. Default: none. Work that is only pushed is dropped
   * just with its session, because a worktree that is made again would lack it.
   */
  drops?: "pushed" | "unapplied" | "all";
  /** The worktree stays if any file of it would go to the trash. */
  keepsUniqueFiles?: boolean;
  isTurnEnding?: boolean;
}

export function removalHandler(services: Services): Handlers["worktree/remove"] {
  return async ({ sessionId, force, confirm }) => {
    if (force) requireConfirmation(confirm, "moves all work in the worktree to the trash");
    return removeWorktree(services, sessionId, { drops: force ? "all" : undefined });
  };
}

export function removeWorktree(services: Services, sessionId: string, options: RemovalOptions): Promise<Removal> {
  return services.locks.run(sessionId, async () => {
    const { path, repository, branch, isRemoved } = requireWorktree(await services.log.recover(sessionId));
    if (isRemoved && !(await intentsOf(services).get(path))) return { work: [] };
    const intent = { path, repository, branch, sessionId, dropsCommits: options.drops === "all" };
    const unfinished = await recordIntent(services, intent);
    const state = await services.log.state(sessionId);
    if (state.worktree?.isRemoved && unfinished)
      return { work: [], trashed: await cleanUpWorktree(services, unfinished) };
    try {
      const removal = state.worktree?.isRemoved ? { work: [] } : await removeUnlessKept(services, state, options);
      await services.log.transact(async (batch) => {
        await intentsOf(services).release(batch.store, path);
        // The notice also goes to the root session, because the user does not see an agent's own.
        for (const id of new Set([sessionId, rootOf(state)]))
          if (await batch.store.session(id)) await batch.append(id, () => noticesOf(removal.trashed));
      });
      return removal;
    } catch (error) {
      await intentsOf(services).abandon(path);
      throw error;
    }
  });
}

async function removeUnlessKept(
  services: Services,
  state: SessionState,
  { drops, keepsUniqueFiles, isTurnEnding }: RemovalOptions,
): Promise<Removal> {
  const { sessionId } = state;
  const requireUnused = (now: SessionState): void =>
    isTurnEnding ? undefined : requireIdle(now, "remove its worktree");
  requireUnused(state);
  const { environment } = services;
  const { path } = requireWorktree(state);
  const { user, own, worktree, work } = await inspectWork(services, state, drops);
  if (work.length) return { work };
  const branchTip = await deletableBranchTip(environment, { ...worktree, dropsCommits: drops === "all" });
  const contents = await planTrashContents(environment, worktree, Boolean(branchTip));
  const bytes = drops === "all" ? 0 : await environment.measureTrash({ path, plan: contents.plan });
  if (bytes && keepsUniqueFiles) return { work: ["files that exist nowhere else"] };
  if (bytes > MAX_UNASKED_TRASH_BYTES)
    return { work: [`${(bytes / GIGABYTE).toFixed(1)} GB of files that exist nowhere else`] };

  // Work that is dropped does not come back with the worktree.
  const tip = (own && drops !== "all" ? await objectAt(own, "HEAD") : undefined) ?? worktree.start;
  if (tip && tip !== worktree.start) await user?.hold(worktree.branch, tip);
  await services.log.append(sessionId, (now) => {
    requireUnused(now);
    return [{ type: "worktree.updated", changes: { isRemoved: true, isLost: false, tip } }];
  });
  for (const { callId } of state.background) await services.background.stop(state, callId);
  const trashed = await removeFolder(environment, worktree, state.title, contents).catch(async (error: unknown) => {
    // The folder is moved in one step, so if it is still there it is intact.
    if (own && (await openCheckout(environment, path)))
      await services.log.append(sessionId, () => [{ type: "worktree.updated", changes: { isRemoved: false } }]);
    throw error;
  });
  await removeBranch(environment, worktree, branchTip);
  return { work: [], trashed };
}

interface Inspection {
  /** Undefined if the repository is gone. */
  user: Checkout | undefined;
  /** Undefined if the worktree's folder is gone. */
  own: Checkout | undefined;
  worktree: Worktree;
  work: string[];
}

export async function inspectWork(
  services: Services,
  state: SessionState,
  drops: RemovalOptions["drops"],
): Promise<Inspection> {
  const { path, repository } = requireWorktree(state);
  const user = await openCheckout(services.environment, repository);
  const own = user && (await openCheckout(services.environment, path));
  const worktree = requireWorktree(own && drops !== "all" ? await refreshWorktree(services, state) : state);
  if (drops === "all") return { user, own, worktree, work: [] };
  if (!user) return { user, own, worktree, work: ["no repository any more"] };
  const work = await workInGit(services, state, worktree, user, own);
  const unsaved = (await unsavedApplies(services, state, worktree)).map(({ path }) => path);
  if (unsaved.length) work.push(`applied changes that you have not saved yet, in ${firstOf(unsaved, 5).join(", ")}`);
  if (own && drops !== "unapplied")
    work.push(...(await workInFiles(worktree, own, { isPushedSafe: drops === "pushed" })));
  return { user, own, worktree, work };
}

export function requireWorktree(state: SessionState): Worktree {
  if (state.worktree && ownerOf(state) === state.sessionId) return state.worktree;
  throw new TillerError("noWorktree", "This session works in place, so it has no worktree or branch of its own.");
}
