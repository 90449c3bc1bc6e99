import { PeriodicTask } from "../../platform/periodic-task";
import type { Services } from "../services";

type Parts = Pick<Services, "store" | "hosts" | "log" | "cluster">;

/** In a cluster it hears of changes, and polls only for what that misses. */
const POLL_MS = { laptop: 100, cluster: 1000 };
const GATHER_MS = 20;
const POLLS_PER_RECOVERY = 10;

/** Tells this process what others write to the store, and notices those that die. Returns how to stop. */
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
  cluster?.pubSub.subscribe(({ type }) => type === "logged" && polls.soon(GATHER_MS));
  return () => polls.stop();
}

export async function recoverAll({ store, hosts, log }: Parts): Promise<void> {
  for (const stored of await store.sessions({ leased: true })) {
    const { holder } = stored.lease;
    if (holder && !hosts.isAlive(holder)) await log.recover(stored.state.sessionId);
    // A job of our own that could not write, to a full disk say, gets another try.
    else if (holder === hosts.self) log.publish({ ...stored, events: [] });
  }
}
