import { randomUUID } from "node:crypto";
import { problemOf, type ErrorKind } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { ReplyPart } from "../../../shared/protocol/model";
import { ModelError } from "../../platform/models/failures";
import { MissingKey } from "../../platform/models/keys";
import { account } from "../../platform/models/prices";
import { Reply } from "../../platform/models/reply";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import { isDaemon } from "../../platform/store/hosts";
import { definitionOf } from "../tools/tool";
import type { Conversation } from "./conversation";
import type { ContextSource, Step } from "./step";

/** A wrong address should be reported soon; a busy provider is worth waiting for. */
const RETRIES: Partial<Record<ErrorKind, number>> = { unreachable: 2, providerBusy: 5 };
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 120_000;

/** One request to the model. It logs a reply, or a retry, or parks the turn, or throws. */
export async function askModel(step: Step, sources: ContextSource[]): Promise<void> {
  const { services, job, turn, conversation, signal } = step;
  const endpoint = await endpointOrPark(step);
  if (!endpoint) return;
  const request = await prepareRequest(step, sources);

  const attemptId = randomUUID();
  const reply = new Reply((kind, text) => services.feed.stream(job.sessionId, { attemptId, kind, text }));
  try {
    await services.models.stream(endpoint, request, reply, signal);
  } catch (error) {
    const failures = turn.retry?.failures ?? 0;
    if (!(error instanceof ModelError) || failures >= (RETRIES[error.kind] ?? 0)) throw error;
    const delay = Math.min(MAX_BACKOFF_MS, Math.max(FIRST_BACKOFF_MS * 2 ** failures, error.retryAfterMs));
    const { usage } = await account(endpoint, reply.tokens);
    await job.append(() => [
      { type: "model.retrying", attemptId, usage, error: problemOf(error), retryAt: Date.now() + delay },
    ]);
    return;
  }

  const { stopReason = "aborted" } = reply;
  // A process that is leaving has no last word to log: whoever resumes the turn asks again.
  if (stopReason === "aborted" && !job.isCurrent() && isDaemon(services.hosts.self)) return;
  const isCutOff = stopReason === "aborted" || stopReason === "refusal";
  const parts = isCutOff ? textAlone(reply.parts) : withUsableCallIds(reply.parts, conversation);
  const spend = await account(endpoint, reply.tokens);
  await job.append(() => [{ type: "model.replied", attemptId, model: endpoint.ref, parts, stopReason, ...spend }]);
}

/** A daemon can be sent a key later, so its turn waits. Nobody can give one to a one-shot process. */
async function endpointOrPark({ services, job, state }: Step): Promise<Endpoint | undefined> {
  const { models, settings, hosts } = services;
  try {
    return await models.endpoint(models.find((await settings.user()).settings, state.model));
  } catch (error) {
    if (!(error instanceof MissingKey) || !isDaemon(hosts.self)) throw error;
    const { provider } = error;
    await job.append(() => (models.keys.hasFromClient(provider) ? [] : [{ type: "turn.waitingForKey", provider }]));
    return undefined;
  }
}

/** All that a request carries is logged first, so the next one can repeat it byte for byte. */
async function prepareRequest(step: Step, sources: ContextSource[]): Promise<ModelRequest> {
  const { agent, job, state, conversation } = step;
  const prompt = conversation.prompt ?? { system: agent.system.trim(), tools: agent.tools.map(definitionOf) };
  const notes = (await Promise.all(sources.map(async (source) => source(step)))).flat();
  const drafts: Draft[] = notes
    .filter(({ key, text }) => conversation.context.get(key) !== text)
    .map((note) => ({ type: "context.added", ...note }));
  if (!conversation.prompt) drafts.unshift({ type: "prompt.prepared", ...prompt });
  if (drafts.length) {
    await job.append(() => drafts);
    for (const event of await job.eventsAfter(conversation.seq)) conversation.add(event);
  }
  return { ...prompt, messages: conversation.messages, effort: state.effort, cacheKey: job.sessionId.slice(0, 64) };
}

/** Of a reply that was cut off, the user has read the text. Its calls may be half written, and its reasoning unsigned. */
function textAlone(parts: ReplyPart[]): ReplyPart[] {
  return parts.flatMap((part) => (part.type === "toolCall" ? [] : [{ type: part.type, text: part.text }]));
}

/** Some servers send no ids, or the same ones in every reply. An id must also suit any provider that comes later. */
function withUsableCallIds(parts: ReplyPart[], { calls }: Conversation): ReplyPart[] {
  const used = new Set<string>();
  return parts.map((part) => {
    if (part.type !== "toolCall") return part;
    const { callId: given, name, arguments: text } = part.call;
    const isUsable = /^[\w-]{1,40}$/.test(given) && !calls.has(given) && !used.has(given);
    const callId = isUsable ? given : `call_${randomUUID().replaceAll("-", "")}`;
    used.add(callId);
    return {
      ...part,
      call: { callId, name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed", arguments: text || "{}" },
    };
  });
}
