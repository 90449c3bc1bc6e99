import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";
import type { Message } from "../protocol/turn";

/** A feature's part in the folds over a session's log. Every function is pure. */
export interface FeatureFold<Field extends keyof SessionState = never> {
  /** The values of its own state fields in a new session. */
  initial?(created: SessionEvent<"session.created">): Pick<SessionState, Field>;
  /** Returns the fields that the event changes. `state` already has the changes of the core and of earlier folds. */
  reduce?(state: SessionState, event: SessionEvent): Partial<SessionState> | undefined;
  /** What the model is told about one of its events. */
  noteForModel?(event: SessionEvent): string | undefined;
  /** How the model reads a message from one of its sources. */
  messageForModel?(message: Message): string | undefined;
}
