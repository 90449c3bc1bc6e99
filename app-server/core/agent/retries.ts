import { randomUUID } from "node:crypto";
import { problemOf } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import { NO_USAGE } from "../../../shared/state/session";
import { backoffDelay } from "../../../shared/util/backoff";
import { ModelError } from "../../platform/models/errors/model-error";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import type { Step } from "./step";

const MINUTE_MS = 60_000;

/** How long a rate limit, an overload or a lost network is waited out. */
const PATIENCE_MS = { attended: 10 * MINUTE_MS, unattended: 360 * MINUTE_MS };
/** The jitter keeps thirty tasks that hit one limit from all trying again at the same moment. */
const BACKOFF = { baseMs: 500, capMs: MINUTE_MS, jitter: 0.2 };
const RETRIES = { brokenReply: 5, addressThatWorked: 6, newAddress: 2 };

const REPLY_WAS_EMPTY = "Your reply was empty. Take the next step, or say what you have done if the work is finished.";

type Retry = Omit<Draft<"model.retrying">, "attemptId" | "usage">;

/** When and how to retry a failed request. Undefined if a retry would not help. */
export function planRetry(
  error: ModelError,
  step: Step,
  endpoint: Endpoint,
  request?: ModelRequest,
): Retry | undefined {
  const { services, runner, conversation } = step;
  const { objectsTo, isRateLimit, isEmpty, retryAfterMs = 0 } = error.details;
  const last = runner.state().turn?.retry;
  const now = Date.now();
  const atOnce: Retry = { type: "model.retrying", model: endpoint.ref, error: problemOf(error), retryAt: now };
  // A limit on a request's bytes is mostly filled by images, and a compaction keeps those of the latest messages.
  const isStillTooLong = error.kind === "contextOverflow" && step.turn.overflow === "compacted";
  if ((objectsTo === "images" || isStillTooLong) && request?.imageData?.size) return { ...atOnce, without: "images" };
  if (objectsTo === "reasoning" && request && conversation.hasNativeParts(endpoint.ref))
    return { ...atOnce, without: "reasoning" };
  if (error.kind === "authentication") {
    const isRenewable = services.models.keys.expire(endpoint.apiKey);
    return isRenewable && last?.kind !== "authentication" ? atOnce : undefined;
  }

  const failures = last && last.isRateLimit === isRateLimit ? last.failures : 0;
  if (failures >= maxRetries(error, step, endpoint)) return undefined;
  const retryAt = now + Math.max(backoffDelay(failures, BACKOFF), retryAfterMs);
  const giveUpAt = (last?.since ?? now) + (isUnattended(step) ? PATIENCE_MS.unattended : PATIENCE_MS.attended);
  // A reply may itself take minutes to fail, so only a rate limit or a requested wait is judged by the clock.
  const isJudgedByClock = isRateLimit || retryAfterMs > 0 || error.kind === "unreachable";
  if (isJudgedByClock && retryAt > giveUpAt) return undefined;
  // One empty reply may be chance. After a second, the same request would only get a third.
  return { ...atOnce, retryAt, isRateLimit, followUp: isEmpty && failures === 1 ? REPLY_WAS_EMPTY : undefined };
}

/**
 * If a side request that the turn depends on may succeed later, this logs a wait and returns true. The loop then takes
 * the same step again.
 */
export async function postponeStep(error: unknown, step: Step, endpoint: Endpoint): Promise<boolean> {
  const retry = error instanceof ModelError && planRetry(error, step, endpoint);
  if (!retry) return false;
  // The conversation is not what failed, so nothing is added to it.
  const { followUp: _, ...wait } = retry;
  await step.runner.append(() => [{ ...wait, attemptId: randomUUID(), usage: NO_USAGE }]);
  return true;
}

function maxRetries({ kind, details }: ModelError, step: Step, { ref }: Endpoint): number {
  if (kind === "providerBusy") return details.isRateLimit ? Infinity : RETRIES.brokenReply;
  if (kind !== "unreachable") return 0;
  // A wrong address should be reported soon. One that has answered before is more likely behind a lost network.
  const hasWorked = step.conversation.messages.some((entry) => entry.role === "assistant" && entry.model === ref);
  if (!hasWorked) return RETRIES.newAddress;
  return isUnattended(step) ? Infinity : RETRIES.addressThatWorked;
}

function isUnattended({ services, state, ancestors }: Step): boolean {
  const top = ancestors.at(-1) ?? state;
  return !services.feed.isWatched(top.sessionId) || services.features.turn.isUnattended(top);
}
