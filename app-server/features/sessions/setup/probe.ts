// The requests with which the connection test and the doctor try a model. They hold none of the user's text.

import { randomInt } from "node:crypto";
import { TillerError } from "../../../../shared/protocol/errors";
import type { ToolCall, ToolDefinition } from "../../../../shared/protocol/model";
import { textOfParts } from "../../../../shared/state/wording";
import { withUsableCallIds } from "../../../core/agent/ask-model";
import { callWithoutSession } from "../../../core/agent/call-model";
import type { Services } from "../../../core/services";
import { rulesOf } from "../../../platform/models/profiles";
import { Reply } from "../../../platform/models/reply";
import type { Endpoint, ModelMessage, ModelRequest } from "../../../platform/models/request";
import { mergeRules } from "../../../platform/models/rules";
import { requireNotCancelled } from "./cancel";

export interface Prober {
  services: Services;
  signal: AbortSignal;
  /** The limit for each request. */
  timeoutMs?: number;
  isExempt?: boolean;
  /** Hears of each reply, even of one that failed. */
  onReply?(reply: Reply): void;
}

export type Probe = Partial<ModelRequest> & Pick<ModelRequest, "messages">;

const LOOK_UP: ToolDefinition = {
  name: "LookUpCode",
  description: "Returns the code of a door.",
  inputSchema: {
    type: "object",
    properties: { door: { type: "string", description: "The door's name." } },
    required: ["door"],
    additionalProperties: false,
  },
};

/** The server or the account may have changed since a rejection, and a test is how the user says so. */
export async function withoutLessons({ models }: Services, endpoint: Endpoint): Promise<Endpoint> {
  await models.learned.forget(endpoint);
  return { ...endpoint, rules: rulesOf(endpoint.profile, endpoint.model) };
}

export async function sendProbe(prober: Prober, endpoint: Endpoint, probe: Probe, reply = new Reply()): Promise<Reply> {
  const { services, timeoutMs, isExempt } = prober;
  const signal = AbortSignal.any([prober.signal, ...(timeoutMs ? [AbortSignal.timeout(timeoutMs)] : [])]);
  const request: ModelRequest = {
    system: "This is a connection test. Do as you are asked, and be brief.",
    tools: [],
    effort: "default",
    cacheKey: "connection-test",
    ...probe,
  };
  // What one request of a test has taught holds for the next.
  const rules = mergeRules(endpoint.rules, await services.models.learned.get(endpoint));
  const call = { endpoint: { ...endpoint, rules }, request, reply };
  await callWithoutSession({ services, signal, isExempt }, call).finally(() => prober.onReply?.(reply));
  requireNotCancelled(prober.signal);
  if (reply.stopReason) return reply;
  const seconds = (timeoutMs ?? 0) / 1000;
  throw new TillerError("unreachable", `${endpoint.provider} did not answer in ${seconds} seconds. Check its address.`);
}

export interface ToolRound {
  first: Reply;
  calls: ToolCall[];
  /** The calls name the tool, and have its argument. */
  areCallsValid: boolean;
  /** The answer to the second request has what the tool returned. */
  hasReadResults: boolean;
}

/** Offers a tool. If the model calls it, a second request carries the reply and the results, as a turn's would. */
export async function tryToolRound(
  prober: Prober,
  endpoint: Endpoint,
  text: string,
  effort: ModelRequest["effort"] = "default",
): Promise<ToolRound> {
  const question: ModelMessage = { role: "user", text };
  const first = await sendProbe(prober, endpoint, { tools: [LOOK_UP], effort, messages: [question] });
  const parts = withUsableCallIds(first.parts, new Set());
  const calls = parts.flatMap((part) => (part.type === "toolCall" ? part.call : []));
  if (!calls.length) return { first, calls, areCallsValid: false, hasReadResults: false };

  const code = String(randomInt(100, 1000));
  const results = calls.map(({ callId }): ModelMessage => ({ role: "tool", callId, text: code, isError: false }));
  const messages = [question, { role: "assistant" as const, model: endpoint.ref, parts }, ...results];
  const second = await sendProbe(prober, endpoint, { tools: [LOOK_UP], effort, messages }).catch((error: unknown) => {
    if (!(error instanceof TillerError) || error.kind === "cancelled") throw error;
    const what = `${endpoint.model} called the tool, but the request with its result failed.`;
    throw new TillerError(error.kind, `${what} ${error.message}`);
  });
  // A model that goes on to another call has not failed to read the result.
  const callsAgain = second.parts.some((part) => part.type === "toolCall" && !isRepeat(part.call, calls));
  const hasReadResults = callsAgain || textOfParts(second.parts).includes(code);
  return { first, calls, areCallsValid: calls.every(isValid), hasReadResults };
}

function isRepeat(call: ToolCall, earlier: ToolCall[]): boolean {
  return earlier.some((other) => other.arguments === call.arguments);
}

function isValid(call: ToolCall): boolean {
  try {
    const input = JSON.parse(call.arguments) as Record<string, unknown>;
    return call.name.toLowerCase() === LOOK_UP.name.toLowerCase() && "door" in input;
  } catch {
    return false;
  }
}
