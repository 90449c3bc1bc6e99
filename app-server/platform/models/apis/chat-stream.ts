// Reads a Chat Completions stream into a reply.

import type OpenAI from "openai";
import type { StopReason } from "../../../../shared/protocol/model";
import type { CallPart, Reply, TextPart } from "../reply";

type Chunk = OpenAI.ChatCompletionChunk;
type CallDelta = OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall & { extra_content?: unknown };

/** Reasoning fields that compatible servers add. They are sent back as they came. */
interface Reasoning {
  /** DeepSeek, vLLM. */
  reasoning_content?: string | null;
  /** Ollama, OpenRouter. */
  reasoning?: string | null;
  /** OpenRouter. */
  reasoning_details?: unknown[] | null;
}

const STOP_REASONS: Record<string, StopReason> = { length: "maxTokens", content_filter: "refusal" };

export async function readStream(chunks: AsyncIterable<Chunk>, reply: Reply): Promise<void> {
  const calls = new Map<number | undefined, CallPart>();
  let text: TextPart | undefined;
  let reasoning: TextPart | undefined;
  let stopReason: StopReason | undefined;

  for await (const { choices, usage } of chunks) {
    if (usage) count(reply, usage);
    const choice = (choices as Chunk["choices"] | undefined)?.[0];
    const delta: Chunk["choices"][number]["delta"] & Reasoning = choice?.delta ?? {};
    if (delta.reasoning_content || delta.reasoning || delta.reasoning_details?.length) {
      reasoning ??= reply.startText("reasoning");
      addReasoning(reply, reasoning, delta);
    }
    const content = textIn(delta.content) || delta.refusal;
    if (content) {
      text ??= reply.startText("text");
      reply.write(text, content);
    }
    for (const call of delta.tool_calls ?? []) addToCall(reply, calls, call);

    const finish: string | null | undefined = choice?.finish_reason;
    if (finish && /error|insufficient|abort/.test(finish))
      throw new Error("The provider reported an error in the middle of its reply.");
    if (finish) stopReason = STOP_REASONS[finish] ?? "done";
  }
  reply.stopReason = stopReason;
}

/** Mistral sends a list of parts. */
function textIn(content: string | { text?: string }[] | null | undefined): string {
  return Array.isArray(content) ? content.map(({ text = "" }) => text).join("") : (content ?? "");
}

function addReasoning(reply: Reply, part: TextPart, delta: Reasoning): void {
  reply.write(part, delta.reasoning_content || delta.reasoning || "");
  part.native ??= {};
  const native = part.native as Reasoning;
  if (delta.reasoning_content) native.reasoning_content = part.text;
  if (delta.reasoning_details) (native.reasoning_details ??= []).push(...delta.reasoning_details);
}

/**
 * Servers' indexes and ids are unreliable. So a new call begins when a delta has a name and either a new id, or more
 * arguments after the previous call's are complete.
 */
function addToCall(reply: Reply, calls: Map<number | undefined, CallPart>, delta: CallDelta): void {
  const { name, arguments: given = "" } = delta.function ?? {};
  const text = typeof given === "string" ? given : (JSON.stringify(given ?? undefined) ?? "");
  let part = calls.get(delta.index);
  const hasNewId = Boolean(delta.id) && delta.id !== part?.call.callId;
  const isNextCall = name && part?.call.name && (hasNewId || (text.trim() && isWholeJson(part.call.arguments)));
  if (!part || isNextCall) {
    part = reply.startCall(delta.id ?? "", "");
    calls.set(delta.index, part);
  }
  part.call.name ||= name ?? "";
  reply.writeArguments(part, text);
  // Gemini's thought signature.
  if (delta.extra_content) part.native = { extra_content: delta.extra_content };
}

function isWholeJson(text: string): boolean {
  try {
    return JSON.parse(text) !== null;
  } catch {
    return false;
  }
}

/**
 * Some servers repeat running totals in every chunk, so the highest report counts. Gemini includes thinking only in the
 * total.
 */
function count({ tokens }: Reply, usage: OpenAI.CompletionUsage & { prompt_cache_hit_tokens?: number }): void {
  const highest = (...counts: unknown[]): number => Math.max(...counts.map((value) => Number(value) || 0));
  tokens.inputTokens = highest(tokens.inputTokens, usage.prompt_tokens);
  tokens.outputTokens = highest(
    tokens.outputTokens,
    usage.completion_tokens,
    tokens.inputTokens && usage.total_tokens - tokens.inputTokens,
  );
  tokens.cacheReadTokens = highest(
    tokens.cacheReadTokens,
    usage.prompt_tokens_details?.cached_tokens,
    usage.prompt_cache_hit_tokens,
  );
}
