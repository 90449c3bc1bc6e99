import type Anthropic from "@anthropic-ai/sdk";
import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type { Effort, StopReason } from "../../../shared/protocol/model";
import { inputOf } from "../../../shared/state/wording";
import type { CallPart, Reply, TextPart } from "./reply";
import {
  contentOf,
  maxOutputTokensOf,
  nativeFor,
  type Adapter,
  type Endpoint,
  type ModelMessage,
  type ModelRequest,
} from "./request";
import { clientOptions, cachingClient } from "./transport";

type Block = Anthropic.ContentBlockParam;
type Turn = { role: "user" | "assistant"; content: Block[] };
type Events = AsyncIterable<Anthropic.RawMessageStreamEvent>;
type Thinking = Anthropic.ThinkingBlockParam;

const CACHE = { cache_control: { type: "ephemeral" } } as const;
const MIN_THINKING_TOKENS = 1024;

/** Claude up to 4.5, and other makers' models behind this API, take a thinking budget instead of an effort. */
const ADAPTIVE_THINKING = /claude-[a-z]+-(4[-.][6-9]|[5-9])(?!\d)/;
const THINKING_SHARE: Record<Effort, number> = { default: 0, low: 0.1, medium: 0.25, high: 0.5, xhigh: 0.65, max: 0.8 };

const STOP_REASONS: Partial<Record<Anthropic.StopReason, StopReason>> = {
  max_tokens: "maxTokens",
  model_context_window_exceeded: "maxTokens",
  refusal: "refusal",
};

/** The full client would load all the rest of Anthropic's API. */
const clientFor = cachingClient(
  (endpoint) =>
    new BaseAnthropic({ ...clientOptions(endpoint), authToken: null, streamIdleTimeout: null, openTelemetry: false }),
);

export const streamAnthropic: Adapter = async (endpoint, request, reply, signal) => {
  const options = { body: bodyOf(endpoint, request), stream: true, signal };
  await read(await clientFor(endpoint).post<Events>("/v1/messages", options), reply);
};

function bodyOf(endpoint: Endpoint, request: ModelRequest): Anthropic.MessageCreateParamsStreaming {
  const max_tokens = maxOutputTokensOf(endpoint);
  const tools = request.tools.map(({ name, description, inputSchema }) => {
    return { name, description, input_schema: inputSchema as Anthropic.Tool.InputSchema };
  });
  const messages = messagesOf(endpoint, request);
  return {
    model: endpoint.model,
    max_tokens,
    stream: true,
    // One cache marker for what sessions share, and one that moves with the end of the conversation.
    system: [{ type: "text", text: request.system, ...CACHE }],
    ...(tools.length > 0 && { tools }),
    messages,
    ...thinkingOf(endpoint.model, request.effort, max_tokens, messages),
  };
}

function thinkingOf(
  model: string,
  effort: Effort,
  maxTokens: number,
  messages: Turn[],
): Pick<Anthropic.MessageCreateParams, "thinking" | "output_config"> {
  if (ADAPTIVE_THINKING.test(model)) {
    return {
      thinking: { type: "adaptive", display: "summarized" },
      ...(effort !== "default" && { output_config: { effort } }),
    };
  }
  if (effort === "default" || maxTokens <= MIN_THINKING_TOKENS || continuesWithoutThinking(messages)) return {};
  const budget_tokens = Math.max(MIN_THINKING_TOKENS, Math.floor(maxTokens * THINKING_SHARE[effort]));
  return { thinking: { type: "enabled", budget_tokens } };
}

/**
 * With a thinking budget, the API requires a run of tool calls to begin with thinking. A run that another model began
 * does not.
 */
function continuesWithoutThinking(messages: Turn[]): boolean {
  const start = messages.findLastIndex(({ role, content }) => role === "user" && content[0]?.type !== "tool_result");
  const first = messages[start + 1]?.content[0];
  return first !== undefined && first.type !== "thinking" && first.type !== "redacted_thinking";
}

