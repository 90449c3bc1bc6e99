import { tokensOfMessages } from "../../platform/models/size";
import type { Entry } from "../agent/conversation";

/** Where the messages that are kept begin. Never at a result, which would lose its call, and never at the very start. */
export function cutOf(messages: Entry[], maxTokens: number): number {
  const first = messages.findIndex(({ origin }) => origin !== "note");
  let cut = messages.length;
  let tokens = 0;
  for (let index = messages.length - 1; index > first; index--) {
    const entry = messages[index] as Entry;
    if (entry.origin === "note") continue;
    if ((tokens += tokensOfMessages([entry])) > maxTokens) break;
    if (entry.seq && (entry.role === "assistant" || isSaid(entry))) cut = index;
  }
  return cut;
}

/** With less than this to summarise, a summary would free nothing. */
export const MIN_FREED_TOKENS = 500;

/** Where the user's messages begin that no model has answered. */
export function unansweredFrom(messages: Entry[]): number {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const index = messages.findIndex((entry, at) => at > lastReply && isSaid(entry) && entry.seq > 0);
  return index < 0 ? messages.length : index;
}

/** Notes are given again, and what an earlier compaction left is as short as it gets. */
export function tokensToFree(messages: Entry[]): number {
  return tokensOfMessages(
    messages.slice(0, unansweredFrom(messages)).filter(({ origin, seq }) => origin !== "note" && seq > 0),
  );
}

function isSaid({ origin }: Entry): boolean {
  return origin === "user" || origin === "mail";
}
