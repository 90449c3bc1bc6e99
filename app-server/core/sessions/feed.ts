import type { Problem } from "../../../shared/protocol/errors";
import type { Delta, SessionEvent } from "../../../shared/protocol/events";
import { addDelta, attemptEndedBy, settleLive } from "../../../shared/state/live";
import type { PubSub, PubSubMessage } from "../backend";
import type { Change } from "./batch";
import type { SessionLog } from "./log";

export type FeedItem = { event: SessionEvent } | { delta: Delta } | { reachedSeq: number } | { fault: Problem };

/** Batches lengthen as more sessions stream, so that text never holds events up. */
const BATCH_MS = { least: 25, forEachStream: 1, most: 200 };

interface Stream {
  /** What subscribers have been sent. */
  live: Delta[];
  pending: Delta[];
  pieces: number;
  timer?: NodeJS.Timeout;
}

/** Merges a session's events and its streaming text into one order. */
export class Feed {
  private readonly streams = new Map<string, Stream>();
  private readonly listeners = new Map<string, Set<(item: FeedItem) => void>>();

  constructor(
    log: SessionLog,
    private readonly pubSub: PubSub | undefined,
  ) {
    log.onChange((change) => this.hear(change));
    pubSub?.subscribe((news) => this.hearNeighbour(news));
  }

  /** The first text goes out at once, and what follows in batches. */
  stream(sessionId: string, delta: Delta): void {
    const stream = this.streams.get(sessionId) ?? { live: [], pending: [], pieces: 0 };
    this.streams.set(sessionId, stream);
    stream.pieces++;
    stream.pending = addDelta(stream.pending, delta);
    if (!stream.timer) this.sendBatch(sessionId, stream);
  }

  /** Changes while a session streams. */
  pulseOf(sessionId: string): number {
    return this.streams.get(sessionId)?.pieces ?? 0;
  }

  /** For what cannot be logged. */
  reportFault(sessionId: string, fault: Problem): void {
    this.send(sessionId, { fault });
  }

  /** `live` is the text that streamed before the listener came. */
  listen(sessionId: string, listener: (item: FeedItem) => void): { live: Delta[]; stop: () => void } {
    const listeners = this.listeners.get(sessionId) ?? new Set();
    this.listeners.set(sessionId, listeners.add(listener));
    const stop = (): void => {
      if (listeners.delete(listener) && !listeners.size) this.listeners.delete(sessionId);
    };
    return { live: this.streams.get(sessionId)?.live ?? [], stop };
  }

  private hear({ state: { sessionId, seq, turn }, events }: Change): void {
    if (!turn && !events.length) this.forgetForeign(sessionId);
    const stream = this.streams.get(sessionId);
    if (stream && events.length) {
      clearTimeout(stream.timer);
      stream.timer = undefined;
      this.flush(sessionId, stream);
      stream.live = events.reduce(settleLive, stream.live);
      if (!stream.live.length) this.streams.delete(sessionId);
    }
    for (const event of events) this.send(sessionId, { event });
    if (!events.length) this.send(sessionId, { reachedSeq: seq });
    else
      this.pubSub?.publish({
        type: "logged",
        sessionId,
        seq,
        endedAttempts: events.flatMap((event) => attemptEndedBy(event) ?? []),
      });
  }

  private hearNeighbour(news: PubSubMessage): void {
    if (news.type !== "delta" && news.type !== "logged") return;
    const { sessionId } = news;
    const stream = this.streams.get(sessionId) ?? { live: [], pending: [], pieces: 0 };
    stream.live =
      news.type === "delta"
        ? addDelta(stream.live, news.delta)
        : stream.live.filter(({ attemptId }) => !news.endedAttempts.includes(attemptId));
    this.streams.set(sessionId, stream);
    if (!stream.live.length) this.forgetForeign(sessionId);
    this.send(sessionId, news.type === "delta" ? { delta: news.delta } : { reachedSeq: news.seq });
  }

  /** Text that another process streamed. */
  private forgetForeign(sessionId: string): void {
    if (!this.pulseOf(sessionId)) this.streams.delete(sessionId);
  }

  private sendBatch(sessionId: string, stream: Stream): void {
    stream.timer = undefined;
    if (!stream.pending.length) return;
    this.flush(sessionId, stream);
    const { least, forEachStream, most } = BATCH_MS;
    const wait = Math.min(most, Math.max(least, forEachStream * this.streams.size));
    stream.timer = setTimeout(() => this.sendBatch(sessionId, stream), wait);
  }

  private flush(sessionId: string, stream: Stream): void {
    for (const delta of stream.pending.splice(0)) {
      stream.live = addDelta(stream.live, delta);
      this.send(sessionId, { delta });
      this.pubSub?.publish({ type: "delta", sessionId, delta });
    }
  }

  private send(sessionId: string, item: FeedItem): void {
    for (const listener of this.listeners.get(sessionId) ?? []) listener(item);
  }
}
