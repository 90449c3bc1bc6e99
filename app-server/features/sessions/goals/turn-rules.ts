// How a goal affects its session's turns.

import type { Goal } from "../../../../shared/features/goals/protocol";
import { isCheckDue, isGoalInProgress, spentAt } from "../../../../shared/features/goals/state";
import { TillerError, type Problem } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { TurnStatus } from "../../../../shared/protocol/turn";
import { describeDuration } from "../../../../shared/state/wording";
import type { TimeLimit, TurnRules } from "../../../core/feature-rules";

export const goalTurnRules: TurnRules = {
  keepsOpen: isCheckDue,
  onEnd: haltGoal,
  limits: timeLimitOf,
  ownCommands: ({ goal }) => (isGoalInProgress(goal) && goal.check ? [goal.check] : []),
  isUnattended: ({ goal }) => isGoalInProgress(goal),
  ownsMessage: ({ source }) => source === "goal",
};

/**
 * Gives the goal a status in which it is no longer pursued, and withdraws any message that would start another turn.
 */
export function leaveGoal(
  state: SessionState,
  status: Goal["status"],
  reason: string | null,
  untilUserSpeaks = false,
): Draft[] {
  return [...withdrawGoalMessages(state), { type: "goal.updated", changes: { status, reason, untilUserSpeaks } }];
}

export function withdrawGoalMessages({ inbox }: SessionState): Draft[] {
  return inbox.flatMap(({ source, messageId }) =>
    source === "goal" ? { type: "message.withdrawn" as const, messageId } : [],
  );
}

/** A turn that does not complete leaves its goal paused or blocked. */
function haltGoal(state: SessionState, status: TurnStatus, error?: Problem): Draft[] {
  if (status === "completed" || !isGoalInProgress(state.goal)) return [];
  if (error?.kind === "goalBudget") return leaveGoal(state, "blocked", error.message);
  if (error?.pause) {
    const changes = {
      status: "paused",
      reason: error.message,
      untilUserSpeaks: false,
      isPausedForSpend: true,
    } as const;
    return [...withdrawGoalMessages(state), { type: "goal.updated", changes }];
  }
  if (error) return leaveGoal(state, "paused", `A turn failed: ${error.message}`, true);
  return leaveGoal(state, "paused", status === "cancelled" ? "You stopped it." : "Its process ended.", true);
}

function timeLimitOf({ goal }: SessionState): TimeLimit[] {
  const seconds = goal?.budget.seconds;
  if (!isGoalInProgress(goal) || seconds === undefined) return [];
  const error = new TillerError("goalBudget", `The goal's budget of ${describeDuration(1000 * seconds)} is spent.`);
  return [{ msLeft: 1000 * (seconds - spentAt(goal, Date.now()).seconds), error }];
}
