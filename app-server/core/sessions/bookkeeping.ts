// The steps of a turn that touch nothing outside the log. They are pure, and run inside its transaction.

import type { Problem } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { OpenCall, SessionState } from "../../../shared/protocol/session";
import type { Message, TurnStatus } from "../../../shared/protocol/turn";
import { hasWork } from "../../../shared/state/status";

const OUTCOME_UNKNOWN =
  "Outcome unknown: Tiller stopped while this call was running, and has not run it again. " +
  "It may have finished, partly happened, or still be running. Check before you repeat it.";

/** What the lease's holder logs between two steps. Nothing means that the model or a tool is next. */
export function bookkeeping(state: SessionState): Draft[] {
  const { turn } = state;
  if (!hasWork(state)) return [];
  if (!turn) return startTurn(state);
  if (turn.cancelRequested) return endTurn(state, "cancelled");
  // No step is under way now, so a call that has started belongs to a process that died.
  if (turn.calls.length) return turn.calls.filter(({ started }) => started).map(abandon);
  const steering = state.inbox.filter(({ delivery }) => delivery === "steer");
  if (steering.length) return steering.map(deliver);
  return turn.answered && !turn.commands.length ? endTurn(state, "completed") : [];
}

/** The message whose turn comes next. */
export function nextMessage({ inbox }: SessionState): Message | undefined {
  return inbox.find(({ delivery }) => delivery === "queue") ?? inbox[0];
}

export function startTurn(state: SessionState): Draft[] {
  const first = nextMessage(state);
  if (!first) return [];
  const taken = state.inbox.filter((message) => message === first || message.delivery === "steer");
  return [{ type: "turn.started", turnId: first.turnId, workDir: state.workDir }, ...taken.map(deliver)];
}

/** No approval outlives its turn, and no call is left without a result. Also ends a turn that has yet to start. */
export function endTurn(state: SessionState, status: TurnStatus, error?: Problem): Draft[] {
  const turnId = (state.turn ?? nextMessage(state))?.turnId;
  if (!turnId) return [];
  return [
    ...state.approvals.map(({ approvalId }): Draft => ({
      type: "approval.resolved",
      approvalId,
      decision: "withdrawn",
    })),
    ...(state.turn ? state.turn.calls.map(abandon) : startTurn(state)),
    { type: "turn.ended", turnId, status, error },
  ];
}

function deliver(message: Message): Draft {
  return { type: "message.delivered", message };
}

function abandon({ call: { callId }, started }: OpenCall): Draft {
  return started
    ? { type: "tool.finished", callId, status: "unknown", output: OUTCOME_UNKNOWN }
    : { type: "tool.finished", callId, status: "cancelled", output: "Not run: the turn ended first." };
}
