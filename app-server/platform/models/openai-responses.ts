import type { Responses } from "openai/resources/responses/responses";
import { openAiClient } from "./openai-client";
import type { Reply, TextPart } from "./reply";
import { contentOf, nativeFor, type Adapter, type Endpoint, type ModelMessage, type ModelRequest } from "./request";

type Item = Responses.ResponseInputItem;

/** Other models refuse a request that mentions reasoning. */
const REASONING_MODEL = /^(gpt-[5-9](?!.*-chat)|o\d|codex)/;

export const streamResponses: Adapter = async (endpoint, request, reply, signal) => {
  await read(await openAiClient(endpoint).responses.create(bodyOf(endpoint, request), { signal }), reply);
};

function bodyOf(endpoint: Endpoint, request: ModelRequest): Responses.ResponseCreateParamsStreaming {
  const { effort } = request;
  const tools = request.tools.map(({ name, description, inputSchema }) => {
    return { type: "function" as const, name, description, parameters: inputSchema, strict: false };
  });
  return {
    model: endpoint.model,
    stream: true,
    store: false, // The log is the only history.
    prompt_cache_key: request.cacheKey,
    max_output_tokens: endpoint.maxOutputTokens,
    instructions: request.system,
    ...(tools.length > 0 && { tools }),
    input: request.messages.flatMap((message) => itemsOf(endpoint, request, message)),
    ...((effort !== "default" || REASONING_MODEL.test(endpoint.model)) && {
      reasoning: { summary: "auto", ...(effort !== "default" && { effort }) },
      include: ["reasoning.encrypted_content"],
    }),
  };
}

function itemsOf(endpoint: Endpoint, request: ModelRequest, message: ModelMessage): Item[] {
  if (message.role !== "assistant") {
    const { text, images } = contentOf(message, request);
    const pictures = images.map(({ url }) => ({
      type: "input_image" as const,
      image_url: url,
      detail: "auto" as const,
    }));
    const content = images.length ? [...pictures, { type: "input_text" as const, text }] : text;
    if (message.role === "user") return [{ role: "user", content }];
    return [{ type: "function_call_output", call_id: message.callId, output: content }];
  }
  return message.parts.flatMap((part): Item[] => {
    const native = nativeFor(endpoint, message, part) as Item | undefined;
    if (part.type === "toolCall") {
      const { callId: call_id, name, arguments: text } = part.call;
      return [{ ...(native as object), type: "function_call", call_id, name, arguments: text }];
    }
    if (native) return [native];
    return part.type === "text" && part.text.trim() ? [{ role: "assistant", content: part.text }] : [];
  });
}

async function read(events: AsyncIterable<Responses.ResponseStreamEvent>, reply: Reply): Promise<void> {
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
