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
    if (entry.seq && (entry.role === "assistant" || entry.origin === "user")) cut = index;
  }
  return cut;
}
