import type { Problem } from "../../../shared/protocol/errors";
import type { Delta, SessionEvent } from "../../../shared/protocol/events";
import { addDelta, attemptEndedBy, dropReplacedDeltas } from "../../../shared/state/live";
import type { PubSub, PubSubMessage } from "../backend";
import type { Change } from "./batch";
import type { SessionLog } from "./log";

export type FeedItem = { event: SessionEvent } | { delta: Delta } | { reachedSeq: number } | { fault: Problem };

/** The interval between batches grows with the number of streaming sessions, so that text never delays events. */
const BATCH_MS = { least: 25, forEachStream: 1, most: 200 };

interface Stream {
  /** The text that subscribers have been sent, and that no logged event has replaced yet. */
  live: Delta[];
  pending: Delta[];
  /** How many deltas this process has streamed. It is 0 if the text comes from another process. */
  deltaCount: number;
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
    log.onChange((change) => this.onLogChange(change));
    pubSub?.subscribe((message) => this.onPubSubMessage(message));
  }

  /** The first text goes out at once, and what follows in batches. */
  stream(sessionId: string, delta: Delta): void {
    const stream = this.streams.get(sessionId) ?? { live: [], pending: [], deltaCount: 0 };
    this.streams.set(sessionId, stream);
    stream.deltaCount++;
    stream.pending = addDelta(stream.pending, delta);
    if (!stream.timer) this.sendBatch(sessionId, stream);
  }

  /** A count that rises while the session streams, which shows that it is making progress. */
  deltaCountOf(sessionId: string): number {
    return this.streams.get(sessionId)?.deltaCount ?? 0;
  }

  /** Whether a client of this process is subscribed to the session. */
  isWatched(sessionId: string): boolean {
    return this.listeners.has(sessionId);
  }

  /** Tells subscribers of an error that could not be logged. */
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

  private onLogChange({ state: { sessionId, seq, turn }, events }: Change): void {
    if (!turn && !events.length) this.dropRemoteStream(sessionId);
    const stream = this.streams.get(sessionId);
    if (stream && events.length) {
      clearTimeout(stream.timer);
      stream.timer = undefined;
      this.flush(sessionId, stream);
      stream.live = events.reduce(dropReplacedDeltas, stream.live);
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

  private onPubSubMessage(message: PubSubMessage): void {
    if (message.type !== "delta" && message.type !== "logged") return;
    const { sessionId } = message;
    const stream = this.streams.get(sessionId) ?? { live: [], pending: [], deltaCount: 0 };
    stream.live =
      message.type === "delta"
        ? addDelta(stream.live, message.delta)
        : stream.live.filter(({ attemptId }) => !message.endedAttempts.includes(attemptId));
    this.streams.set(sessionId, stream);
    if (!stream.live.length) this.dropRemoteStream(sessionId);
    this.send(sessionId, message.type === "delta" ? { delta: message.delta } : { reachedSeq: message.seq });
  }

  /** Drops the session's stream if another process produced it. */
  private dropRemoteStream(sessionId: string): void {
    if (!this.deltaCountOf(sessionId)) this.streams.delete(sessionId);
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
