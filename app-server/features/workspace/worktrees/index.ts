// Creates and removes a session's own worktree and git branch.

import { join } from "node:path";
import type { worktreeMethods } from "../../../../shared/features/worktrees/protocol";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { ownerOf } from "../../../../shared/state/session";
import type { AgentHooks, ContextNote, Step } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { Reaction } from "../../../core/sessions/batch";
import type { CreateWorktree } from "../../../core/sessions/create";
import type { Checkout } from "../../../platform/environment/checkout";
import { serverLog } from "../../../platform/server-log";
import type { BranchActions, CommitSupport } from "./branch";
import type { EarlierState } from "./create";
import { intentsOf } from "./intents";
import { setUpJobsOf } from "./set-up/jobs";
import type { Removal, RemovalOptions } from "./remove";

export type { CommitSupport, InPlaceCommits } from "./branch";
export { withFolderMoved } from "./moved-command";

const OLD_REFS_CONVERTED = "old refs converted";

export function worktrees(services: Services, commitSupport: CommitSupport): Feature<keyof typeof worktreeMethods> {
  return {
    name: "worktrees",
    methods: {
      routes: ["worktree/*", "branch/*", "trash/*"],
      table: async () => (await import("../../../../shared/features/worktrees/protocol")).worktreeMethods,
      handlers: async () => ({
        ...(await import("./branch")).branchMethods(services, commitSupport),
        ...(await import("./trash-methods")).trashHandlers(services),
        "worktree/remove": (await import("./remove")).removalHandler(services),
      }),
    },
    hooks: { ...worktreeHooks, flush: (sessionId) => setUpJobsOf(services).untilStopped(sessionId) },
    onChange: ({ state }) => setUpJobsOf(services).onChange(state),
    close: () => setUpJobsOf(services).close(),
    react: completeWorktree(services),
    recover: async () => (services.cluster?.isTenant ? undefined : tidyWorktrees(services)),
  };
}

export function worktreeCreator(services: Services, at?: EarlierState): CreateWorktree {
  return async (request) => {
    const made = await (await import("./create")).createWorktree(services, request, at);
    if (at || request.like) return made;
    const { settingsFor } = await import("./set-up");
    const wanted =
      request.bringUncommitted ?? (await settingsFor(services, request.cwd, made.worktree.repository)).bringUncommitted;
    return { ...made, worktree: { ...made.worktree, hasUsersFiles: wanted !== false } };
  };
}

/** The intent to make a worktree is released in the transaction that logs the worktree as complete. */
function completeWorktree(services: Services): Reaction {
  return ({ worktree }, events, batch) =>
    worktree && events.some((event) => event.type === "worktree.updated" && event.changes.isRemoved === false)
      ? intentsOf(services).release(batch.store, worktree.path)
      : undefined;
}

const worktreeHooks: AgentHooks = {
  async prepare(step) {
    const { services, state, runner } = step;
    const { worktree, sessionId } = state;
    if (!worktree) return false;
    if (!hasOwnWorktree(state)) return waitForSetUp(step);
    const isThere = !worktree.isRemoved && (await step.environment.stamp({ path: join(worktree.path, ".git") }));
    const isUsable = worktree.isRemoved || (isThere && !worktree.pending);
    if (isUsable && mayCatchUp(step) && (await (await import("./start-from-now")).startFromNow(step, state)))
      return true;
    if (!isThere) await (await import("./remake")).remakeWorktree(services, state, (decide) => runner.append(decide));
    else if (worktree.pending)
      await services.locks.run(sessionId, async () => refreshWorktree(services, await services.log.state(sessionId)));
    else return waitForSetUp(step);
    return true;
  },

  toolset({ services, state }) {
    if (!state.worktree) return {};
    setUpJobsOf(services).startForTurn(state);
    return { context: ({ runner }) => notesFor(runner.state().worktree) };
  },

  async afterAnswer({ services, state, signal }) {
    await setUpJobsOf(services).waitForTurn(state, signal);
  },

  async aroundCall({ step: { services, state }, access }, run) {
    const result = await run();
    const named = state.worktree && access?.kind === "execute" ? access.files : [];
    const targets = named.flatMap(({ path, isWritten }) => (isWritten ? path : []));
    if (!targets.length) return result;
    await import("./ignored-files")
      .then(({ noteCommandTargets }) => noteCommandTargets(services, state, targets))
      .catch((error: unknown) => serverLog("Cannot tell which ignored files a command wrote", error));
    return result;
  },
};

