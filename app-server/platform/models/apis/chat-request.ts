// Writes a request in the format of Chat Completions, which most servers speak, each with rules of its own.

import type OpenAI from "openai";
import type { ToolCall } from "../../../../shared/protocol/model";
import { inputOf } from "../../../../shared/state/wording";
import { shortHash } from "../../hash";
import {
  contentOf,
  messagesToCache,
  nativeFor,
  outputLimitOf,
  type AssistantMessage,
  type Content,
  type Endpoint,
  type ModelRequest,
} from "../request";
import { sends, withoutOmitted, type ModelRules } from "../rules";
import { MAX_SEARCHES } from "../web-search";

export type Body = OpenAI.ChatCompletionCreateParamsStreaming;
type Message = OpenAI.ChatCompletionMessageParam;

interface SentReply {
  role: "assistant";
  content: string | null;
  tool_calls?: (OpenAI.ChatCompletionMessageFunctionToolCall & { extra_content?: unknown })[];
  reasoning?: string;
  reasoning_content?: string;
}

/** Google documents this value for a call that has no signature, because another model made it. */
const NO_THOUGHT_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };
/** It stands between a tool's result and the user's next message, for models that allow no other order. */
const REPLY_AFTER_TOOLS = "I have the results.";
/** Chat Completions has no search tool of its own. */
const OPENROUTER_SEARCH = { type: "openrouter:web_search", parameters: { max_uses: MAX_SEARCHES } };

export function bodyOf(endpoint: Endpoint, request: ModelRequest): Body {
  const { rules } = endpoint;
  const tools = request.tools.map(({ name, description, inputSchema }) => {
    return { type: "function" as const, function: { name, description, parameters: inputSchema } };
  });
  const effort = (tools.length > 0 && rules.effortWithTools) || request.effort;
  const messages = messagesOf(endpoint, request);
  if (rules.needsCacheMarkers && sends(rules, "cache_control")) markForCache(rules, messages);
  return withoutOmitted<Body>(rules, {
    model: endpoint.model,
    stream: true,
    stream_options: { include_usage: true },
    [rules.limitField ?? "max_tokens"]: outputLimitOf(endpoint, request.effort),
    ...(effort !== "default" && { reasoning_effort: effort }),
    ...(tools.length > 0 && { tools }),
    ...(request.searchesWeb && { tools: [OPENROUTER_SEARCH as unknown as OpenAI.ChatCompletionTool] }),
    messages,
  });
}

function messagesOf(endpoint: Endpoint, request: ModelRequest): Message[] {
  const { rules } = endpoint;
  const sent: Message[] = [];
  const sentIds = new Map<string, string>();
  // All that the user's side says between two replies is one message, as the chat templates of many local models
  // refuse two in a row. A tool's images go there too, as a result can hold only text.
  let userContent: Content[] = [];

  function flush(): void {
    if (!userContent.length) return;
    if (rules.needsReplyAfterTools && sent.at(-1)?.role === "tool")
      sent.push({ role: "assistant", content: REPLY_AFTER_TOOLS });
    const text = userContent.map((content) => content.text).join("\n\n");
    const images = userContent.flatMap(({ images }) =>
      images.map(({ url }) => ({ type: "image_url" as const, image_url: { url } })),
    );
    sent.push({ role: "user", content: images.length ? [...images, { type: "text", text }] : text });
    userContent = [];
  }

  function idFor(call: ToolCall): string {
    const id = callIdOf(rules, call, sentIds.size);
    sentIds.set(call.callId, id);
    return id;
  }

  if (rules.lacksSystemRole) userContent.push({ text: request.system, images: [] });
  else sent.push({ role: "system", content: request.system });
  for (const message of request.messages) {
    if (message.role === "assistant") {
      flush();
      sent.push(replyOf(endpoint, message, idFor));
    } else if (message.role === "tool") {
      const { text, images } = contentOf(message, request);
      const id = sentIds.get(message.callId) ?? message.callId;
      sent.push({ role: "tool", tool_call_id: id, content: text });
      if (images.length) userContent.push({ text: `(From the tool call ${id}.)`, images });
    } else userContent.push(contentOf(message, request));
  }
  flush();
  return sent;
}

function callIdOf({ callIds }: ModelRules, { callId, name }: ToolCall, number: number): string {
  if (callIds === "numbered") return `functions.${name}:${number}`;
  return callIds === "nineCharacters" && !/^[a-z0-9]{9}$/i.test(callId) ? shortHash(callId, 9) : callId;
}

function replyOf(endpoint: Endpoint, message: AssistantMessage, idFor: (call: ToolCall) => string): SentReply {
  const { rules } = endpoint;
  const sent: SentReply = { role: "assistant", content: rules.rejectsNullContent ? "" : null };
  for (const part of message.parts) {
    const native = nativeFor(endpoint, message, part) as object | undefined;
    if (part.type === "toolCall") {
      // Servers parse the arguments in the history, and one call that was cut off would fail every later request.
      const call = { name: part.call.name, arguments: JSON.stringify(inputOf(part.call)) };
      const needsSignature = rules.needsThoughtSignature && !sent.tool_calls;
      const extra = withoutOmitted(rules, {
        ...(needsSignature && { extra_content: NO_THOUGHT_SIGNATURE }),
        ...native,
      });
      (sent.tool_calls ??= []).push({ ...extra, id: idFor(part.call), type: "function", function: call });
    } else if (part.type === "text") {
      // Claude behind a gateway rejects text that is only white space.
      if (sent.content || part.text.trim()) sent.content = (sent.content ?? "") + part.text;
    } else if (native && Object.keys(native).length) Object.assign(sent, native);
    else if (message.model !== endpoint.ref) continue;
    else if (rules.takesReasoningText) sent.reasoning = part.text;
    else if (rules.takesThinkTags) sent.content = `<think>${part.text}</think>\n\n${sent.content ?? ""}`;
  }
  // Some servers take an empty string for a missing field.
  if (rules.needsReasoningContent) sent.reasoning_content ||= " ";
  return withoutOmitted(rules, sent);
}

/** The marker on the first message caches what sessions share. */
function markForCache({ marksToolResults }: ModelRules, messages: Message[]): void {
  const cache_control = { type: "ephemeral" };
  for (const message of new Set([messages[0], ...messagesToCache(messages)])) {
    if (!message?.content) continue;
    // Gateways other than OpenRouter read a result's marker from the message itself.
    if (message.role === "tool" && !marksToolResults) {
      Object.assign(message, { cache_control });
      continue;
    }
    const parts = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    Object.assign(message, { content: [...parts.slice(0, -1), { ...parts.at(-1), cache_control }] });
  }
}
