// How large a request is, as far as can be told without the provider's tokenizer.

import type { ReplyPart } from "../../../shared/protocol/model";
import type { ModelMessage, ModelRequest } from "./request";

/**
 * The estimate counts bytes, because counting characters would underestimate Chinese, at about a token for each
 * character.
 */
export const BYTES_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 1600;

const known = new WeakMap<object, number>();

export function tokensOfText(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function tokensOfParts(parts: ReplyPart[]): number {
  return tokensOfText(
    parts.map((part) => (part.type === "toolCall" ? part.call.name + part.call.arguments : part.text)).join(""),
  );
}

export function tokensOfMessages(messages: readonly ModelMessage[]): number {
  return messages.reduce((sum, message) => sum + once(message, () => tokensOfMessage(message)), 0);
}

export function tokensOfRequest({
  system,
  tools,
  messages,
}: Pick<ModelRequest, "system" | "tools" | "messages">): number {
  return once(tools, () => tokensOfText(system + JSON.stringify(tools))) + tokensOfMessages(messages);
}

/** The share of the estimate that is reasoning and images. */
export function tokensOfOptionalParts(messages: readonly ModelMessage[]): number {
  const tokensOf = (message: ModelMessage): number =>
    message.role === "assistant"
      ? once(message.parts, () => tokensOfParts(message.parts.filter(({ type }) => type === "reasoning")))
      : IMAGE_TOKENS * (message.images?.length ?? 0);
  return messages.reduce((sum, message) => sum + tokensOf(message), 0);
}

function tokensOfMessage(message: ModelMessage): number {
  if (message.role === "assistant") return tokensOfParts(message.parts);
  return tokensOfText(message.text) + IMAGE_TOKENS * (message.images?.length ?? 0);
}

function once(key: object, measure: () => number): number {
  const tokens = known.get(key) ?? measure();
  known.set(key, tokens);
  return tokens;
}
