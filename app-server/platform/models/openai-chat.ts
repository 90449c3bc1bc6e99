import type OpenAI from "openai";
import type { StopReason } from "../../../shared/protocol/model";
import { inputOf } from "../../../shared/state/wording";
import { openAiClient } from "./openai-client";
import type { CallPart, Reply, TextPart } from "./reply";
import {
  contentOf,
  nativeFor,
  type Adapter,
  type Content,
  type Endpoint,
  type ModelMessage,
  type ModelRequest,
} from "./request";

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

export const streamChat: Adapter = async (endpoint, request, reply, signal) => {
  await read(await openAiClient(endpoint).chat.completions.create(bodyOf(endpoint, request), { signal }), reply);
};

function bodyOf(endpoint: Endpoint, request: ModelRequest): OpenAI.ChatCompletionCreateParamsStreaming {
  const tools = request.tools.map(({ name, description, inputSchema }) => {
    return { type: "function" as const, function: { name, description, parameters: inputSchema } };
  });
  // OpenAI has replaced `max_tokens`, but the compatible servers know only that name.
  const limit = /^api\.openai\.com$|\.azure\.com$/.test(new URL(endpoint.baseUrl).hostname)
    ? "max_completion_tokens"
    : "max_tokens";
  return {
    model: endpoint.model,
    stream: true,
    stream_options: { include_usage: true },
    [limit]: endpoint.maxOutputTokens,
    ...(request.effort !== "default" && { reasoning_effort: request.effort }),
    ...(tools.length > 0 && { tools }),
    messages: [{ role: "system", content: request.system }, ...messagesOf(endpoint, request)],
  };
}

function messagesOf(endpoint: Endpoint, request: ModelRequest): OpenAI.ChatCompletionMessageParam[] {
  const sent: OpenAI.ChatCompletionMessageParam[] = [];
  // All that the user's side says between two replies is one message, as the chat templates of many local models
  // refuse two in a row. A tool's images go there too, as a result can hold only text.
  let userContent: Content[] = [];
  function flush(): void {
    const text = userContent.map((content) => content.text).join("\n\n");
    const images = userContent.flatMap(({ images }) =>
      images.map(({ url }) => ({ type: "image_url" as const, image_url: { url } })),
    );
    if (userContent.length)
      sent.push({ role: "user", content: images.length ? [...images, { type: "text", text }] : text });
    userContent = [];
  }
  for (const message of request.messages) {
    if (message.role === "assistant") {
      flush();
      sent.push(assistantMessage(endpoint, message));
    } else if (message.role === "tool") {
      const { text, images } = contentOf(message, request);
      sent.push({ role: "tool", tool_call_id: message.callId, content: text });
      if (images.length) userContent.push({ text: `(From the tool call ${message.callId}.)`, images });
    } else userContent.push(contentOf(message, request));
  }
  flush();
  return sent;
}

function assistantMessage(
  endpoint: Endpoint,
  message: Extract<ModelMessage, { role: "assistant" }>,
): OpenAI.ChatCompletionAssistantMessageParam {
  const sent: OpenAI.ChatCompletionAssistantMessageParam & { content: string | null } = {
    role: "assistant",
    content: null,
  };
  for (const part of message.parts) {
    const native = nativeFor(endpoint, message, part) as object | undefined;
    if (part.type === "toolCall") {
      // Servers parse the arguments in the history, and one call that was cut off would fail every later request.
      const call = { name: part.call.name, arguments: JSON.stringify(inputOf(part.call)) };
      (sent.tool_calls ??= []).push({ ...native, id: part.call.callId, type: "function", function: call });
    } else if (part.type === "text") sent.content = (sent.content ?? "") + part.text;
    else Object.assign(sent, native);
  }
  return sent;
}

async function read(chunks: AsyncIterable<Chunk>, reply: Reply): Promise<void> {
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