function messagesOf(endpoint: Endpoint, request: ModelRequest): Turn[] {
  const merged: Turn[] = [];
  for (const message of request.messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const blocks = blocksOf(endpoint, request, message);
    const last = merged.at(-1);
    if (last?.role === role) last.content.push(...blocks);
    else merged.push({ role, content: blocks });
  }
  Object.assign(merged.at(-1)?.content.at(-1) ?? {}, CACHE);
  return merged;
}

function blocksOf(endpoint: Endpoint, request: ModelRequest, message: ModelMessage): Block[] {
  if (message.role !== "assistant") {
    const { text, images } = contentOf(message, request);
    const blocks = [
      ...images.map(({ mediaType, data }): Anthropic.ImageBlockParam => {
        return { type: "image", source: { type: "base64", media_type: mediaType as "image/png", data } };
      }),
      { type: "text" as const, text },
    ];
    if (message.role === "user") return blocks;
    const content = images.length ? blocks : text;
    return [{ type: "tool_result", tool_use_id: message.callId, content, ...(message.isError && { is_error: true }) }];
  }
  return message.parts.flatMap((part): Block[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text }] : [];
    if (part.type === "toolCall") {
      return [{ type: "tool_use", id: part.call.callId, name: part.call.name, input: inputOf(part.call) }];
    }
    const native = nativeFor(endpoint, message, part) as Block | undefined;
    return native ? [native] : [];
  });
}

async function read(events: Events, reply: Reply): Promise<void> {
  const parts = new Map<number, TextPart | CallPart | undefined>();
  const usage = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 0 };
  let stopReason: StopReason = "done";

  // Counts are running totals, and `input_tokens` leaves the cached ones out.
  function count(reported: Anthropic.Usage | Anthropic.MessageDeltaUsage | undefined): void {
    for (const key of Object.keys(usage) as (keyof typeof usage)[]) usage[key] = reported?.[key] ?? usage[key];
    reply.tokens.cacheReadTokens = usage.cache_read_input_tokens;
    reply.tokens.cacheWriteTokens = usage.cache_creation_input_tokens;
    reply.tokens.inputTokens = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
    reply.tokens.outputTokens = usage.output_tokens;
  }

  for await (const event of events) {
    switch (event.type) {
      case "message_start":
        count(event.message.usage);
        break;
      case "content_block_start":
        parts.set(event.index, startPart(reply, event.content_block));
        break;
      case "content_block_delta":
        extendPart(reply, parts.get(event.index), event.delta);
        break;
      case "message_delta":
        count(event.usage);
        stopReason = STOP_REASONS[event.delta.stop_reason ?? "end_turn"] ?? "done";
        break;
      case "message_stop":
        reply.stopReason = stopReason;
    }
  }
}

function startPart(reply: Reply, block: Anthropic.ContentBlock): TextPart | CallPart | undefined {
  if (block.type === "tool_use") return reply.startCall(block.id, block.name);
  if (block.type !== "text" && block.type !== "thinking" && block.type !== "redacted_thinking") return undefined;
  const part = reply.startText(block.type === "text" ? "text" : "reasoning");
  if (block.type !== "text") part.native = block;
  if (block.type !== "redacted_thinking") reply.write(part, block.type === "text" ? block.text : block.thinking);
  return part;
}

function extendPart(reply: Reply, part: TextPart | CallPart | undefined, delta: Anthropic.RawContentBlockDelta): void {
  if (!part) return;
  if (part.type === "toolCall") {
    if (delta.type === "input_json_delta") reply.writeArguments(part, delta.partial_json);
  } else if (delta.type === "text_delta") {
    reply.write(part, delta.text);
  } else if (delta.type === "thinking_delta") {
    reply.write(part, delta.thinking);
    (part.native as Thinking).thinking = part.text;
  } else if (delta.type === "signature_delta") {
    (part.native as Thinking).signature = delta.signature;
  }
}
