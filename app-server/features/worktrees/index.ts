// A session's own worktree and git branch, from their making to their removal.

import type { SessionState } from "../../../shared/protocol/session";
import { worktreeMethods, type Worktree } from "../../../shared/protocol/worktree";
import { ownerOf } from "../../../shared/state/session";
import type { Ability } from "../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import type { Isolate } from "../../core/sessions/create";
import type { EarlierState } from "./create";

export { withFolderMoved } from "./moved-command";

export function isolator(services: Services, at?: EarlierState): Isolate {
  return async (request) => (await import("./create")).createWorktree(services, request, at);
}

export const worktreeUpkeep: Ability = {
  async prepare(step) {
    const { worktree } = step.state;
    if (!worktree || !hasOwn(step.state)) return false;
    const isGone =
      worktree.isRemoved || (await step.environment.resolve({ from: worktree.path, path: "." })).kind === "missing";
    if (!isGone && !worktree.needsSetup) return false;
    await (await import("./set-up")).prepareWorktree(step, worktree, isGone);
    return true;
  },
};

export function worktreeHandlers(services: Services): Pick<Handlers, keyof typeof worktreeMethods> {
  return lazyHandlers(worktreeMethods, async () => ({
    ...(await import("./branch")).branchHandlers(services),
    "worktree/remove": (await import("./remove")).removalHandler(services),
  }));
}

/** Gives another checkout what a worktree of `cwd` would get: ignored files, and the setup command. Returns why that failed. */
export async function setUpLikeWorktree(
  services: Services,
  cwd: string,
  place: Pick<Worktree, "repository" | "path">,
  signal: AbortSignal,
): Promise<string | undefined> {
  const [{ furnish, runSetupCommand, settingsFor }, { local }] = [await import("./set-up"), services.environments];
  const settings = await settingsFor(services, local, cwd);
  await furnish(local, place, settings);
  const { status, output } = await runSetupCommand(local, place, settings, signal);
  return status === "ok" ? undefined : output;
}

/** How long the setup command that its worktree still awaits may take. */
export async function setupSecondsOf(
  services: Services,
  { worktree, environment, cwd }: SessionState,
): Promise<number> {
  if (!worktree?.needsSetup) return 0;
  const { settingsFor, SETUP_SECONDS } = await import("./set-up");
  return (await settingsFor(services, services.environments[environment], cwd)).setupSeconds ?? SETUP_SECONDS;
}

/** Removes an idle session's worktree if it is clean. Returns the work for which it stays. */
export async function removeIfClean(
  services: Services,
  state: SessionState,
  options: { isTurnEnding?: boolean } = {},
): Promise<string[]> {
  return hasOwn(state) ? (await import("./remove")).removeWorktree(services, state.sessionId, options) : [];
}

/** Drops an idle session's worktree, with all that is in it. */
export async function discardWorktree(services: Services, state: SessionState): Promise<void> {
  if (!hasOwn(state)) return;
  await (await import("./remove")).removeWorktree(services, state.sessionId, { force: true });
}

/** Lets go of what the repository holds for a session that is deleted. */
export async function releaseRefs(services: Services, state: SessionState): Promise<void> {
  if (hasOwn(state)) await (await import("./remove")).releaseRefs(services, state, state.worktree);
}

/** An agent may work in the worktree of the session that it works for. */
function hasOwn(state: SessionState): state is SessionState & { worktree: Worktree } {
  return Boolean(state.worktree) && ownerOf(state) === state.sessionId;
}
