import type { Services } from "../../core/services";
import type { Change } from "../../core/sessions/batch";

/**
 * Handles a queue entry on a worker node. It claims the session's lease, and the scheduler does the rest as on a laptop.
 * Resolves when the entry is finished. If the node is `leaving` by then, the session is queued again under a new entry.
 */
export async function runQueueEntry(
  { log, hosts, scheduler }: Services,
  {
    sessionId,
    queueEntryId,
    lost,
    leaving,
  }: { sessionId: string; queueEntryId: string; lost: AbortSignal; leaving: AbortSignal },
): Promise<void> {
  let latest: Change | undefined;
  let stopWaiting = (): void => undefined;
  const wake = (): void => stopWaiting();
  const stops = [
    log.onChange((change) => {
      if (change.state.sessionId !== sessionId || change.revision < (latest?.revision ?? 0)) return;
      latest = change;
      wake();
    }),
    () => leaving.removeEventListener("abort", wake),
  ];
  for (const signal of [lost, leaving]) signal.addEventListener("abort", wake);
  const isOurs = (): boolean => latest?.lease.queueEntryId === queueEntryId && latest.lease.holder === hosts.self;
  try {
    if (!(await log.transact((batch) => batch.claim(sessionId, queueEntryId)))) return;
    while (isOurs() && !lost.aborted && !leaving.aborted) await new Promise<void>((resolve) => (stopWaiting = resolve));
    if (!isOurs() || lost.aborted) return;
    await scheduler.drain(sessionId);
    await log.transact((batch) => batch.handBack(sessionId, queueEntryId));
  } finally {
    for (const stop of stops) stop();
  }
}
