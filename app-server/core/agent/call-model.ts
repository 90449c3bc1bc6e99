// Every request to a model goes through this file, so that none escapes the budgets.

import { setTimeout as sleep } from "node:timers/promises";
import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import type { Effort } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import { spendOf } from "../../../shared/state/spend";
import { textOfParts } from "../../../shared/state/wording";
import { backoffDelay } from "../../../shared/util/backoff";
import { ModelError } from "../../platform/models/errors/model-error";
import { priceUsage, hasPrice, worstCaseOf } from "../../platform/models/prices";
import { Reply } from "../../platform/models/reply";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import type { SearchOutcome } from "../../platform/models/web-search";
import type { Masker } from "../../platform/secrets/masker";
import type { Services } from "../services";
import { requireSession } from "../sessions/batch";
import { learnSecrets } from "../sessions/learn-secrets";
import { ancestorsOf } from "../sessions/lineage";
import type { SessionRunner } from "../sessions/runner";
import { budgetsOf, budgetSourcesOf, requireRemaining } from "./budgets";

const CHEAP_MODEL_TIMEOUT_MS = 120_000;
/** Someone may be waiting for the answer, so only a short rate limit is waited out. */
const CHEAP_MODEL_RETRIES = { times: 4, baseMs: 1000, capMs: 15_000 };
/** This leaves room for reasoning. */
const SEARCH_REPLY_TOKENS = 8000;

/** Who makes a request. A `Step` is a valid caller. */
export interface Caller {
  services: Services;
  state: SessionState;
  signal: AbortSignal;
  ancestors?: SessionState[];
  /** The runner gives up its scheduler slot while the request waits for room in a budget. */
  runner?: Pick<SessionRunner, "withoutSlot">;
  /** Tiller makes the request unprompted, whatever its session is doing. */
  isAutomated?: boolean;
  /** No budget refuses the request, though its cost counts. */
  isExempt?: boolean;
}

export interface ModelCall {
  endpoint: Endpoint;
  request: ModelRequest;
  /** It is filled as the reply streams in. */
  reply: Reply;
}

/**
 * Calls `attempt` once every budget has room for the request. `attempt` sends the request with `stream`, and logs its cost.
 * It must not wait for another request, which may itself be waiting for this one's reservation to be freed.
 */
export async function withinBudgets<T>(
  caller: Omit<Caller, "state"> & Partial<Caller>,
  { endpoint, request, reply }: ModelCall,
  attempt: (stream: () => Promise<void>) => Promise<T>,
): Promise<T> {
  const { services, state, signal, runner, isAutomated } = caller;
  const send = (): Promise<T> => attempt(() => services.models.stream(endpoint, request, reply, signal));
  if (caller.isExempt) return send();
  const known = state ? [state, ...(caller.ancestors ?? (await ancestorsOf(services.log, state)))] : [];
  const caps = (await services.settings.user()).settings.spendCaps ?? {};
  const sources = budgetSourcesOf(services);
  if (!sources.some((source) => source.appliesTo({ sessions: known, isAutomated }, caps))) return send();

  const unpricedModel = (await hasPrice(endpoint)) ? undefined : endpoint.ref;
  const settle = await services.reservations.reserve({
    sessionId: state?.sessionId,
    cost: spendOf(await worstCaseOf(endpoint, request)),
    signal,
    whileWaiting: runner && ((wait) => runner.withoutSlot(wait)),
    async budgets(store) {
      const sessions = [];
      for (const { sessionId } of known) sessions.push((await requireSession(store, sessionId)).state);
      const budgets = await budgetsOf(sources, { sessions, isAutomated }, caps, store);
      requireRemaining(budgets, unpricedModel);
      return budgets;
    },
  });
  try {
    return await send();
  } finally {
    await settle(spendOf((await priceUsage(endpoint, reply.tokens)).usage));
  }
}

export interface SideRequest {
  system: string;
  text: string;
  effort?: Effort;
  maxTokens?: number;
}

/** Sends a side request for a session, which pays for it. The answer may be incomplete. */
export async function sendSideRequest(
  caller: Caller,
  endpoint: Endpoint,
  question: SideRequest,
): Promise<Result<"model/ask">> {
  return answerOf(await replyTo(caller, endpoint, question));
}

/** Has the model answer with its provider's own web search. The session pays for the searches too. */
export async function searchWeb(
  caller: Caller,
  endpoint: Endpoint,
  question: SideRequest,
): Promise<{ text: string; search: SearchOutcome & { count: number } }> {
  const ask = (): Promise<Reply> => replyTo(caller, endpoint, { maxTokens: SEARCH_REPLY_TOKENS, ...question }, true);
  const reply = await retryingRateLimits(ask, caller.signal);
  return { text: answerOf(reply).text, search: { ...reply.search, count: reply.tokens.searches ?? 0 } };
}

