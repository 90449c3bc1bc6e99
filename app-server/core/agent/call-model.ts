// The one way from a session to a model, so that no request escapes the spend caps.

import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import type { Effort } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import { textOfParts } from "../../../shared/state/wording";
import { account } from "../../platform/models/prices";
import { Reply } from "../../platform/models/reply";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import type { Services } from "../services";
import { requireBudget } from "./budgets";

const BRIEF_TIMEOUT_MS = 120_000;

/** Whose request it is. A step of a turn is one. */
export interface Caller {
  services: Services;
  state: SessionState;
  signal: AbortSignal;
}

export async function callModel(
  caller: Caller,
  endpoint: Endpoint,
  request: ModelRequest,
  reply: Reply,
): Promise<void> {
  await requireBudget(caller.services, caller.state, endpoint);
  await caller.services.models.stream(endpoint, request, reply, caller.signal);
}

export interface Question {
  system: string;
  text: string;
  effort?: Effort;
  maxTokens?: number;
}

export async function askOnce(caller: Caller, endpoint: Endpoint, question: Question): Promise<Result<"model/ask">> {
  const reply = new Reply();
  await callModel(caller, withLimit(endpoint, question.maxTokens), requestOf(question), reply).finally(() =>
    recordUsage(caller, endpoint, reply),
  );
  caller.signal.throwIfAborted();
  return answerOf(reply);
}

export function requestOf({ system, text, effort = "default" }: Question): ModelRequest {
  return { system: system.trim(), tools: [], messages: [{ role: "user", text }], effort, cacheKey: "aside" };
}

export function withLimit(endpoint: Endpoint, maxTokens: number | undefined): Endpoint {
  return maxTokens
    ? { ...endpoint, maxOutputTokens: Math.min(maxTokens, endpoint.maxOutputTokens ?? Infinity) }
    : endpoint;
}

export function answerOf({ parts, tokens, stopReason }: Reply): Result<"model/ask"> {
  return {
    text: textOfParts(parts).trim(),
    tokens: tokens.inputTokens + tokens.outputTokens,
    isWhole: stopReason === "done",
  };
}

/** A request that is no part of the conversation, such as for a summary. It offers no tools. */
export async function askAside(caller: Caller, endpoint: Endpoint, system: string, text: string): Promise<string> {
  const answer = await askOnce(caller, endpoint, { system, text });
  if (answer.text && answer.isWhole) return answer.text;
  throw new TillerError("providerRefused", "The model wrote no whole answer.");
}

/** A side request outside any turn, to the `min` tier if there is one, and otherwise to the session's own model. */
export async function askBriefly(
  services: Services,
  sessionId: string,
  system: string,
  text: string,
  stop?: AbortSignal,
): Promise<string> {
  const [state, { settings }] = [await services.log.state(sessionId), await services.settings.user()];
  const endpoint = await services.models.endpoint(settings, settings.tiers?.min ?? state.model);
  const late = AbortSignal.timeout(BRIEF_TIMEOUT_MS);
  const signal = stop ? AbortSignal.any([stop, late]) : late;
  return askAside({ services, state, signal }, endpoint, system, text).catch((error: unknown) => {
    throw late.aborted ? new TillerError("providerBusy", `${endpoint.provider} did not answer in two minutes.`) : error;
  });
}

/** For a reply that is not logged itself. */
export async function recordUsage({ services, state }: Caller, endpoint: Endpoint, { tokens }: Reply): Promise<void> {
  if (!tokens.inputTokens && !tokens.outputTokens) return;
  const { usage } = await account(endpoint, tokens);
  await services.log.append(state.sessionId, () => [{ type: "usage.recorded", usage }]);
}
