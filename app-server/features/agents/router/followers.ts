// Finds the sessions that follow a thread of triggers.

import type { SessionState } from "../../../../shared/protocol/session";
import { within } from "../../../platform/environment/paths";
import type { Store } from "../../../platform/store/store";

/** A trigger's project is a whole repository, and a session may have been started in a folder of it. */
export function belongsToProject({ project: own, worktree }: SessionState, project: string): boolean {
  return own === project || (worktree ? worktree.repository === project : within(project, own) !== undefined);
}

/** Archived sessions are left out, as they receive no more triggers. */
export async function followersOf(store: Store, project: string, threadId: string): Promise<SessionState[]> {
  const found = await store.sessions({ follows: threadId, archived: false });
  return found.map(({ state }) => state).filter((state) => belongsToProject(state, project));
}
