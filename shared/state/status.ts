import { isGoalInProgress } from "../features/goals/state";
import type { SessionState, SessionSummary } from "../protocol/session";
import type { SessionStatus } from "../protocol/session-status";
import type { Message } from "../protocol/turn";
import { blockingApproval } from "./approvals";
import { waitsForTasks } from "./calls";

/** Whether there is a next step to take. A session is leased exactly while this holds. */
export function hasWork(state: SessionState): boolean {
  const { turn, inbox, inboxHeld } = state;
  if (!turn) return !inboxHeld && inbox.some(({ delivery }) => delivery !== "later");
  if (turn.cancelRequested) return true;
  if (turn.waitingForMachine?.isParked) return false;
  if (turn.waitingForKey || turn.isWaitingForTasks || blockingApproval(state)) return false;
  return !waitsForTasks(turn) || inbox.some(isSteeringMessage);
}

/** Whether the message moves whatever the running turn waits for to the background. The user's steering always does. */
export function isSteeringMessage({ source, delivery, isUrgent = source === "user" }: Message): boolean {
  return isUrgent && delivery === "steer";
}

/** Whether nothing more will happen until a message arrives or a background command ends. */
export function isSettled(state: SessionState): boolean {
  return !isActive(statusOf(state)) && !isGoalInProgress(state.goal);
}

/** Whether a stop has something to end although no turn runs: the session's agents, or its wait for other workers. */
export function hasWorkBetweenTurns({ tasks, wait }: SessionState): boolean {
  return tasks.length > 0 || Boolean(wait);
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
  const asking = state.background.find(({ wantsPassword }) => wantsPassword);
  return {
    sessionId,
    kind,
    project,
    title,
    label,
    pinned,
    archived,
    tags,
    metadata,
    cwd,
    branch: worktree && !worktree.isRemoved ? worktree.branch : null,
    ...(worktree && !worktree.isRemoved && state.hasChanges && { isUnapplied: true }),
    ...(!worktree && state.hasChanges && { isUnreviewed: true }),
    status: statusOf(state),
    approval: first
      ? { approvalId: first.approvalId, access: first.access, subject: first.subject, asker: first.asker }
      : null,
    ...(asking && { passwordFor: { callId: asking.callId, command: asking.command } }),
    proposals: state.proposalIds.length,
    ...(state.lineage && { progress: state.seq }),
    updatedAt: state.updatedAt,
    activeAt: state.activeAt,
  };
}

/** Lists of sessions show the lowest rank first. */
export function rankOf({ status, pinned }: Pick<SessionSummary, "status" | "pinned">): number {
  if (isActive(status)) return 0;
  return pinned ? 1 : 2;
}
