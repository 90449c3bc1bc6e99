// The one way from a session to a model, so that no request escapes the spend caps.

import type * as z from "zod";
import { TillerError } from "../../../shared/protocol/errors";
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

/** A request that is no part of the conversation, such as for a summary. It offers no tools. */
export async function askAside(caller: Caller, endpoint: Endpoint, system: string, text: string): Promise<string> {
  const reply = new Reply();
  const request: ModelRequest = {
    system: system.trim(),
    tools: [],
    messages: [{ role: "user", text }],
    effort: "default",
    cacheKey: "aside",
  };
  await callModel(caller, endpoint, request, reply).finally(() => recordUsage(caller, endpoint, reply));
  caller.signal.throwIfAborted();
  const answer = textOfParts(reply.parts).trim();
  if (answer && reply.stopReason === "done") return answer;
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

/** The object that a model was asked for. They put a code fence or a sentence around it. */
export function jsonIn<T>(answer: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1)));
  } catch {
    return undefined;
  }
}

/** For a reply that is not logged itself. */
export async function recordUsage({ services, state }: Caller, endpoint: Endpoint, { tokens }: Reply): Promise<void> {
  if (!tokens.inputTokens && !tokens.outputTokens) return;
  const { usage } = await account(endpoint, tokens);
  await services.log.append(state.sessionId, () => [{ type: "usage.recorded", usage }]);
}
