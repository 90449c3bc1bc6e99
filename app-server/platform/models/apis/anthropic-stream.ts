// Reads a stream of Anthropic's Messages API into a reply.

import type Anthropic from "@anthropic-ai/sdk";
import type { StopReason } from "../../../../shared/protocol/model";
import type { CallPart, Reply, TextPart } from "../reply";
import { DONE, eventsOf } from "./events";

type Thinking = Anthropic.ThinkingBlockParam;
type Ending = Partial<Pick<Anthropic.Message, "stop_reason" | "stop_details">>;

const STOP_REASONS: Partial<Record<Anthropic.StopReason, StopReason>> = {
  max_tokens: "maxTokens",
  model_context_window_exceeded: "maxTokens",
  // The reply is not whole, and goes on if the model is asked again.
  pause_turn: "maxTokens",
  refusal: "refusal",
};

/** With `hasProgressNotes`, the text of a thinking block just before a tool call is a note to the user. */
export async function readStream(response: Response, reply: Reply, hasProgressNotes: boolean): Promise<void> {
  const message = new Message(reply, hasProgressNotes);
  for await (const event of eventsOf<Anthropic.RawMessageStreamEvent | Anthropic.Message>(response)) {
    if (event === DONE) continue;
    switch (event.type) {
      case "message_start":
        message.count(event.message.usage);
        break;
      case "content_block_start":
        message.startBlock(event.index, event.content_block);
        break;
      case "content_block_delta":
        message.extendBlock(event.index, event.delta);
        break;
      case "message_delta":
        message.count(event.usage);
        if (event.delta.stop_reason) message.end(event.delta);
        break;
      case "message_stop":
        if (!reply.stopReason) message.end({});
        return;
      // The server has ignored `stream`.
      case "message":
        event.content.forEach((block, index) => message.startBlock(index, block));
        message.count(event.usage);
        message.end(event);
    }
  }
}

class Message {
  private readonly parts = new Map<number, TextPart | CallPart | undefined>();
  private readonly usage = {
    input_tokens: 0,
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
    output_tokens: 0,
  };
  /** The calls whose arguments have come in pieces, which replace any that the block began with. */
  private readonly streamed = new Set<CallPart>();
  /** A thinking block whose text is shown once the next block has told whether it is a note. */
  private undecided: TextPart | undefined;

  constructor(
    private readonly reply: Reply,
    private readonly hasProgressNotes: boolean,
  ) {}

  /** Counts are running totals, and `input_tokens` leaves the cached ones out. */
  count(reported: Anthropic.Usage | Anthropic.MessageDeltaUsage | undefined): void {
    const { usage } = this;
    const { tokens } = this.reply;
    // Some gateways end with zeros in place of the counts of input that they began with.
    const hasInput =
      reported?.input_tokens || reported?.cache_read_input_tokens || reported?.cache_creation_input_tokens;
    const keys = hasInput ? (Object.keys(usage) as (keyof typeof usage)[]) : (["output_tokens"] as const);
    for (const key of keys) usage[key] = reported?.[key] ?? usage[key];
    tokens.cacheReadTokens = usage.cache_read_input_tokens;
    tokens.cacheWriteTokens = usage.cache_creation_input_tokens;
    tokens.inputTokens = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
    tokens.outputTokens = usage.output_tokens;
    if (reported?.server_tool_use) tokens.searches = reported.server_tool_use.web_search_requests;
  }

  startBlock(index: number, block: Anthropic.ContentBlock): void {
    this.decide(block.type === "tool_use" ? "text" : "reasoning");
    this.parts.set(index, this.partFor(block));
  }

  extendBlock(index: number, delta: Anthropic.RawContentBlockDelta): void {
    if (delta.type === "citations_delta") return this.cite(delta.citation);
    // Some gateways send text without opening its block.
    if (!this.parts.has(index) && delta.type === "text_delta") this.parts.set(index, this.reply.startText("text"));
    const part = this.parts.get(index);
    if (part?.type === "toolCall") {
      if (delta.type !== "input_json_delta" || !delta.partial_json) return;
      if (!this.streamed.has(part)) part.call.arguments = "";
      this.streamed.add(part);
      this.reply.writeArguments(part, delta.partial_json);
    } else if (part && delta.type === "text_delta") this.reply.write(part, delta.text);
    else if (part?.native && delta.type === "thinking_delta") this.addThinking(part, delta.thinking);
    else if (part?.native && delta.type === "signature_delta") (part.native as Thinking).signature = delta.signature;
  }

  end({ stop_reason, stop_details }: Ending): void {
    this.decide("reasoning");
    this.reply.stopReason = STOP_REASONS[stop_reason ?? "end_turn"] ?? "done";
    this.reply.announcesCall = stop_reason === "tool_use";
    this.reply.stopDetail = stop_details?.explanation ?? undefined;
  }

  private partFor(block: Anthropic.ContentBlock): TextPart | CallPart | undefined {
    const { reply } = this;
    if (block.type === "tool_use") {
      const part = reply.startCall(block.id, block.name);
      part.call.arguments = JSON.stringify(block.input ?? {});
      return part;
    }
    if (block.type === "text") {
      const part = reply.startText("text");
      reply.write(part, block.text);
      for (const citation of block.citations ?? []) this.cite(citation);
      return part;
    }
    if (block.type === "web_search_tool_result") {
      if (Array.isArray(block.content)) for (const result of block.content) reply.addSource("found", result);
      else reply.search.failure = block.content.error_code;
    }
    if (block.type !== "thinking" && block.type !== "redacted_thinking") return undefined;
    const part = reply.startText("reasoning");
    part.native = block.type === "thinking" ? { ...block, thinking: "" } : block;
    if (block.type === "thinking" && this.hasProgressNotes) this.undecided = part;
    if (block.type === "thinking" && block.thinking) this.addThinking(part, block.thinking);
    return part;
  }

  private cite(citation: Anthropic.TextCitation): void {
    if (citation.type === "web_search_result_location") this.reply.addSource("cited", citation);
  }

  private addThinking(part: TextPart, text: string): void {
    (part.native as Thinking).thinking += text;
    if (part === this.undecided) this.reply.noteActivity(text);
    else this.reply.write(part, text);
  }

  private decide(type: TextPart["type"]): void {
    const part = this.undecided;
    if (!part) return;
    this.undecided = undefined;
    const { thinking } = part.native as Thinking;
    if (thinking.trim()) part.type = type;
    this.reply.write(part, thinking);
  }
}
