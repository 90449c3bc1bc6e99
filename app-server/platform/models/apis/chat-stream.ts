// Reads a Chat Completions stream into a reply.

import type OpenAI from "openai";
import type { StopReason } from "../../../../shared/protocol/model";
import { parseJson } from "../repair/json";
import type { CallPart, Reply, TextPart } from "../reply";
import { DONE, eventsOf } from "./events";

/** A chunk, or a whole completion, with what compatible servers add to it or leave out. */
interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null; native_finish_reason?: string | null }[];
  usage?: Usage | null;
  x_groq?: { usage?: Usage };
}

type Usage = OpenAI.CompletionUsage & {
  prompt_cache_hit_tokens?: number;
  cache_creation_input_tokens?: number;
  prompt_tokens_details?: { cache_write_tokens?: number };
  /** OpenRouter's charge. With the user's own key for the model's provider, that provider charges the rest. */
  cost?: unknown;
  is_byok?: boolean;
  server_tool_use?: { web_search_requests?: number } | null;
  cost_details?: { upstream_inference_cost?: unknown } | null;
};

interface Delta {
  /** Mistral sends a list of parts, with its reasoning among them. */
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  annotations?: { url_citation?: { url?: string; title?: string } }[] | null;
  tool_calls?: CallDelta[] | null;
  function_call?: CallDelta["function"];
  /** DeepSeek, llama.cpp and older vLLM use this field, and get it back. */
  reasoning_content?: string | null;
  /** Ollama, vLLM and OpenRouter use this one. */
  reasoning?: string | null;
  /** OpenRouter adds these, and gets them back. */
  reasoning_details?: ReasoningDetail[] | null;
}

interface ContentPart {
  text?: string;
  thinking?: string | ContentPart[];
}

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  /** Gemini's thought signature. */
  extra_content?: unknown;
}

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

/** Compatible servers pass on their upstream's words, such as `MAX_TOKENS` or `content_filter: RECITATION`. */
const FAILED = /error|insufficient|abort|malformed/i;
const STOP_REASONS: [RegExp, StopReason][] = [
  [/length|max_(output_)?tokens|context_window/i, "maxTokens"],
  [/content_filter|refusal|safety|sensitive|recitation|prohibited|blocklist|guardrail/i, "refusal"],
];

export async function readStream(response: Response, reply: Reply): Promise<void> {
  const calls = new Map<number | undefined, CallPart>();
  let text: TextPart | undefined;
  let reasoning: TextPart | undefined;
  let stopReason: StopReason | undefined;
  let isDeclined = false;
  let hasCallDeltas = false;

  for await (const chunk of eventsOf<Chunk>(response)) {
    if (chunk === DONE) {
      // Some servers never send a `finish_reason`.
      stopReason ??= "done";
      break;
    }
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage) count(reply, usage);
    const choice = chunk.choices?.[0];
    // After deltas, a whole message only repeats them.
    const delta = choice?.delta ?? (reply.parts.length ? {} : (choice?.message ?? {}));

    const thought = delta.reasoning_content || delta.reasoning || thinkingIn(delta.content);
    if (thought || delta.reasoning_details?.length) {
      reasoning ??= reply.startText("reasoning");
      addReasoning(reply, reasoning, thought, delta);
    }
    const content = textIn(delta.content) || delta.refusal;
    if (content) {
      text ??= reply.startText("text");
      reply.write(text, content);
    }
    isDeclined ||= Boolean(delta.refusal);
    for (const { url_citation = {} } of delta.annotations ?? []) reply.addSource("cited", url_citation);
    for (const call of delta.tool_calls ?? []) addToCall(reply, calls, call);
    if (delta.function_call && !delta.tool_calls?.length) addToCall(reply, calls, { function: delta.function_call });

    // OpenRouter reports some of its upstream's failures as "stop", with the real reason beside it.
    const finish =
      choice?.finish_reason &&
      [...new Set([choice.finish_reason, choice.native_finish_reason])].filter(Boolean).join(": ");
    // Some servers end every reply with "tool_calls", so that reason alone is no sign of a lost call.
    hasCallDeltas ||= Boolean(delta.tool_calls?.length);
    reply.announcesCall ||= hasCallDeltas && choice?.finish_reason === "tool_calls";
    if (finish && FAILED.test(finish)) throw new Error(`it ended with "${finish}"`);
    if (finish && (stopReason ?? "done") === "done")
      stopReason = STOP_REASONS.find(([pattern]) => pattern.test(finish))?.[1] ?? "done";
  }
  reply.stopReason = stopReason && (isDeclined ? "refusal" : stopReason);
}

function textIn(content: Delta["content"]): string {
  return Array.isArray(content) ? content.map(({ text = "" }) => text).join("") : (content ?? "");
}

