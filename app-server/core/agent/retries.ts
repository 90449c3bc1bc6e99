import { problemOf, type ErrorKind } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import { backoffDelay } from "../../../shared/util/backoff";
import type { ModelError } from "../../platform/models/failures";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import type { Step } from "./step";

/** A wrong address should be reported soon; a busy provider is worth waiting for. */
const RETRIES: Partial<Record<ErrorKind, number>> = { unreachable: 2, providerBusy: 5 };
const BACKOFF = { baseMs: 500, capMs: 120_000 };

type Retry = Omit<Draft<"model.retrying">, "attemptId" | "usage">;

/** When and how to retry a failed request. Undefined if a retry would not help. */
export function planRetry(
  error: ModelError,
  { services, turn, conversation }: Step,
  endpoint: Endpoint,
  request?: ModelRequest,
): Retry | undefined {
  const failures = turn.retry?.failures ?? 0;
  const atOnce: Retry = { type: "model.retrying", model: endpoint.ref, error: problemOf(error), retryAt: Date.now() };
  if (error.objectsTo === "images" && request?.imageData?.size) return { ...atOnce, without: "images" };
  if (error.objectsTo === "reasoning" && conversation.hasNativeParts(endpoint.ref))
    return { ...atOnce, without: "reasoning" };
  if (error.kind === "authentication") {
    const isRenewable = services.models.keys.expire(endpoint.apiKey);
    return isRenewable && turn.retry?.kind !== "authentication" ? atOnce : undefined;
  }
  if (failures >= (RETRIES[error.kind] ?? 0)) return undefined;
  const delay = Math.max(backoffDelay(failures, BACKOFF), Math.min(error.retryAfterMs, BACKOFF.capMs));
  return { ...atOnce, retryAt: Date.now() + delay };
}
