// Keeps a few servers running. Each can take a gigabyte, and seconds to start.

import { EventEmitter, once } from "node:events";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";

export interface PooledServer {
  /** Aborts once it can no longer be used. */
  ended: AbortSignal;
  stop(): Promise<void>;
}

export const POOL_LIMITS = {
  maxServers: 4,
  idleMs: 10 * 60_000,
  /** For this long after its server has made room for another, a key gets a new one only if it is urgent. */
  restartAfterMs: 60_000,
};

interface Entry<Server> {
  starting: Promise<Server>;
  isInUse: boolean;
  idleTimer?: NodeJS.Timeout;
}

export class ServerPool<Server extends PooledServer> {
  /** The least recently used comes first. */
  private readonly entries = new Map<string, Entry<Server>>();
  private readonly evictedAt = new Map<string, number>();
  private readonly locks = new KeyedMutex();
  private readonly releases = new EventEmitter().setMaxListeners(0);
  private readonly stopping = new Set<Promise<void>>();

  constructor(private readonly limits = POOL_LIMITS) {}

  /**
   * Runs `work` alone with the key's server. If more keys take turns than there are servers, each use would start one.
   * So a key that has only just lost its server gets null, unless there is room or it `isUrgent`.
   */
  use<T>(
    key: string,
    isUrgent: boolean,
    start: () => Promise<Server>,
    work: (server: Server) => Promise<T>,
  ): Promise<T | null> {
    return this.locks.run(key, async () => {
      const entry = this.entries.get(key) ?? (await this.add(key, isUrgent, start));
      if (!entry) return null;
      entry.isInUse = true;
      clearTimeout(entry.idleTimer);
      try {
        return await work(await entry.starting);
      } finally {
        entry.isInUse = false;
        if (this.entries.get(key) === entry) {
          this.entries.delete(key);
          this.entries.set(key, entry);
          entry.idleTimer = setTimeout(() => void this.remove(key, entry), this.limits.idleMs).unref();
        }
        this.releases.emit("release");
      }
    });
  }

  async stopWhere(isMeant: (key: string) => boolean): Promise<void> {
    for (const [key, entry] of this.entries) if (isMeant(key)) void this.remove(key, entry);
    await Promise.all(this.stopping);
  }

  private async add(key: string, isUrgent: boolean, start: () => Promise<Server>): Promise<Entry<Server> | undefined> {
    const { maxServers, restartAfterMs } = this.limits;
    for (const [evicted, at] of this.evictedAt) if (Date.now() - at > restartAfterMs) this.evictedAt.delete(evicted);
    while (this.entries.size >= maxServers) {
      if (!isUrgent && this.evictedAt.has(key)) return undefined;
      const idle = [...this.entries].find(([, { isInUse }]) => !isInUse);
      if (idle) {
        this.evictedAt.set(idle[0], Date.now());
        void this.remove(...idle);
      } else await once(this.releases, "release");
    }
    const entry = { starting: Promise.all(this.stopping).then(start), isInUse: true };
    this.entries.set(key, entry);
    const remove = (): void => void this.remove(key, entry);
    entry.starting.then(({ ended }) => (ended.aborted ? remove() : ended.addEventListener("abort", remove)), remove);
    return entry;
  }

  private async remove(key: string, entry: Entry<Server>): Promise<void> {
    if (this.entries.get(key) !== entry) return;
    this.entries.delete(key);
    clearTimeout(entry.idleTimer);
    // A server that has failed to start has reported that to its user.
    const stopped = entry.starting.then(
      (server) => server.stop(),
      () => undefined,
    );
    this.stopping.add(stopped);
    await stopped;
    this.stopping.delete(stopped);
  }
}
