import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import { isActive, statusOf } from "../../../shared/state/status";

/** `action` completes "Stop it or wait, then …". */
export function requireIdle(state: SessionState, action: string): void {
  if (isActive(statusOf(state)))
    throw new TillerError(
      "turnRunning",
      `${state.turn || !state.tasks.length ? "A turn is under way" : "An agent is at work"}. Stop it or wait, then ${action}.`,
    );
}

export function requireWritable({ kind }: SessionState): void {
  if (kind === "subagent")
    throw new TillerError("readOnly", "This is an agent's sub-session, which can only be read here.");
}