function thinkingIn(content: Delta["content"]): string {
  return Array.isArray(content) ? content.map(({ thinking }) => textIn(thinking)).join("") : "";
}

function addReasoning(reply: Reply, part: TextPart, thought: string, delta: Delta): void {
  const details = delta.reasoning_details ?? [];
  reply.write(part, thought || details.map(({ text, summary }) => text ?? summary ?? "").join(""));
  part.native ??= {};
  const native = part.native as Delta;
  if (delta.reasoning_content) native.reasoning_content = part.text;
  for (const detail of details) addDetail((native.reasoning_details ??= []), detail);
}

/** A block of reasoning arrives in pieces, with its signature last, and is valid only if it is sent back whole. */
function addDetail(details: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const isText = piece.type === "reasoning.text" || piece.type === "reasoning.summary";
  if (!last || !isText || last.type !== piece.type || last.index !== piece.index || (last.signature && piece.text)) {
    details.push(piece);
    return;
  }
  const joined = (last[field] ?? "") + (piece[field] ?? "");
  Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), { [field]: joined });
}

/**
 * Servers' indexes and ids are unreliable. So a new call begins when a delta has a name and either a new id, or more
 * arguments after the previous call's are complete. Text from the middle of the arguments never begins one.
 */
function addToCall(reply: Reply, calls: Map<number | undefined, CallPart>, delta: CallDelta): void {
  const name = delta.function?.name ?? "";
  const given = delta.function?.arguments ?? "";
  const text = typeof given === "string" ? given : JSON.stringify(given);
  const isMiddle = /^\s*[^\s{]/.test(text);
  let part = name ? calls.get(delta.index) : continuedCall(reply, calls.get(delta.index), delta.id, text);
  const hasNewId = Boolean(delta.id) && delta.id !== part?.call.callId;
  const sofar = part?.call.arguments ?? "";
  // Some servers open a call with `{}`, and some send all of its arguments again, with or without further text.
  const isResent =
    !hasNewId &&
    /^\s*\{\s*"/.test(text) &&
    (sofar === "{}" || (sofar !== "" && text.startsWith(sofar) && sofar.length > 2));
  const isNextCall =
    name && part?.call.name && !(isMiddle && sofar) && (hasNewId || (!isResent && text.trim() && parseJson(sofar)));
  // Some servers end with a delta that holds nothing, at an index of its own.
  if (!part && !name && !text && !delta.id) return;
  if (!part || isNextCall) {
    part = reply.startCall(delta.id ?? "", "");
    calls.set(delta.index, part);
  } else if (isResent && (sofar === "{}" || parseJson(text))) part.call.arguments = "";
  // A name may come in pieces, or again with each piece of the arguments.
  if (name.startsWith(part.call.name)) part.call.name = name;
  else if (!part.call.arguments) part.call.name += name;
  reply.writeArguments(part, text);
  if (delta.extra_content) part.native = { extra_content: delta.extra_content };
}

/** The call that a delta without a name belongs to. Some servers leave out its index, and some count it up. */
function continuedCall(
  reply: Reply,
  atIndex: CallPart | undefined,
  id: string | undefined,
  text: string,
): CallPart | undefined {
  if (atIndex && (!id || id === atIndex.call.callId)) return atIndex;
  const calls = reply.parts.filter((part) => part.type === "toolCall");
  if (id) return calls.findLast(({ call }) => call.callId === id) ?? atIndex;
  const last = calls.at(-1);
  const beginsAnother = !text || (text.startsWith("{") && parseJson(last?.call.arguments ?? ""));
  return beginsAnother ? undefined : last;
}

/**
 * Some servers repeat running totals in every chunk, so the highest report counts. Gemini includes thinking only in the
 * total.
 */
function count({ tokens }: Reply, usage: Usage): void {
  const highest = (...counts: unknown[]): number => Math.max(...counts.map((value) => Number(value) || 0));
  const details = usage.prompt_tokens_details;
  tokens.inputTokens = highest(tokens.inputTokens, usage.prompt_tokens);
  tokens.outputTokens = highest(
    tokens.outputTokens,
    usage.completion_tokens,
    tokens.inputTokens && usage.total_tokens - tokens.inputTokens,
  );
  tokens.cacheReadTokens = highest(tokens.cacheReadTokens, details?.cached_tokens, usage.prompt_cache_hit_tokens);
  tokens.cacheWriteTokens = highest(
    tokens.cacheWriteTokens,
    details?.cache_write_tokens,
    usage.cache_creation_input_tokens,
  );
  if (usage.server_tool_use) tokens.searches = highest(usage.server_tool_use.web_search_requests);
  if (typeof usage.cost === "number" && Number.isFinite(usage.cost) && usage.cost >= 0)
    tokens.chargedUsd = usage.cost + highest(0, usage.is_byok && usage.cost_details?.upstream_inference_cost);
}
