import type { Delta, SessionEvent } from "../protocol/events";
import type { Snapshot } from "../protocol/session";
import type { Client, Unsubscribe } from "./client";

export type SessionUpdate =
  | { type: "snapshot"; snapshot: Snapshot }
  /** After a gap: the missed events follow, and `live` replaces whatever was streaming. */
  | { type: "rejoined"; live: Delta[] }
  | { type: "event"; event: SessionEvent }
  | { type: "delta"; delta: Delta };

/**
 * Follows one session: a snapshot, then each event once and in order, also after falling behind. `onLost` hears why it
 * could not catch up, after which there is no further update.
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
    if (early) return void early.push(update);
    if (update.type === "event") {
      if (update.event.seq !== (seq ?? 0) + 1) return;
      seq = update.event.seq;
    }
    onUpdate(update);
  }

  async function subscribe(): Promise<void> {
    const held: SessionUpdate[] = (early = []);
    const snapshot = await client.request("session/subscribe", { sessionId, afterSeq: seq });
    early = undefined;
    onUpdate(seq === undefined ? { type: "snapshot", snapshot } : { type: "rejoined", live: snapshot.live });
    seq ??= snapshot.state.seq;
    held.forEach(receive);
  }

  const listeners = [
    client.on("session/event", ({ sessionId: id, event }) => id === sessionId && receive({ type: "event", event })),
    client.on("session/delta", ({ sessionId: id, ...delta }) => id === sessionId && receive({ type: "delta", delta })),
    client.on("session/lagged", ({ sessionId: id }) => id === sessionId && void subscribe().catch(giveUp)),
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
