import { isPursued } from "../features/goals/state";
import type { SessionState, SessionSummary } from "../protocol/session";
import type { SessionStatus } from "../protocol/session-status";
import type { Message } from "../protocol/turn";
import { waitsForTasks } from "./calls";

/** Whether there is a next step to take. A session is leased exactly while this holds. */
export function hasWork({ turn, approvals, inbox, inboxHeld }: SessionState): boolean {
  if (!turn) return !inboxHeld && inbox.some(({ delivery }) => delivery !== "later");
  if (turn.cancelRequested) return true;
  if (turn.waitingForMachine?.isParked) return false;
  if (turn.waitingForKey || turn.isWaitingForTasks || approvals.some(({ asker }) => !asker)) return false;
  return !waitsForTasks(turn) || inbox.some(isInterjection);
}

/** It moves what the turn is waiting for to the background. */
export function isInterjection({ source, delivery }: Message): boolean {
  return source === "user" && delivery === "steer";
}

/** Nothing more will happen until someone speaks, or a background command ends. */
export function isSettled(state: SessionState): boolean {
  return !isActive(statusOf(state)) && !isPursued(state.goal);
}

export function statusOf(state: SessionState): SessionStatus {
  const { turn, approvals } = state;
  if (!turn?.cancelRequested && (approvals.length || turn?.waitingForKey || turn?.waitingForMachine)) return "waiting";
  if (state.turn || state.tasks.length || hasWork(state)) return "running";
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
    approval: first
      ? { approvalId: first.approvalId, access: first.access, subject: first.subject, asker: first.asker }
      : null,
    proposals: state.proposalIds.length,
    ...(state.lineage && { progress: state.seq }),
    updatedAt: state.updatedAt,
    activeAt: state.activeAt,
  };
}

/** Lists show the lowest first. */
export function rankOf({ status, pinned }: Pick<SessionSummary, "status" | "pinned">): number {
  return isActive(status) ? 0 : pinned ? 1 : 2;
}
