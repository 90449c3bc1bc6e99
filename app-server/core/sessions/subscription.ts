import { setTimeout as sleep } from "node:timers/promises";
import { isKind } from "../../../shared/protocol/errors";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { Snapshot } from "../../../shared/protocol/session";
import { attemptEndedBy } from "../../../shared/state/live";
import { serverLog } from "../../platform/server-log";
import type { Peer } from "../server";
import type { Services } from "../services";
import type { FeedItem } from "./feed";
import { PAGE_EVENTS, readPath } from "./read-path";

const MAX_QUEUED_ITEMS = 1000;

export function subscriptionKey(sessionId: string): string {
  return `subscription:${sessionId}`;
}

function waitOutOutage(error: unknown): Promise<undefined> {
  if (!isKind(error, "unavailable")) throw error;
  return sleep(1000, undefined);
}

/** Returns a snapshot, and from then on sends the peer every event once, in order, as fast as it reads. */
export async function subscribe(
  { store, log, feed }: Pick<Services, "store" | "log" | "feed">,
  peer: Peer,
  { sessionId, afterSeq }: { sessionId: string; afterSeq?: number },
): Promise<Snapshot> {
  const state = await log.recover(sessionId);
  const events = afterSeq === undefined ? await readPath(store, state, state.seq, PAGE_EVENTS) : [];

  let sentSeq = Math.min(afterSeq ?? state.seq, state.seq);
  const queue: FeedItem[] = [];
  let isPumping = true;
  let isOver = false;
  // In a cluster, text can arrive after the event that replaces it.
  const endedAttempts = new Set<string | undefined>();

  async function send(event: SessionEvent): Promise<void> {
    if (isOver || event.seq <= sentSeq) return;
    sentSeq = event.seq;
    if (event.type === "turn.started") endedAttempts.clear();
    endedAttempts.add(attemptEndedBy(event));
    await peer.notify("session/event", { sessionId, event });
  }

  async function catchUp(seq: number): Promise<void> {
    while (!isOver && sentSeq < seq) {
      const missed = await store
        .eventsAfter(sessionId, sentSeq, Math.min(PAGE_EVENTS, seq - sentSeq))
        .catch(waitOutOutage);
      if (!missed) continue;
      if (!missed.length) throw new Error(`The log has no event after ${sentSeq}.`);
      for (const event of missed) await send(event);
    }
  }

  async function pump(): Promise<void> {
    for (let item = queue.shift(); item && !isOver; item = queue.shift()) {
      if ("delta" in item && endedAttempts.has(item.delta.attemptId)) continue;
      if ("delta" in item) await peer.notify("session/delta", { sessionId, ...item.delta });
      else if ("fault" in item) await peer.notify("session/fault", { sessionId, error: item.fault });
      else if ("reachedSeq" in item) await catchUp(item.reachedSeq);
      else await catchUp(item.event.seq - 1).then(() => send(item.event));
    }
    isPumping = false;
  }

  /** Drops the subscription and tells the client, which then subscribes again from its cursor. */
  function end(error?: unknown): void {
    if (isOver) return;
    if (error) serverLog(`Dropped a subscriber of session ${sessionId}`, error);
    peer.release(subscriptionKey(sessionId));
    peer.notify("session/lagged", { sessionId }).catch(() => undefined);
  }

  const { live, stop } = feed.listen(sessionId, (item) => {
    if (queue.push(item) > MAX_QUEUED_ITEMS) end();
    else if (!isPumping) {
      isPumping = true;
      // Text goes out at once. Events wait a tick, so that they do not delay the step's next command or request.
      if ("delta" in item) pump().catch(end);
      else setImmediate(() => void pump().catch(end));
    }
  });
  peer.hold(subscriptionKey(sessionId), () => {
    isOver = true;
    stop();
  });

  // What was logged between reading the snapshot and listening comes first.
  const { seq: latestSeq } = await log.state(sessionId);
  const firstQueuedSeq = queue.find((item) => "event" in item)?.event.seq ?? Infinity;
  queue.unshift({ reachedSeq: Math.min(latestSeq, firstQueuedSeq - 1) });
  // The snapshot has to be on its way before the first notification.
  setImmediate(() => void pump().catch(end));
  return { state, events, live };
}
