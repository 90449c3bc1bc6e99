// A session's own worktree and git branch, from their making to their removal.

import type { SessionState } from "../../../shared/protocol/session";
import { worktreeMethods } from "../../../shared/protocol/worktree";
import type { Ability } from "../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import type { Isolate } from "../../core/sessions/create";

export function isolator(services: Services): Isolate {
  return async (request) => (await import("./create")).createWorktree(services, request);
}

export const worktreeUpkeep: Ability = {
  async prepare(step) {
    const { worktree } = step.state;
    if (!worktree) return false;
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

/** Removes an idle session's worktree if it is clean. Returns the work for which it stays. */
export async function removeIfClean(services: Services, { sessionId, worktree }: SessionState): Promise<string[]> {
  return worktree ? (await import("./remove")).removeWorktree(services, sessionId) : [];
}

/** Lets go of what the repository holds for a session that is deleted. */
export async function releaseRefs(services: Services, state: SessionState): Promise<void> {
  if (state.worktree) await (await import("./remove")).releaseRefs(services, state, state.worktree);
}
