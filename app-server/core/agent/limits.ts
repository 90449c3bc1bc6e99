// The limits that end a turn early: an agent's own, and those that features set.

import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState, Turn } from "../../../shared/protocol/session";
import { count, describeDuration } from "../../../shared/state/wording";
import { MAX_TIMER_MS } from "../../../shared/util/timers";
import type { TimeLimit } from "../feature-rules";

/** Throws if a limit is reached. Otherwise returns how long the next step may take, in milliseconds. */
export function timeLeft(ofFeatures: TimeLimit[], { agent }: SessionState, turn: Turn): number | undefined {
  const limits = [...ofFeatures];
  const reached = (limit: string): TillerError =>
    new TillerError("limit", `The agent ${agent?.name} has reached its limit of ${limit}.`);
  if (agent?.timeoutSeconds)
    limits.push({
      msLeft: turn.startedAt + 1000 * agent.timeoutSeconds - Date.now(),
      error: reached(describeDuration(1000 * agent.timeoutSeconds)),
    });
  if (turn.replies >= (agent?.maxIterations ?? Infinity) && !turn.calls.length && !turn.answered)
    throw reached(count(turn.replies, "iteration"));

  const [first] = limits.sort((a, b) => a.msLeft - b.msLeft);
  if (first && first.msLeft <= 0 && !turn.commands.length) throw first.error;
  return first && first.msLeft > 0 ? Math.min(MAX_TIMER_MS, Math.ceil(first.msLeft)) : undefined;
}
