// Reads a stream of Anthropic's Messages API into a reply.

import type Anthropic from "@anthropic-ai/sdk";
import type { StopReason } from "../../../../shared/protocol/model";
import type { CallPart, Reply, TextPart } from "../reply";

export type Events = AsyncIterable<Anthropic.RawMessageStreamEvent>;
type Thinking = Anthropic.ThinkingBlockParam;

const STOP_REASONS: Partial<Record<Anthropic.StopReason, StopReason>> = {
  max_tokens: "maxTokens",
  model_context_window_exceeded: "maxTokens",
  refusal: "refusal",
};

/** With `hasProgressNotes`, the text of a thinking block just before a tool call is a note to the user. */
export async function readStream(events: Events, reply: Reply, hasProgressNotes: boolean): Promise<void> {
  const parts = new Map<number, TextPart | CallPart | undefined>();
  const usage = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 0 };
  let stopReason: StopReason = "done";
  /** A thinking block whose text is shown once the next event has told whether it is a note. */
  let undecided: TextPart | undefined;

  function decide(type: TextPart["type"]): void {
    if (!undecided) return;
    const { thinking } = undecided.native as Thinking;
    if (thinking.trim()) undecided.type = type;
    reply.write(undecided, thinking);
    undecided = undefined;
  }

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
      case "content_block_start": {
        decide(event.content_block.type === "tool_use" ? "text" : "reasoning");
        const isUndecided = hasProgressNotes && event.content_block.type === "thinking";
        const part = startPart(reply, event.content_block, isUndecided);
        if (isUndecided) undecided = part as TextPart;
        parts.set(event.index, part);
        break;
      }
      case "content_block_delta": {
        const part = parts.get(event.index);
        if (part) extendPart(reply, part, event.delta, part === undecided);
        break;
      }
      case "message_delta":
        decide("reasoning");
        count(event.usage);
        stopReason = STOP_REASONS[event.delta.stop_reason ?? "end_turn"] ?? "done";
        break;
      case "message_stop":
        reply.stopReason = stopReason;
    }
  }
}

function startPart(reply: Reply, block: Anthropic.ContentBlock, isHeld: boolean): TextPart | CallPart | undefined {
  if (block.type === "tool_use") return reply.startCall(block.id, block.name);
  if (block.type !== "text" && block.type !== "thinking" && block.type !== "redacted_thinking") return undefined;
  const part = reply.startText(block.type === "text" ? "text" : "reasoning");
  if (block.type !== "text")
    part.native = block.type === "thinking" ? { ...block, thinking: block.thinking || "" } : block;
  if (block.type !== "redacted_thinking" && !isHeld)
    reply.write(part, block.type === "text" ? block.text : block.thinking);
  return part;
}

function extendPart(
  reply: Reply,
  part: TextPart | CallPart,
  delta: Anthropic.RawContentBlockDelta,
  isHeld: boolean,
): void {
  if (part.type === "toolCall") {
    if (delta.type === "input_json_delta") reply.writeArguments(part, delta.partial_json);
  } else if (delta.type === "text_delta") {
    reply.write(part, delta.text);
  } else if (delta.type === "thinking_delta") {
    (part.native as Thinking).thinking += delta.thinking;
    if (isHeld) reply.noteActivity(delta.thinking);
    else reply.write(part, delta.thinking);
  } else if (delta.type === "signature_delta") {
    (part.native as Thinking).signature = delta.signature;
  }
}
