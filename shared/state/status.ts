import type { SessionState, SessionStatus, SessionSummary } from "../protocol/session";

/** Whether there is a next step to take. A session is leased exactly while this holds. */
export function hasWork({ turn, approvals, inbox, inboxHeld }: SessionState): boolean {
  if (!turn) return inbox.length > 0 && !inboxHeld;
  return turn.cancelRequested || (!approvals.length && !turn.waitingForKey);
}

export function statusOf(state: SessionState): SessionStatus {
  if (hasWork(state)) return "running";
  if (state.turn) return "waiting";
  return state.lastTurnStatus === "failed" || state.lastTurnStatus === "interrupted" ? state.lastTurnStatus : "idle";
}

export function isActive(status: SessionStatus): boolean {
  return status === "running" || status === "waiting";
}

export function summaryOf(state: SessionState): SessionSummary {
  const { sessionId, kind, project, title, label, pinned, archived, tags, metadata, cwd, worktree } = state;
  const [first] = state.approvals;
  return {
    ...{ sessionId, kind, project, title, label, pinned, archived, tags, metadata, cwd },
    branch: worktree && !worktree.isRemoved ? worktree.branch : null,
    status: statusOf(state),
    approval: first ? { approvalId: first.approvalId, access: first.access, subject: first.subject } : null,
    updatedAt: state.updatedAt,
    activeAt: state.activeAt,
  };
}

/** Lists show the lowest first. */
export function rankOf({ status, pinned }: Pick<SessionSummary, "status" | "pinned">): number {
  return isActive(status) ? 0 : pinned ? 1 : 2;
}
