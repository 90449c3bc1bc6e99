// An agent has no more rights than the sessions that it works for have now.

import type { SessionState } from "../../../shared/protocol/session";
import { narrowestAccess, narrowestMode } from "../../../shared/state/rights";
import { ownerOf } from "../../../shared/state/session";
import type { SessionLog } from "./log";

/** Its parent first. */
export async function ancestorsOf(log: SessionLog, { lineage }: SessionState): Promise<SessionState[]> {
  const parent = lineage && (await log.state(lineage.parentId));
  return parent ? [parent, ...(await ancestorsOf(log, parent))] : [];
}

/** The state that its steps go by. */
export function withInherited(state: SessionState, ancestors: SessionState[]): SessionState {
  const [root, all] = [ancestors.at(-1), [state, ...ancestors]];
  if (!root) return state;
  const workspaceAccess = narrowestAccess(...all.map(({ agent }) => agent?.workspaceAccess));
  return {
    ...state,
    permissionMode: narrowestMode(root.permissionMode, ...all.map(({ lineage }) => lineage?.modeLimit)),
    permissions: root.permissions,
    roots: root.roots,
    worktree: all.find(({ sessionId }) => sessionId === ownerOf(state))?.worktree ?? null,
    agent: state.agent && { ...state.agent, ...(workspaceAccess && { workspaceAccess }) },
  };
}
