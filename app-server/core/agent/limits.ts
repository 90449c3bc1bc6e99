// The limits that end a turn in its middle: an agent's own, and the time of a goal.

import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState, Turn } from "../../../shared/protocol/session";
import { isPursued, spentAt } from "../../../shared/features/goals/state";
import { count, describeDuration } from "../../../shared/state/wording";

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Throws if one is reached. Otherwise returns how long the next step may take. `sessions` are its own and its ancestors. */
export function timeLeft(sessions: SessionState[], { agent }: SessionState, turn: Turn): number | undefined {
  const limits = sessions.flatMap(({ goal }) => {
    const seconds = goal?.budget.seconds;
    if (!isPursued(goal) || seconds === undefined) return [];
    const error = new TillerError("goalBudget", `The goal's budget of ${describeDuration(1000 * seconds)} is spent.`);
    return { ms: 1000 * (seconds - spentAt(goal, Date.now()).seconds), error };
  });
  const reached = (limit: string): TillerError =>
    new TillerError("limit", `The agent ${agent?.name} has reached its limit of ${limit}.`);
  if (agent?.timeoutSeconds)
    limits.push({
      ms: turn.startedAt + 1000 * agent.timeoutSeconds - Date.now(),
      error: reached(describeDuration(1000 * agent.timeoutSeconds)),
    });
  if (turn.replies >= (agent?.maxIterations ?? Infinity) && !turn.calls.length && !turn.answered)
    throw reached(count(turn.replies, "iteration"));

  const [first] = limits.sort((a, b) => a.ms - b.ms);
  if (first && first.ms <= 0 && !turn.commands.length) throw first.error;
  return first && first.ms > 0 ? Math.min(MAX_TIMER_MS, Math.ceil(first.ms)) : undefined;
}
