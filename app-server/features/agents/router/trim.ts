// The Router's conversation lasts for months, so it is trimmed to keep each request small and quick.

import { oneLine } from "../../../../shared/util/truncate";
import type { ConversationEntry } from "../../../core/agent/conversation";
import type { Step } from "../../../core/agent/step";
import { tokensOfMessages } from "../../../platform/models/size";

const TRIM_ABOVE = { exchanges: 8, tokens: 8000 };
const KEPT = { exchanges: 4, tokens: 4000 };
const RECALLED_MESSAGES = 12;

/**
 * Drops the older exchanges at the start of a turn. It needs no summary from a model, because the workers hold the
 * results of those exchanges.
 */
export async function trimConversation({ services, runner, state, turn, conversation }: Step): Promise<boolean> {
  const { messages, requests } = conversation;
  const starts = messages.filter(({ origin, seq }) => seq && (origin === "user" || origin === "other"));
  const isFull = starts.length > TRIM_ABOVE.exchanges || tokensOfMessages(messages) > TRIM_ABOVE.tokens;
  if (turn.replies || !requests[0] || !conversation.hasGrownSinceCompaction || !isFull) return false;

  const fits = (start: ConversationEntry): boolean =>
    tokensOfMessages(messages.filter(({ seq, origin }) => seq >= start.seq && origin !== "note")) <= KEPT.tokens;
  const keptFromSeq = Math.min(starts.slice(-KEPT.exchanges).find(fits)?.seq ?? Infinity, requests[0].seq);
  const delivered = await services.store.latestOfType(
    state.sessionId,
    "message.delivered",
    RECALLED_MESSAGES + KEPT.exchanges,
  );
  const earlier = delivered
    .filter(({ seq, message }) => seq < keptFromSeq && message.source === "user" && !message.command)
    .slice(0, RECALLED_MESSAGES)
    .map(({ at, message }) => `- ${new Date(at).toDateString()}: ${oneLine(message.text, 100)}`);
  const summary = ["Older messages are left out. Recall finds the work that they led to.", ...earlier.reverse()].join(
    "\n",
  );

  const cut = { summary, keptFromSeq, continuity: { request: "", images: [], changedFiles: [], openTodos: [] } };
  const sizes = {
    tokensBefore: conversation.tokens(),
    tokensAfter: conversation.estimate(conversation.compacted(cut)),
  };
  await runner.append(() => [{ type: "context.compacted", trigger: "auto", ...cut, ...sizes }]);
  return true;
}
