import { TillerError, type ErrorKind } from "../../../../shared/protocol/errors";

export interface FailureDetails {
  /** The provider limits the rate of requests, or is overloaded. Both pass, but may take minutes. */
  isRateLimit?: boolean;
  /** How long the provider asked us to wait. */
  retryAfterMs?: number;
  /** The model ended its reply without a word or a call. */
  isEmpty?: boolean;
  /** The part of the conversation that the provider seems to object to. */
  objectsTo?: "reasoning" | "images";
  /** The window that the provider named when it rejected the request as too long. */
  contextWindow?: number;
}

export class ModelError extends TillerError {
  constructor(
    kind: ErrorKind,
    message: string,
    readonly details: FailureDetails = {},
  ) {
    super(kind, message);
  }
}