/** Whether the session follows the user's files, and is about to make the first request of a turn. */
function mayCatchUp({ state: { kind, worktree, job, trial }, turn }: Step): boolean {
  const follows = kind === "worker" || ((kind === "chat" || kind === "speculation") && worktree?.hasUsersFiles);
  return Boolean(follows) && !job && !trial && !turn.replies && !turn.answered && !turn.commands.length;
}

/** Only a request to the model goes ahead of the set-up. Any tool's result could depend on it. */
async function waitForSetUp({ services, state, turn, signal }: Step): Promise<boolean> {
  return (turn.calls.length > 0 || turn.answered) && setUpJobsOf(services).waitForTurn(state, signal);
}

function notesFor(worktree: Worktree | null): ContextNote[] {
  return Object.entries(worktree?.setupNotes ?? {}).map(([topic, text]) => ({ key: `worktree ${topic}`, text }));
}

/**
 * Completes the set-up of the session's worktree, brings what the user has installed since, and mends the shared files
 * that a command has changed. The caller must not hold the session's lock in `services.locks`.
 */
export async function readyForCheck(services: Services, state: SessionState, signal: AbortSignal): Promise<void> {
  if (state.worktree) await setUpJobsOf(services).run(state, signal);
}

/** When a server starts: finishes what killed processes left, and empties the trash of what has expired. */
async function tidyWorktrees(services: Services): Promise<void> {
  const { environment } = services;
  if ((await intentsOf(services).abandoned()).length) await (await import("./teardown")).cleanUpAbandoned(services);
  if ((await environment.listFolder({ path: join(services.home, "trash") })).length) await environment.listTrash();
  if (await services.store.documents.get(OLD_REFS_CONVERTED)) return;
  await (await import("./old-refs")).convertAllOldRefs(services);
  await services.store.write((store) => store.documents.put(OLD_REFS_CONVERTED, true));
}

/** Moves what release 0.1.0 held under refs of this repository to kept packs. */
export async function convertOldRefs(user: Checkout): Promise<void> {
  await (await import("./old-refs")).convertOldRefs(user);
}

/**
 * Updates the worktree's base before a review, so that it follows any rebase and includes the ignored files that the
 * agent wrote.
 */
export async function refreshWorktree(services: Services, state: SessionState): Promise<SessionState> {
  return state.worktree ? (await import("./refresh")).refreshWorktree(services, state) : state;
}

/** The functions that give the files of a worktree, or of the user, as git trees. */
export async function loadWorktreeFiles(): Promise<typeof import("./worktree-files") & typeof import("./user-files")> {
  return { ...(await import("./worktree-files")), ...(await import("./user-files")) };
}

export async function loadCatchUp(): Promise<typeof import("./catch-up") & typeof import("./carry-review")> {
  return { ...(await import("./catch-up")), ...(await import("./carry-review")) };
}

/** The functions for a task that builds on the unlanded changes of others. */
export function loadBuildsOn(): Promise<typeof import("./builds-on")> {
  return import("./builds-on");
}

export function loadCommitting(): Promise<typeof import("./draft")> {
  return import("./draft");
}

export function loadConflictAuthors(): Promise<typeof import("./conflict-authors")> {
  return import("./conflict-authors");
}

/** Whether a rebase or a merge has stopped halfway in the worktree. */
export async function isInRebaseOrMerge({ environment }: Services, own: Checkout): Promise<boolean> {
  return Boolean(await (await import("./inspect")).unfinishedOperation(environment, own));
}

