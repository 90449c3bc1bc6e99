import type { Delta, SessionEvent } from "../protocol/events";
import type { Snapshot } from "../protocol/session";
import type { Client, Unsubscribe } from "./client";

export type SessionUpdate =
  | { type: "snapshot"; snapshot: Snapshot }
  /** Sent after a gap in the stream. The missed events follow, and `live` replaces whatever was streaming. */
  | { type: "rejoined"; live: Delta[] }
  | { type: "event"; event: SessionEvent }
  | { type: "delta"; delta: Delta };

/**
 * Follows one session: a snapshot, then each event once and in order, also after falling behind. If catching up fails,
 * `onLost` gets the error and no further update follows.
 */
export async function followSession(
  client: Client,
  sessionId: string,
  onUpdate: (update: SessionUpdate) => void,
  onLost?: (error: unknown) => void,
): Promise<Unsubscribe> {
  let seq: number | undefined;
  // Notifications can be dispatched before the code that awaits the snapshot has run.
  let early: SessionUpdate[] | undefined;

  function receive(update: SessionUpdate): void {
    if (early) {
      early.push(update);
      return;
    }
    if (update.type === "event") {
      if (update.event.seq !== (seq ?? 0) + 1) return;
      seq = update.event.seq;
    }
    onUpdate(update);
  }

  async function subscribe(): Promise<void> {
    const held: SessionUpdate[] = [];
    early = held;
    const snapshot = await client.request("session/subscribe", { sessionId, afterSeq: seq });
    early = undefined;
    onUpdate(seq === undefined ? { type: "snapshot", snapshot } : { type: "rejoined", live: snapshot.live });
    seq ??= snapshot.state.seq;
    held.forEach(receive);
  }

  const listeners = [
    client.on("session/event", ({ sessionId: id, event }) => {
      if (id === sessionId) receive({ type: "event", event });
    }),
    client.on("session/delta", ({ sessionId: id, ...delta }) => {
      if (id === sessionId) receive({ type: "delta", delta });
    }),
    client.on("session/lagged", ({ sessionId: id }) => {
      if (id === sessionId) void subscribe().catch(giveUp);
    }),
  ];
  function stopListening(): void {
    for (const stop of listeners) stop();
  }
  function giveUp(error: unknown): void {
    stopListening();
    onLost?.(error);
  }

  try {
    await subscribe();
  } catch (error) {
    stopListening();
    throw error;
  }
  return () => {
    stopListening();
    // If the connection is gone, so is the subscription.
    client.request("session/unsubscribe", { sessionId }).catch(() => undefined);
  };
}
