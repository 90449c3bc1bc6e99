// Chooses where a compaction divides the conversation into the part to summarise and the part to keep.

import { tokensOfMessages } from "../../platform/models/size";
import type { ConversationEntry } from "../agent/conversation";

/**
 * The index of the first message to keep. It is never a tool result, which would lose its call, and never the very
 * first message.
 */
export function firstKeptIndex(messages: ConversationEntry[], maxTokens: number): number {
  const first = messages.findIndex(({ origin }) => origin !== "note");
  let cut = messages.length;
  let tokens = 0;
  for (let index = messages.length - 1; index > first; index--) {
    const entry = messages[index] as ConversationEntry;
    if (entry.origin === "note") continue;
    tokens += tokensOfMessages([entry]);
    if (tokens > maxTokens) break;
    if (entry.seq && (entry.role === "assistant" || isIncomingMessage(entry))) cut = index;
  }
  return cut;
}

/** With less than this to summarise, a summary would free nothing. */
export const MIN_FREED_TOKENS = 500;

/** The index of the first of the user's messages that no model has answered. */
export function unansweredFrom(messages: ConversationEntry[]): number {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const index = messages.findIndex((entry, at) => at > lastReply && isIncomingMessage(entry) && entry.seq > 0);
  return index < 0 ? messages.length : index;
}

/**
 * The tokens that a compaction could free. Notes are added again, and an earlier summary cannot shrink, so neither
 * counts.
 */
export function tokensToFree(messages: ConversationEntry[]): number {
  return tokensOfMessages(
    messages.slice(0, unansweredFrom(messages)).filter(({ origin, seq }) => origin !== "note" && seq > 0),
  );
}

function isIncomingMessage({ origin }: ConversationEntry): boolean {
  return origin === "user" || origin === "other";
}