/** Makes an idle session's worktree again, if it was removed. */
export async function bringWorktreeBack(services: Services, sessionId: string): Promise<void> {
  const state = await services.log.state(sessionId);
  if (!state.worktree?.isRemoved) return;
  await (await import("./remake")).remakeWorktree(services, state, (decide) => services.log.append(sessionId, decide));
}

export async function loadBranchActions(services: Services): Promise<{
  handlers: BranchActions;
  prepareHooks: (typeof import("./hooks"))["prepareHooks"];
}> {
  const handlers = (await import("./branch")).branchHandlers(services);
  return { handlers, prepareHooks: (await import("./hooks")).prepareHooks };
}

/** The base to measure from once the apply that took it from `before` to `after` is undone. */
export async function baseWithout(own: Checkout, worktree: Worktree, before: string, after: string): Promise<string> {
  return (await import("./follow-history")).baseWithout(own, worktree, before, after);
}

/** Fails while the worktree is in the middle of a rebase or a merge. */
export async function requireNoRebaseOrMerge(
  services: Services,
  state: SessionState,
  worktree: Worktree,
): Promise<void> {
  await (await import("./refresh")).requireNoRebaseOrMerge(services, state, worktree);
}

/**
 * Gives another checkout what a worktree of `cwd` would get: local configuration, dependencies and the setup command.
 * Returns the command's output if it failed.
 */
export async function setUpLikeWorktree(
  services: Services,
  cwd: string,
  place: Pick<Worktree, "repository" | "path">,
  signal: AbortSignal,
): Promise<string | undefined> {
  return (await import("./set-up")).setUpCheckout(services, cwd, place, signal);
}

/** The timeout of the worktree's setup command, or 0 if that need not run. */
export async function setupSecondsOf(services: Services, { worktree, cwd }: SessionState): Promise<number> {
  if (!worktree?.needsSetup) return 0;
  const { settingsFor, SETUP_SECONDS } = await import("./set-up");
  return (await settingsFor(services, cwd, worktree.repository)).setupSeconds ?? SETUP_SECONDS;
}

/** Removes an idle session's worktree unless there is work in it. What else exists only there goes to the trash. */
export async function removeIfClean(
  services: Services,
  state: SessionState,
  options: RemovalOptions = {},
): Promise<Removal> {
  await setUpJobsOf(services).untilStopped(state.sessionId);
  return hasOwnWorktree(state)
    ? (await import("./remove")).removeWorktree(services, state.sessionId, options)
    : { work: [] };
}

/** Lists the work that would keep the session's worktree from being removed, and removes nothing. */
export async function workInWorktree(
  services: Services,
  state: SessionState,
  drops: RemovalOptions["drops"],
): Promise<string[]> {
  if (!hasOwnWorktree(state) || state.worktree.isRemoved) return [];
  const { inspectWork } = await import("./remove");
  return (await services.locks.run(state.sessionId, () => inspectWork(services, state, drops))).work;
}

/** Removes a new worktree whose session will not be logged after all. */
export async function abandonWorktree(services: Services, { path, repository, branch }: Worktree): Promise<void> {
  await (
    await import("./teardown")
  )
    .cleanUpWorktree(services, { path, repository, branch, recordedAt: 0 })
    .catch((error: unknown) => serverLog(`Cannot clean up ${path}`, error));
}

/** Releases the git objects that were kept for a session that is being deleted. */
export async function releaseObjects(services: Services, state: SessionState): Promise<void> {
  if (!hasOwnWorktree(state)) return;
  const { openCheckout } = await import("./inspect");
  const user = await openCheckout(services.environment, state.worktree.repository);
  if (!user) return;
  await convertOldRefs(user);
  await user.release(state.worktree.branch);
}

/** Whether the worktree is the session's own. An agent may work in that of the session that it works for. */
function hasOwnWorktree(state: SessionState): state is SessionState & { worktree: Worktree } {
  return Boolean(state.worktree) && ownerOf(state) === state.sessionId;
}

export { ghCommand } from "./gh";
