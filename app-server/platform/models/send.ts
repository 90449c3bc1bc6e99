// Sends one request. If the server rejects something that the request can do without, it is sent again without that.

import type { Api } from "../../../shared/protocol/model";
import type { Lesson } from "./errors/lessons";
import { ModelError } from "./errors/model-error";
import { hasAnswer, type Reply } from "./reply";
import { longestReplyOf, withTextOnlyResults, type Adapter, type Endpoint, type ModelRequest } from "./request";
import { effortFor, mergeRules, type ModelRules } from "./rules";
import { watchForSilence } from "./silence";
import { tokensOfParts, tokensOfRequest } from "./size";
import { fitTools } from "./tools";

/** Most servers name only the first thing that they reject, so one request may need several changes. */
const MAX_ATTEMPTS = 10;
/** No server's own output limit is this low, and no usable window is full with fewer tokens of input than this. */
const FULL_WINDOW = { maxOutputTokens: 64, minInputTokens: 4000 };

const adapters: Record<Api, () => Promise<Adapter>> = {
  anthropic: async () => (await import("./apis/anthropic")).anthropic,
  openai: async () => (await import("./apis/openai")).responses,
  "openai-chat": async () => (await import("./apis/openai")).chat,
  bedrock: async () => (await import("./apis/anthropic-cloud")).anthropicInCloud,
  vertex: async () => (await import("./apis/anthropic-cloud")).anthropicInCloud,
  editor: async () => (await import("./apis/editor")).editor,
};

interface Call {
  endpoint: Endpoint;
  request: ModelRequest;
  reply: Reply;
  signal: AbortSignal;
}

type Remember = (rules: ModelRules) => Promise<void>;

/** Returns with a whole reply, or after `signal` aborts. Anything else throws a `ModelError`. */
export async function sendRequest(call: Call, remember: Remember): Promise<void> {
  const { endpoint, request, reply, signal } = call;
  const adapter = await adapters[endpoint.api]();
  const stopWatching = watchForSilence(reply, endpoint);
  const interrupt = (): void => reply.interruption.abort();
  signal.addEventListener("abort", interrupt);
  try {
    signal.throwIfAborted();
    await sendUntilAccepted(adapter, call, remember).finally(() => reply.end());
    if (!reply.stopReason) throw new Error("the stream ended early");
    if (hasFilledWindow(call)) throw new Error("the context window had no room left for a reply");
    (await import("./repair/repair-reply")).repairReply(reply, request);
    if (reply.stopReason === "done" && !hasAnswer(reply.parts)) {
      const message = `${endpoint.provider} did not finish its reply (the reply was empty). Try again shortly.`;
      throw new ModelError("providerBusy", message, { isEmpty: true });
    }
  } catch (error) {
    if (signal.aborted) return;
    const { explainFailure } = await import("./errors/failures");
    const failure = explainFailure(reply.interruption.signal.reason ?? error, endpoint);
    if (failure.details.contextWindow) await remember({ contextWindow: failure.details.contextWindow });
    throw failure;
  } finally {
    stopWatching();
    signal.removeEventListener("abort", interrupt);
    // A reply that is cut off is still charged for, though its token counts never arrive. Some servers send none at all.
    if (reply.parts.length) {
      reply.tokens.inputTokens ||= tokensOfRequest(request);
      if (reply.tokens.outputTokens <= 1) reply.tokens.outputTokens = tokensOfParts(reply.parts);
    }
  }
}

/** Servers end a reply that has filled the window as they end one at the output limit, and only its length tells which. */
function hasFilledWindow({ endpoint, request, reply: { stopReason, tokens, parts } }: Call): boolean {
  if (stopReason !== "maxTokens" || tokens.inputTokens < FULL_WINDOW.minInputTokens) return false;
  const written = Math.max(tokens.outputTokens, tokensOfParts(parts));
  return written < FULL_WINDOW.maxOutputTokens && written < longestReplyOf(endpoint, request.effort);
}

/** A lesson is remembered only once the server has accepted a request that follows it. */
async function sendUntilAccepted(adapter: Adapter, call: Call, remember: Remember): Promise<void> {
  const { reply } = call;
  const { signal } = reply.interruption;
  const rejectedBodies = new Set<string>();
  const lessons: Lesson[] = [];
  let lastReason: string | undefined;

  while (true) {
    const { endpoint, request, notices } = shape(call, lessons);
    const body = adapter.bodyOf(endpoint, request);
    try {
      await adapter.stream(endpoint, body, reply, signal);
    } catch (error) {
      if (signal.aborted || reply.parts.length || rejectedBodies.size >= MAX_ATTEMPTS) throw error;
      const { reportOf } = await import("./errors/report");
      const { lessonsFrom } = await import("./errors/lessons");
      const report = reportOf(error);
      rejectedBodies.add(JSON.stringify(body));
      // The same complaint again means that the last change was beside the point.
      if (report.reason === lastReason) lessons.pop();
      lastReason = report.reason;
      const next = lessonsFrom(report, endpoint, request).find((lesson) => {
        const changed = shape(call, [...lessons, lesson]);
        return !rejectedBodies.has(JSON.stringify(adapter.bodyOf(changed.endpoint, changed.request)));
      });
      if (!next) throw error;
      lessons.push(next);
      continue;
    }
    reply.notices.push(...notices);
    const lasting = lessons.filter(({ isForThisRequest }) => !isForThisRequest).map(({ rules }) => rules);
    if (lasting.length && reply.stopReason) await remember(mergeRules(...lasting));
    return;
  }
}

/** Applies the rules that hold for every API, and says what the user would otherwise miss. */
function shape(call: Call, lessons: Lesson[]): { endpoint: Endpoint; request: ModelRequest; notices: string[] } {
  const rules = mergeRules(call.endpoint.rules, ...lessons.map((lesson) => lesson.rules));
  const endpoint = { ...call.endpoint, rules };
  const { tools, notices } = fitTools(endpoint, call.request.tools);
  const wanted = call.request.effort;
  const effort = effortFor(rules, wanted);
  const messages = rules.textOnlyResults ? withTextOnlyResults(call.request.messages) : call.request.messages;
  const request = { ...call.request, tools, effort, messages };

  if (endpoint.api === "openai-chat" && rules.effortWithTools && tools.length) {
    const fix = `For reasoning, use the Responses API: the provider openai, or "api": "openai".`;
    const notice = `${endpoint.ref} runs without reasoning, because Chat Completions takes tools only then. ${fix}`;
    return { endpoint, request, notices: [...notices, notice] };
  }
  if (effort === wanted) return { endpoint, request, notices };
  const used = effort === "default" ? "its default" : effort;
  return {
    endpoint,
    request,
    notices: [...notices, `${endpoint.ref} has no effort ${wanted}, so Tiller uses ${used}.`],
  };
}
