// Writes a request in the format of Anthropic's Messages API.

import type Anthropic from "@anthropic-ai/sdk";
import type { Effort } from "../../../../shared/protocol/model";
import { inputOf } from "../../../../shared/state/wording";
import {
  contentOf,
  longestReplyOf,
  messagesToCache,
  nativeFor,
  type Endpoint,
  type ModelMessage,
  type ModelRequest,
} from "../request";
import { sends, withoutOmitted, type ModelRules } from "../rules";
import { MAX_SEARCHES } from "../web-search";

export type Body = Omit<Anthropic.MessageCreateParamsStreaming, "thinking"> & {
  thinking?: Anthropic.Beta.BetaThinkingConfigParam;
};
type Block = Anthropic.ContentBlockParam;
type Turn = { role: "user" | "assistant"; content: Block[] };

const MIN_THINKING_TOKENS = 1024;
/** The share of the output limit that a model with a thinking budget may think for. */
const THINKING_SHARE: Record<Effort, number> = { default: 0, low: 0.1, medium: 0.25, high: 0.5, xhigh: 0.65, max: 0.8 };

export function bodyOf(endpoint: Endpoint, request: ModelRequest): Body {
  const { rules } = endpoint;
  const max_tokens = longestReplyOf(endpoint, request.effort);
  const tools = request.tools.map(({ name, description, inputSchema, hasLargeInput }) =>
    withoutOmitted(rules, {
      name,
      description,
      input_schema: inputSchema as Anthropic.Tool.InputSchema,
      // Without this the API sends nothing until an argument is complete, which for a long file takes minutes.
      ...(hasLargeInput && { eager_input_streaming: true }),
    }),
  );
  const messages = messagesOf(endpoint, request);
  // The marker on the instructions caches what sessions share.
  const marker = withoutOmitted(rules, { cache_control: { type: "ephemeral" as const } });
  for (const { content } of messagesToCache(messages)) Object.assign(content.at(-1) ?? {}, marker);
  return {
    model: endpoint.model,
    max_tokens,
    stream: true,
    ...(request.system && { system: [{ type: "text", text: request.system, ...marker }] }),
    ...(tools.length > 0 && { tools }),
    // Later versions of this tool run code to filter the results, which not every model can.
    ...(request.searchesWeb && {
      tools: [{ type: "web_search_20250305", name: "web_search", max_uses: MAX_SEARCHES }],
    }),
    messages,
    ...(sends(rules, "thinking") && thinkingOf(rules, request, max_tokens, messages)),
  };
}

export function showsProgressNotes({ thinking }: Body): boolean {
  return thinking?.type === "adaptive" && thinking.display === "updates";
}

function thinkingOf(
  rules: ModelRules,
  { effort, tools }: ModelRequest,
  maxTokens: number,
  messages: Turn[],
): Pick<Body, "thinking" | "output_config"> {
  if (rules.adaptiveThinking) {
    // Among summaries of reasoning, nothing tells a progress note apart. With "updates", only notes have text.
    const display = rules.progressNotes && tools.length ? "updates" : "summarized";
    return {
      thinking: withoutOmitted(rules, { type: "adaptive", display } as const),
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
    if (part.type === "toolCall") {
      return [{ type: "tool_use", id: part.call.callId, name: part.call.name, input: inputOf(part.call) }];
    }
    // A progress note is text to the user, and a signed thinking block to the model that wrote it.
    const native = nativeFor(endpoint, message, part) as Block | undefined;
    if (native?.type === "thinking" || native?.type === "redacted_thinking") return [native];
    return part.type === "text" && part.text.trim() ? [{ type: "text", text: part.text }] : [];
  });
}
