import { serverLog } from "../../platform/server-log";
import type { Services } from "../services";

type Parts = Pick<Services, "store" | "hosts" | "log">;

const POLL_MS = 100;
const POLLS_PER_RECOVERY = 10;

/** Tells this process what others write to the store, and notices those that die. Returns how to stop. */
export async function tailStore(parts: Parts): Promise<() => Promise<void>> {
  const { store, log } = parts;
  let revision = await store.revision();
  let polls = 0;
  let polling: Promise<void> | undefined;

  async function poll(): Promise<void> {
    for (const change of await store.changesAfter(revision)) {
      revision = change.revision;
      if ("deletedId" in change) log.publishDeletion(change.deletedId);
      else log.publish({ ...change, events: [] });
    }
    if (++polls % POLLS_PER_RECOVERY === 0) await recoverAll(parts);
  }

  const timer = setInterval(() => {
    polling ??= poll()
      .catch((error: unknown) => serverLog("Cannot read the store", error))
      .finally(() => (polling = undefined));
  }, POLL_MS);
  return async () => {
    clearInterval(timer);
    await polling;
  };
}

export async function recoverAll({ store, hosts, log }: Parts): Promise<void> {
  for (const stored of await store.sessions({ leased: true })) {
    const { holder } = stored.lease;
    if (holder && !hosts.isAlive(holder)) await log.recover(stored.state.sessionId);
    // A job of our own that could not write, to a full disk say, gets another try.
    else if (holder === hosts.self) log.publish({ ...stored, events: [] });
  }
}
