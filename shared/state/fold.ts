import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";
import type { Message } from "../protocol/turn";

/** A feature's part in the folds over a session's log. Every function is pure. */
export interface FeatureFold<Field extends keyof SessionState = never> {
  /** Returns the values of the feature's state fields in a new session. */
  initial?(created: SessionEvent<"session.created">): Pick<SessionState, Field>;
  /** Returns the fields that the event changes. `state` already has the changes of the core and of earlier folds. */
  reduce?(state: SessionState, event: SessionEvent): Partial<SessionState> | undefined;
  /** Returns the note that tells the model about one of the feature's events. */
  noteForModel?(event: SessionEvent): string | undefined;
  /** Returns the text that the model gets for a message, if the message's source belongs to this feature. */
  messageForModel?(message: Message): string | undefined;
}
