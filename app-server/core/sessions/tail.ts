import { PeriodicTask } from "../../platform/periodic-task";
import type { Services } from "../services";

type Parts = Pick<Services, "store" | "hosts" | "log" | "cluster">;

/** A cluster is notified of changes, and polls only for notifications that were lost. */
const POLL_MS = { laptop: 100, cluster: 1000 };
const DEBOUNCE_MS = 20;
const POLLS_PER_RECOVERY = 10;

/**
 * Publishes what other processes write to the store, and recovers the sessions of those that die. Returns the function
 * that stops it.
 */
export async function tailStore(parts: Parts): Promise<() => Promise<void>> {
  const { store, log, cluster } = parts;
  let revision = await store.revision();
  let recoveredAt = Date.now();
  const pollMs = POLL_MS[cluster ? "cluster" : "laptop"];

  async function poll(): Promise<void> {
    for (const change of await store.changesAfter(revision)) {
      revision = change.revision;
      if ("deletedId" in change) log.publishDeletion(change.deletedId);
      else log.publish({ ...change, events: [] });
    }
    if (Date.now() - recoveredAt < POLLS_PER_RECOVERY * pollMs) return;
    recoveredAt = Date.now();
    await recoverAll(parts);
  }

  const polls = new PeriodicTask("read the store", poll);
  polls.every(pollMs);
  cluster?.pubSub.subscribe(({ type }) => {
    if (type === "logged") polls.soon(DEBOUNCE_MS);
  });
  return () => polls.stop();
}

export async function recoverAll({ store, hosts, log }: Parts): Promise<void> {
  for (const stored of await store.sessions({ leased: true })) {
    const { holder } = stored.lease;
    if (holder && !hosts.isAlive(holder)) await log.recover(stored.state.sessionId);
    // A runner of this process that could not write, as on a full disk, gets another try.
    else if (holder === hosts.self) log.publish({ ...stored, events: [] });
  }
}
