// Writes a request in the format of OpenAI's Responses API.

import type { Responses } from "openai/resources/responses/responses";
import type { ReplyPart, ToolCall } from "../../../../shared/protocol/model";
import { inputOf } from "../../../../shared/state/wording";
import { parseJson } from "../repair/json";
import {
  contentOf,
  nativeFor,
  outputLimitOf,
  type AssistantMessage,
  type Endpoint,
  type ModelMessage,
  type ModelRequest,
} from "../request";
import { withoutOmitted } from "../rules";
import { MAX_SEARCHES } from "../web-search";

export type Body = Responses.ResponseCreateParamsStreaming;
type Item = Responses.ResponseInputItem;
type Phase = Responses.EasyInputMessage["phase"];

export function bodyOf(endpoint: Endpoint, request: ModelRequest): Body {
  const { rules } = endpoint;
  const { effort } = request;
  const customTools = request.tools.flatMap(({ name, isFreeForm }) =>
    isFreeForm && rules.takesCustomTools ? name : [],
  );
  const tools = request.tools.map(({ name, description, inputSchema }): Responses.Tool =>
    customTools.includes(name)
      ? { type: "custom", name, description }
      : withoutOmitted(rules, { type: "function" as const, name, description, parameters: inputSchema, strict: false }),
  );
  const items = request.messages.flatMap((message) =>
    message.role === "assistant" ? itemsOfReply(endpoint, message, customTools) : itemOf(request, message),
  );
  return withoutOmitted<Body>(rules, {
    model: endpoint.model,
    stream: true,
    store: false, // The log is the only history.
    prompt_cache_key: request.cacheKey,
    max_output_tokens: outputLimitOf(endpoint, effort),
    instructions: request.system,
    ...(tools.length > 0 && { tools }),
    input: withCustomOutputs(items),
    ...((effort !== "default" || rules.reasons) && {
      reasoning: withoutOmitted(rules, { summary: "auto" as const, ...(effort !== "default" && { effort }) }),
      include: ["reasoning.encrypted_content"],
    }),
    ...(request.searchesWeb && {
      tools: [{ type: "web_search" as const }],
      max_tool_calls: MAX_SEARCHES,
      include: ["web_search_call.action.sources" as const],
    }),
  });
}

function itemOf(request: ModelRequest, message: Exclude<ModelMessage, AssistantMessage>): Item {
  const { text, images } = contentOf(message, request);
  const pictures = images.map(({ url }) => ({
    type: "input_image" as const,
    image_url: url,
    detail: "auto" as const,
  }));
  const content = images.length ? [...pictures, { type: "input_text" as const, text }] : text;
  if (message.role === "user") return { role: "user", content };
  return { type: "function_call_output", call_id: message.callId, output: content };
}

/** A result must be of the same kind as its call. */
function withCustomOutputs(items: Item[]): Item[] {
  const customCalls = new Set(items.flatMap((item) => (item.type === "custom_tool_call" ? item.call_id : [])));
  return items.map((item) =>
    item.type === "function_call_output" && customCalls.has(item.call_id)
      ? ({ ...item, type: "custom_tool_call_output" } as Item)
      : item,
  );
}

function itemsOfReply(endpoint: Endpoint, message: AssistantMessage, customTools: string[]): Item[] {
  const { rules } = endpoint;
  // An item's id ties it to the reasoning before it, and is refused if that reasoning does not go back too.
  const keepsIds = message.parts.some((part) => part.type === "reasoning" && nativeFor(endpoint, message, part));
  return message.parts.flatMap((part): Item[] => {
    const native = keepsIds ? (nativeFor(endpoint, message, part) as Item | undefined) : undefined;
    if (part.type === "toolCall") return [itemOfCall(part.call, native, customTools.includes(part.call.name))];
    if (native) return [withoutOmitted(rules, native)];
    if (part.type !== "text" || !part.text.trim()) return [];
    const phase = phaseOf(endpoint, message, part);
    // llama.cpp rejects a reply that does not name its type.
    return [withoutOmitted<Item>(rules, { type: "message", role: "assistant", content: part.text, phase })];
  });
}

/** An id says which kind of call it belongs to, so a call with an id goes back as the kind that it came as. */
function itemOfCall(call: ToolCall, native: Item | undefined, isCustomTool: boolean): Item {
  const { callId: call_id, name, arguments: given } = call;
  const cameAsCustom = native?.type === "custom_tool_call";
  const { input } = inputOf(call);
  if (isCustomTool && (cameAsCustom || !native) && typeof input === "string")
    return { ...(native as object), type: "custom_tool_call", call_id, name, input };
  // Compatible servers parse the arguments, and one call that was cut off would fail every later request.
  const text = parseJson(given) ? given : "{}";
  return { ...(cameAsCustom ? {} : (native as object)), type: "function_call", call_id, name, arguments: text };
}

/** Unlike reasoning, the phase of one model's text means the same to another. */
function phaseOf({ ref, rules }: Endpoint, { model, parts }: AssistantMessage, { native }: ReplyPart): Phase {
  const given = (native as { phase?: Phase } | undefined)?.phase ?? undefined;
  if (!rules.takesPhase) return model === ref ? given : undefined;
  return given ?? (parts.some(({ type }) => type === "toolCall") ? "commentary" : undefined);
}
