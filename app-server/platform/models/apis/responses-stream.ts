// Reads a stream of OpenAI's Responses API into a reply. OpenAI sends each text and each call several times over, in
// pieces and whole, and compatible servers may send any one of those alone.

import type { Responses } from "openai/resources/responses/responses";
import type { CallPart, Reply, TextPart } from "../reply";
import { DONE, eventsOf } from "./events";

type Item = Responses.ResponseOutputItem;
type CallItem = Extract<Item, { type: "function_call" | "custom_tool_call" }>;
/** Some servers number their items, and some only name them. */
type Place = { output_index?: number; item_id?: string; item?: { id?: string } };

export async function readStream(response: Response, reply: Reply): Promise<void> {
  const output = new Output(reply);
  for await (const event of eventsOf<Responses.ResponseStreamEvent | Responses.Response>(response)) {
    if (event === DONE) {
      reply.stopReason ??= "done";
      return;
    }
    if ("output" in event) return output.finish(event);
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        reply.write(output.textAt(event, "text"), event.delta);
        output.isDeclined ||= event.type === "response.refusal.delta";
        break;
      case "response.output_text.done":
        output.complete(output.textAt(event, "text"), event.text);
        break;
      case "response.reasoning_summary_part.added":
        if (event.summary_index) reply.write(output.textAt(event, "reasoning"), "\n\n");
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        reply.write(output.textAt(event, "reasoning"), event.delta);
        break;
      case "response.output_item.added":
        if (isCall(event.item)) output.addCall(event, event.item);
        break;
      case "response.custom_tool_call_input.delta":
      case "response.function_call_arguments.delta": {
        const part = output.callAt(event);
        // The item that opened the call may have held a placeholder, or a copy of what now comes in pieces.
        if (!output.streamed.has(part)) part.call.arguments = "";
        output.streamed.add(part);
        reply.writeArguments(part, event.delta);
        break;
      }
      case "response.function_call_arguments.done":
        setArguments(output.callAt(event), event.arguments);
        break;
      case "response.custom_tool_call_input.done":
        setArguments(output.callAt(event), event.input);
        break;
      case "response.output_item.done":
        output.addItem(event, event.item);
        break;
      case "response.completed":
        return output.finish(event.response);
      case "response.incomplete":
        return output.finish({ ...event.response, status: "incomplete" });
      case "response.failed":
        return output.finish({ ...event.response, status: "failed" });
      case "error":
        throw Object.assign(new Error(event.message), { code: event.code, param: event.param });
    }
  }
}

/** The parts of a reply, by their place in the response's output. */
class Output {
  isDeclined = false;
  /** The calls whose arguments have come in pieces. */
  readonly streamed = new Set<CallPart>();
  private readonly texts = new Map<string, TextPart>();
  private readonly calls = new Map<string, CallPart>();

  constructor(private readonly reply: Reply) {}

  textAt(place: Place, type: TextPart["type"]): TextPart {
    const key = `${type} ${keyOf(place)}`;
    const part = this.texts.get(key) ?? this.reply.startText(type);
    this.texts.set(key, part);
    return part;
  }

  callAt(place: Place): CallPart {
    const part = this.calls.get(keyOf(place)) ?? this.reply.startCall("", "");
    this.calls.set(keyOf(place), part);
    return part;
  }

  /** Writes a whole text, unless it has come in pieces. */
  complete(part: TextPart, text: string): void {
    if (!this.reply.hasReceived(part)) this.reply.write(part, text);
  }

  addCall(place: Place, item: CallItem): void {
    const known = this.reply.parts.find(
      (part): part is CallPart =>
        part.type === "toolCall" && Boolean(item.call_id) && part.call.callId === item.call_id,
    );
    // Some servers give every call the same place.
    if (!known && item.call_id && this.calls.get(keyOf(place))?.call.callId) this.calls.delete(keyOf(place));
    const part = known ?? this.callAt(place);
    part.call.callId ||= item.call_id ?? "";
    part.call.name ||= item.name ?? "";
    // A custom tool's bare text becomes `{input}` when the reply is repaired.
    part.native = item.type === "function_call" ? { id: item.id } : { id: item.id, type: item.type };
    setArguments(part, item.type === "function_call" ? item.arguments : (item.input ?? ""));
  }

  addItem(place: Place, item: Item): void {
    if (isCall(item)) this.addCall(place, item);
    if (item.type === "message") {
      const part = this.textAt(place, "text");
      const content = (item.content as typeof item.content | undefined) ?? [];
      this.complete(part, content.map((one) => (one.type === "refusal" ? one.refusal : one.text)).join(""));
      this.isDeclined ||= content.some(({ type }) => type === "refusal");
      if (content.length) part.native = item;
      for (const note of content.flatMap((one) => (one.type === "output_text" && one.annotations) || []))
        if (note.type === "url_citation") this.reply.addSource("cited", note);
    }
    if (item.type === "web_search_call") this.addSearch(item);
    // Nothing is stored at the provider, so reasoning can only go back in its encrypted form.
    if (item.type === "reasoning" && item.encrypted_content) this.textAt(place, "reasoning").native = item;
  }

  finish({ status, error, usage, incomplete_details, output }: Partial<Responses.Response>): void {
    const { reply } = this;
    reply.tokens.inputTokens = usage?.input_tokens ?? 0;
    reply.tokens.cacheReadTokens = usage?.input_tokens_details?.cached_tokens ?? 0;
    reply.tokens.cacheWriteTokens = usage?.input_tokens_details?.cache_write_tokens ?? 0;
    reply.tokens.outputTokens = usage?.output_tokens ?? 0;
    if (status === "failed" || status === "cancelled")
      throw Object.assign(new Error(error?.message ?? `the response ended as ${status}`), error);

    // Some gateways give the items new ids here, so only a kind of item of which none has come is added.
    const received = new Set(reply.parts.map(({ type }) => type));
    for (const [index, item] of (output ?? []).entries()) {
      const isKnownCall =
        isCall(item) && reply.parts.some((part) => part.type === "toolCall" && part.call.callId === item.call_id);
      const isNew = isCall(item)
        ? !received.has("toolCall")
        : item.type === "message"
          ? !received.has("text")
          : !received.size;
      if (isKnownCall || isNew) this.addItem({ output_index: index }, item);
    }
    if (this.isDeclined || incomplete_details?.reason === "content_filter") reply.stopReason = "refusal";
    else reply.stopReason = status === "incomplete" || incomplete_details?.reason ? "maxTokens" : "done";
  }

  /** Opening a page that a search has found is not charged. */
  private addSearch({ status, action }: Partial<Responses.ResponseFunctionWebSearch>): void {
    const { reply } = this;
    if (status === "failed") reply.search.failure = "it gave no reason";
    else if (action?.type === "open_page") reply.addSource("found", action);
    else if (action?.type !== "find_in_page") {
      reply.tokens.searches = (reply.tokens.searches ?? 0) + 1;
      for (const source of action?.sources ?? []) reply.addSource("found", source);
    }
  }
}

function isCall(item: Item): item is CallItem {
  return item.type === "function_call" || item.type === "custom_tool_call";
}

function keyOf({ output_index, item_id, item }: Place): string {
  return String(output_index ?? item_id ?? item?.id);
}

/** Whole arguments replace the pieces, unless they are empty. */
function setArguments({ call }: CallPart, given: unknown): void {
  const text = typeof given === "string" ? given : JSON.stringify(given ?? {});
  if (text.trim() && (text !== "{}" || !call.arguments)) call.arguments = text;
}
