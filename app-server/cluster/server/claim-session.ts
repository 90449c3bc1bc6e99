import type { Services } from "../../core/services";
import type { Change } from "../../core/sessions/batch";

interface QueueEntry {
  sessionId: string;
  queueEntryId: string;
  /** Aborts once the entry may have passed to another node. */
  lost: AbortSignal;
  /** Aborts when this node starts to shut down. */
  leaving: AbortSignal;
}

/**
 * Handles a queue entry on a worker node. It claims the session's lease, and the scheduler does the rest as on a laptop.
 * Resolves when the entry is finished. If the node is `leaving` by then, the session is queued again under a new entry.
 */
export async function runQueueEntry(
  { log, hosts, scheduler }: Services,
  { sessionId, queueEntryId, lost, leaving }: QueueEntry,
): Promise<void> {
  let latest: Change | undefined;
  let stopWaiting = (): void => undefined;
  const wake = (): void => stopWaiting();
  const stopListening = log.onChange((change) => {
    if (change.state.sessionId !== sessionId || change.revision < (latest?.revision ?? 0)) return;
    latest = change;
    wake();
  });
  for (const signal of [lost, leaving]) signal.addEventListener("abort", wake);
  const holdsLease = (): boolean => latest?.lease.queueEntryId === queueEntryId && latest.lease.holder === hosts.self;
  try {
    if (!(await log.transact((batch) => batch.claim(sessionId, queueEntryId)))) return;
    // The lease is released when the session has no more steps to take.
    while (holdsLease() && !lost.aborted && !leaving.aborted) {
      await new Promise<void>((resolve) => {
        stopWaiting = resolve;
      });
    }
    if (!holdsLease() || lost.aborted) return;
    // The node is shutting down, so the session finishes its current step here and continues on another node.
    await scheduler.drain(sessionId);
    await log.transact((batch) => batch.handBack(sessionId, queueEntryId));
  } finally {
    stopListening();
    leaving.removeEventListener("abort", wake);
  }
}
