// Reads a stream of OpenAI's Responses API into a reply.

import type { Responses } from "openai/resources/responses/responses";
import type { Reply, TextPart } from "../reply";

export async function readStream(events: AsyncIterable<Responses.ResponseStreamEvent>, reply: Reply): Promise<void> {
  const texts = new Map<number, TextPart>();
  function textAt(index: number, type: TextPart["type"]): TextPart {
    const part = texts.get(index) ?? reply.startText(type);
    texts.set(index, part);
    return part;
  }

  for await (const event of events) {
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        reply.write(textAt(event.output_index, "text"), event.delta);
        break;
      case "response.reasoning_summary_part.added":
        if (event.summary_index) reply.write(textAt(event.output_index, "reasoning"), "\n\n");
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        reply.write(textAt(event.output_index, "reasoning"), event.delta);
        break;
      case "response.function_call_arguments.delta":
        reply.noteActivity(event.delta);
        break;
      case "response.output_item.done": {
        const { item, output_index } = event;
        if (item.type === "message") textAt(output_index, "text").native = item;
        // Nothing is stored at the provider, so reasoning can only go back in its encrypted form.
        if (item.type === "reasoning" && item.encrypted_content) textAt(output_index, "reasoning").native = item;
        if (item.type === "function_call") {
          const part = reply.startCall(item.call_id, item.name);
          part.call.arguments = item.arguments;
          part.native = { id: item.id };
        }
        break;
      }
      case "response.completed":
      case "response.incomplete":
        finish(reply, event.response);
        break;
      // The SDK yields these two rather than throw them.
      case "response.failed":
        throw Object.assign(new Error(event.response.error?.message ?? "The response failed."), event.response.error);
      case "error":
        throw Object.assign(new Error(event.message), { code: event.code });
    }
  }
}

function finish(reply: Reply, { usage, incomplete_details }: Responses.Response): void {
  const details = usage?.input_tokens_details;
  reply.tokens.inputTokens = usage?.input_tokens ?? 0;
  reply.tokens.cacheReadTokens = details?.cached_tokens ?? 0;
  reply.tokens.cacheWriteTokens = details?.cache_write_tokens ?? 0;
  reply.tokens.outputTokens = usage?.output_tokens ?? 0;
  const reason = incomplete_details?.reason;
  if (reason === "content_filter") reply.stopReason = "refusal";
  else reply.stopReason = reason ? "maxTokens" : "done";
}
