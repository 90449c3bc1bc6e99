import type { Services } from "../../core/services";
import type { Change } from "../../core/sessions/batch";

/**
 * A worker's part in a queue's job: it takes the session's lease, and the scheduler does the rest as on a laptop. Resolves
 * when the job is done with. If the worker is `leaving` by then, the session has a new job.
 */
export async function workOn(
  { log, hosts, scheduler }: Services,
  { sessionId, job, lost, leaving }: { sessionId: string; job: string; lost: AbortSignal; leaving: AbortSignal },
): Promise<void> {
  let [latest, look]: [Change | undefined, () => void] = [undefined, () => undefined];
  const wake = (): void => look();
  const stops = [
    log.onChange((change) => {
      if (change.state.sessionId !== sessionId || change.revision < (latest?.revision ?? 0)) return;
      latest = change;
      look();
    }),
    () => leaving.removeEventListener("abort", wake),
  ];
  for (const signal of [lost, leaving]) signal.addEventListener("abort", wake);
  const isOurs = (): boolean => latest?.lease.job === job && latest.lease.holder === hosts.self;
  try {
    if (!(await log.transact((batch) => batch.claim(sessionId, job)))) return;
    while (isOurs() && !lost.aborted && !leaving.aborted) await new Promise<void>((resolve) => (look = resolve));
    if (!isOurs() || lost.aborted) return;
    await scheduler.drain(sessionId);
    await log.transact((batch) => batch.handBack(sessionId, job));
  } finally {
    for (const stop of stops) stop();
  }
}
