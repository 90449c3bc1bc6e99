// What counts against a session's default budgets, and whether it has paused at one.

import type { SessionEvent } from "../../protocol/events";
import type { SessionState } from "../../protocol/session";
import type { Message } from "../../protocol/turn";
import type { FeatureFold } from "../../state/fold";
import { addSpend, NO_SPEND, spendOf } from "../../state/spend";
import { isGoalInProgress } from "../goals/state";
import { isInstruction } from "../router/instructions";
import type { SpendPause } from "./protocol";

/** A goal stays paused while the user chats in its session. */
export function spendPauseOf({ spendPause, goal }: SessionState): SpendPause | null {
  return spendPause ?? (goal?.isPausedForSpend ? { scope: "goal", reason: goal.reason ?? "" } : null);
}

export const spendFold: FeatureFold<"spentSinceUser" | "isAutomated" | "spendPause"> = {
  initial: () => ({ spentSinceUser: NO_SPEND, isAutomated: false, spendPause: null }),
  reduce: changesOf,
};

function changesOf(state: SessionState, event: SessionEvent): Partial<SessionState> | undefined {
  if ("usage" in event) return { spentSinceUser: addSpend(state.spentSinceUser, spendOf(event.usage)) };
  switch (event.type) {
    case "message.delivered":
      return afterMessage(state, event.message);
    case "goal.set":
      return { isAutomated: false, spentSinceUser: NO_SPEND, spendPause: null };
    case "goal.updated":
      return afterGoalUpdate(state, event);
    case "spend.resumed":
      return { spendPause: null, inboxHeld: false, ...(event.scope !== "automation" && { spentSinceUser: NO_SPEND }) };
    case "turn.started":
      return { spendPause: null };
    case "turn.ended":
      if (!event.error?.pause) return undefined;
      return {
        spendPause: { scope: event.error.pause, reason: event.error.message },
        // Triggers and agents' reports wait in the inbox, as a turn for them would only pause again.
        inboxHeld: state.inboxHeld || !state.inbox.some(isInstruction),
      };
    default:
      return undefined;
  }
}

function afterMessage({ goal, turn }: SessionState, message: Message): Partial<SessionState> | undefined {
  if (message.isAutomated || message.source === "trigger")
    // A goal that is under way has a budget of its own, so a trigger does not make its work count as automated.
    return isGoalInProgress(goal) ? undefined : { isAutomated: true };
  if (message.source === "user" && !message.command)
    return { isAutomated: false, spentSinceUser: NO_SPEND, turn: turn && { ...turn, isOfGoal: undefined } };
  return isInstruction(message) ? { isAutomated: false } : undefined;
}

function afterGoalUpdate(
  { goal, turn }: SessionState,
  { changes: { status, reason } }: SessionEvent<"goal.updated">,
): Partial<SessionState> | undefined {
  if (status === "active") return { spentSinceUser: NO_SPEND, spendPause: null };
  // Tiller gives a reason whenever it pauses a goal itself.
  const isLeftByUser = status === "cancelled" || (status === "paused" && !reason);
  // The running turn keeps only what is left of the goal's budget, because stopping a goal must not allow more spending.
  if (isLeftByUser && turn && isGoalInProgress(goal))
    return { spentSinceUser: goal.spentOfDefault, turn: { ...turn, isOfGoal: true } };
  return status === "cancelled" ? { spendPause: null } : undefined;
}
