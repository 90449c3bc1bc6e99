// An agent has no more rights than the sessions that it works for have now, and a message's `modeLimit` may have narrowed those.

import type { SessionState } from "../../../shared/protocol/session";
import { narrowestAccess, narrowestMode } from "../../../shared/state/rights";
import { ownerOf } from "../../../shared/state/session";
import type { SessionLog } from "./log";

/** The sessions that this one works for, its parent first. */
export async function ancestorsOf(log: SessionLog, { lineage }: SessionState): Promise<SessionState[]> {
  const parent = lineage && (await log.state(lineage.parentId));
  return parent ? [parent, ...(await ancestorsOf(log, parent))] : [];
}

/** The state with the permissions, folders and worktree that the session inherits. Its steps use this state. */
export function withInherited(state: SessionState, ancestors: SessionState[]): SessionState {
  const root = ancestors.at(-1);
  const all = [state, ...ancestors];
  const limits = all.flatMap(({ lineage, modeLimit }) => [lineage?.modeLimit, modeLimit ?? undefined]);
  const permissionMode = narrowestMode((root ?? state).permissionMode, ...limits);
  if (!root) return state.modeLimit ? { ...state, permissionMode } : state;
  const workspaceAccess = narrowestAccess(...all.map(({ agent }) => agent?.workspaceAccess));
  return {
    ...state,
    permissionMode,
    permissions: root.permissions,
    roots: root.roots,
    worktree: all.find(({ sessionId }) => sessionId === ownerOf(state))?.worktree ?? null,
    agent: state.agent && { ...state.agent, ...(workspaceAccess && { workspaceAccess }) },
  };
}
