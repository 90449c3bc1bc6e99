import { randomUUID } from "node:crypto";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Peer } from "../../../core/server";

/** Runs `work` with a signal that aborts when the client calls `model/abort` with `askId`, or goes away. */
export async function cancellable<T>(
  peer: Peer,
  askId: string | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const id = askId ?? randomUUID();
  const stop = new AbortController();
  onCancel(peer, id, () => stop.abort());
  try {
    return await work(stop.signal);
  } finally {
    // After an abort, the id may already stand for a later request.
    if (!stop.signal.aborted) cancel(peer, id);
  }
}

export function onCancel(peer: Peer, askId: string, listener: () => void): void {
  peer.hold(`ask ${askId}`, listener);
}

export function cancel(peer: Peer, askId: string): void {
  peer.release(`ask ${askId}`);
}

export function requireNotCancelled(signal: AbortSignal): void {
  if (signal.aborted) throw new TillerError("cancelled", "The test was cancelled.");
}
