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

export function summaryOf(state: SessionState): SessionSummary {
  const { sessionId, title, cwd, worktree, updatedAt } = state;
  const [first] = state.approvals;
  const approval = first ? { approvalId: first.approvalId, access: first.access, subject: first.subject } : null;
  return { sessionId, title, cwd, branch: worktree?.branch ?? null, status: statusOf(state), approval, updatedAt };
}
