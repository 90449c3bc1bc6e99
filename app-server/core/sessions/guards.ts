import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import { isActive, statusOf } from "../../../shared/state/status";
import { isCoordinator } from "../../../shared/state/view";
import type { Services } from "../services";

/** `action` completes "Stop it or wait, then …". */
export function requireIdle(state: SessionState, action: string): void {
  if (isActive(statusOf(state)))
    throw new TillerError(
      "turnRunning",
      `${state.turn || !state.tasks.length ? "A turn is running" : "An agent is running"}. Stop it or wait, then ${action}.`,
    );
}

export function requireWritable({ features }: Services, state: SessionState): void {
  const { readOnlyReason } = features.kindOf(state);
  if (readOnlyReason) throw new TillerError("readOnly", readOnlyReason);
}

/** Guards an action that only a session that works on files can take. `what` completes "It cannot …". */
export function requireNotCoordinator(state: SessionState, what: string): void {
  if (isCoordinator(state))
    throw new TillerError(
      "readOnly",
      `This conversation only directs others, and cannot ${what}. Use a session that works on files.`,
    );
}
