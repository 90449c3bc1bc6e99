// Turns triggers into a message. Recent, small triggers are quoted in full, and the rest are given as ids for Recall.

import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { narrowestMode } from "../../../../shared/state/rights";
import { count } from "../../../../shared/state/wording";
import { oneLine } from "../../../../shared/util/truncate";
import type { Batch } from "../../../core/sessions/batch";
import { postMessage } from "../../../core/sessions/post";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { deliveryOf, formatTime } from "../../agents/router";

const INLINE = { triggers: 5, characters: 2000, ageMs: 86_400_000 };
const NAMED_TRIGGERS = 20;

/**
 * `burst` holds triggers of one thread, oldest first. If the session has an unread message of that thread, it is merged
 * into the new one.
 */
export async function messageOfBurst(batch: Batch, state: SessionState, burst: StoredTrigger[]): Promise<Draft[]> {
  const last = burst.at(-1);
  if (!last) return [];
  const { threadId, project, source } = last;
  const unread = state.inbox.find((message) => message.source === "trigger" && message.from?.id === threadId);
  const earlier = unread
    ? (await batch.store.triggers.find({ project, threadId, fates: ["delivered", "routed"] }, NAMED_TRIGGERS))
        .filter(({ sessionIds }) => sessionIds.includes(state.sessionId))
        .slice(0, unread.triggers)
        .reverse()
    : [];
  const triggers = burst.length + (unread?.triggers ?? 0);
  const [limit, ...others] = [unread, ...burst].flatMap((one) => one?.modeLimit ?? []);
  const modeLimit = limit && narrowestMode(limit, ...others);
  const text = textOf([...earlier, ...burst].slice(-NAMED_TRIGGERS), triggers);
  const from = { id: threadId, name: source };
  return [
    ...(unread ? [{ type: "message.withdrawn", messageId: unread.messageId } as const] : []),
    postMessage(batch.hosts, {
      source: "trigger",
      from,
      text,
      triggers,
      modeLimit,
      delivery: deliveryOf(state, modeLimit),
    }),
  ];
}

function textOf(named: StoredTrigger[], total: number): string {
  const parts = named.map((trigger, index) => {
    const { triggerId, type, sender, url, text, receivedAt } = trigger;
    const label = [`trigger:${triggerId}`, type, sender && `from ${sender}`, formatTime(receivedAt)]
      .filter(Boolean)
      .join(" · ");
    const isRecent = index >= named.length - INLINE.triggers && Date.now() - receivedAt < INLINE.ageMs;
    if (isRecent && text.length <= INLINE.characters)
      return [text.trim(), url, `(${label})`].filter(Boolean).join("\n");
    return `${oneLine(text, isRecent ? 300 : 80)}\n(${label}. Recall it for its ${count(text.length, "character")}.)`;
  });
  const rest = total - named.length;
  const before = rest > 0 ? [`(${count(rest, "earlier trigger")}: Recall thread:${named[0]?.threadId}.)`] : [];
  return [...before, ...parts].join("\n\n");
}