async function replyTo(caller: Caller, endpoint: Endpoint, question: SideRequest, searchesWeb = false): Promise<Reply> {
  const reply = new Reply();
  const limited = withLimit(endpoint, question.maxTokens);
  const request = { ...requestOf(question, await maskerForSideRequest(caller)), searchesWeb };
  await withinBudgets(caller, { endpoint: limited, request, reply }, (stream) =>
    stream().finally(() => recordUsage(caller, endpoint, reply)),
  );
  caller.signal.throwIfAborted();
  return reply;
}

type SessionlessCaller = Pick<Caller, "services" | "signal" | "isExempt">;

/** A question that belongs to no session. If `signal` aborts, it returns what it has. */
export async function askWithoutSession(
  caller: SessionlessCaller,
  endpoint: Endpoint,
  question: SideRequest,
): Promise<Result<"model/ask">> {
  const reply = new Reply();
  const request = requestOf(question, caller.services.secrets.masker());
  await callWithoutSession(caller, { endpoint: withLimit(endpoint, question.maxTokens), request, reply });
  return answerOf(reply);
}

/** Sends a request that belongs to no session, without masking it. Its cost counts for the day. */
export async function callWithoutSession(caller: SessionlessCaller, call: ModelCall): Promise<void> {
  const { services, signal } = caller;
  const addToLedger = async (): Promise<void> =>
    services.store.ledger.add((await priceUsage(call.endpoint, call.reply.tokens)).usage);
  try {
    await withinBudgets(caller, call, (stream) => stream().finally(addToLedger));
  } catch (error) {
    // The signal's reason is thrown by a request that was still waiting for room in a budget.
    if (error !== signal.reason) throw error;
  }
}

/**
 * Secrets that were revealed to a chat are still masked in its side requests, whose answers may be used outside that
 * chat.
 */
function maskerForSideRequest({ services, state }: Caller): Promise<Masker> {
  return learnSecrets(services, { ...state, revealed: undefined }, "top");
}

/** A side request does not pass through the log, so it is masked here. */
function requestOf({ system, text, effort = "default" }: SideRequest, masker: Masker): ModelRequest {
  const messages = [{ role: "user" as const, text: masker.mask(text) }];
  return { system: masker.mask(system.trim()), tools: [], messages, effort, cacheKey: "aside" };
}

function withLimit(endpoint: Endpoint, maxTokens: number | undefined): Endpoint {
  return maxTokens
    ? { ...endpoint, maxOutputTokens: Math.min(maxTokens, endpoint.maxOutputTokens ?? Infinity) }
    : endpoint;
}

function answerOf({ parts, tokens, stopReason }: Reply): Result<"model/ask"> {
  return {
    text: textOfParts(parts).trim(),
    tokens: tokens.inputTokens + tokens.outputTokens,
    isWhole: stopReason === "done",
  };
}

/** Sends a side request, such as for a summary, and throws if the answer is empty or incomplete. */
export async function askForCompleteAnswer(
  caller: Caller,
  endpoint: Endpoint,
  system: string,
  text: string,
): Promise<string> {
  const answer = await sendSideRequest(caller, endpoint, { system, text });
  if (answer.text && answer.isWhole) return answer.text;
  throw new TillerError("providerRefused", "The model's answer was empty or incomplete.");
}

/** A side request outside any turn, to the `min` tier if there is one, and otherwise to the session's own model. */
export async function askCheapModel(
  services: Services,
  sessionId: string,
  system: string,
  text: string,
  { signal: stop, isAutomated }: Partial<Pick<Caller, "signal" | "isAutomated">> = {},
): Promise<string> {
  const state = await services.log.state(sessionId);
  const { settings } = await services.settings.user();
  const endpoint = await services.models.endpoint(settings, settings.tiers?.min ?? state.model);
  const timeout = AbortSignal.timeout(CHEAP_MODEL_TIMEOUT_MS);
  const signal = stop ? AbortSignal.any([stop, timeout]) : timeout;
  const ask = (): Promise<string> =>
    askForCompleteAnswer({ services, state, signal, isAutomated }, endpoint, system, text);
  return retryingRateLimits(ask, signal).catch((error: unknown) => {
    throw timeout.aborted
      ? new TillerError("providerBusy", `${endpoint.provider} did not answer in two minutes.`)
      : error;
  });
}

/** A title is asked for at the same moment as the first reply, and some accounts allow one request at a time. */
async function retryingRateLimits<T>(ask: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await ask();
    } catch (error) {
      const { isRateLimit, retryAfterMs = 0 } = error instanceof ModelError ? error.details : {};
      if (!isRateLimit || failures >= CHEAP_MODEL_RETRIES.times || retryAfterMs > CHEAP_MODEL_RETRIES.capMs)
        throw error;
      await sleep(retryAfterMs || backoffDelay(failures, CHEAP_MODEL_RETRIES), undefined, { signal });
    }
  }
}

/** Logs the cost of a reply that does not go into the log itself. */
export async function recordUsage({ services, state }: Caller, endpoint: Endpoint, { tokens }: Reply): Promise<void> {
  if (!tokens.inputTokens && !tokens.outputTokens) return;
  const { usage } = await priceUsage(endpoint, tokens);
  await services.log.append(state.sessionId, () => [{ type: "usage.recorded", usage }]);
}
