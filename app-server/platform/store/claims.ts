// Work that must not be lost or done twice when its process dies. The process claims the work in the store, and once
// it has died any other may take the work over. Sessions have leases instead, which also fence a slow holder's writes.

import type { Hosts } from "./hosts";
import type { Store } from "./store";

export interface Claim<Work> {
  key: string;
  /** The process that does the work. Null if that process has abandoned it. */
  host: string | null;
  work: Work;
}

/** Where one kind of work keeps its claims. */
export interface ClaimTable<Work> {
  list(store: Store): Promise<Claim<Work>[]>;
  put(store: Store, claim: Claim<Work>): Promise<void>;
}

interface Parts {
  store: Store;
  hosts: Hosts;
}

/** The records whose process still lives. Each process is asked about once. */
export function liveAmong<T extends { host: string | null }>(hosts: Hosts, records: T[]): T[] {
  const alive = [...new Set(records.map(({ host }) => host))].filter((host) => host && hosts.isAlive(host));
  return records.filter(({ host }) => alive.includes(host));
}

export class Claims<Work> {
  constructor(
    protected readonly parts: Parts,
    private readonly table: ClaimTable<Work>,
  ) {}

  async get(key: string, store = this.parts.store): Promise<Claim<Work> | undefined> {
    return (await this.table.list(store)).find((claim) => claim.key === key);
  }

  /** Returns false if another living process has the key. Otherwise `replaced` is the work that was left there. */
  async claim(key: string, work: Work): Promise<false | { replaced?: Work }> {
    const { store, hosts } = this.parts;
    const isTaken = (claim?: Claim<Work>): boolean =>
      Boolean(claim?.host && claim.host !== hosts.self && hosts.isAlive(claim.host));
    // Checking before the write means that a process which keeps asking does not take the store's write lock each time.
    if (isTaken(await this.get(key))) return false;
    return store.write(async (locked) => {
      const found = await this.get(key, locked);
      if (isTaken(found)) return false;
      await this.table.put(locked, { key, host: hosts.self, work });
      return { replaced: found?.work };
    });
  }

  /** Gives the work up, for any process to take over. */
  abandon(key: string): Promise<void> {
    return this.parts.store.write(async (locked) => {
      const found = await this.get(key, locked);
      if (found) await this.table.put(locked, { ...found, host: null });
    });
  }

  /** The claims of processes that have died or given up. */
  async abandoned(store = this.parts.store): Promise<Claim<Work>[]> {
    const all = await this.table.list(store);
    const live = new Set(liveAmong(this.parts.hosts, all));
    return all.filter((claim) => !live.has(claim));
  }

  /** Claims all abandoned work, or that of one key. What another process took over first is left out. */
  async takeOver(key?: string): Promise<Work[]> {
    const { store, hosts } = this.parts;
    const wantedIn = async (from: Store): Promise<Claim<Work>[]> =>
      (await this.abandoned(from)).filter((claim) => key === undefined || claim.key === key);
    if (!(await wantedIn(store)).length) return [];
    return store.write(async (locked) => {
      const claims = await wantedIn(locked);
      for (const claim of claims) await this.table.put(locked, { ...claim, host: hosts.self });
      return claims.map(({ work }) => work);
    });
  }
}

/** Claims on work that has no other record. One document holds them all, by key. */
export class DocumentClaims<Work extends object> extends Claims<Work> {
  constructor(
    parts: Parts,
    private readonly document: string,
  ) {
    super(parts, {
      async list(store) {
        const entries = Object.entries(await entriesIn(store, document));
        return entries.map(([key, { host, ...work }]) => ({ key, host, work: work as Work }));
      },
      async put(store, { key, host, work }) {
        await store.documents.put(document, { ...(await entriesIn(store, document)), [key]: { ...work, host } });
      },
    });
  }

  /** Ends a claim. `locked` is the store of the transaction that records the work as done. */
  async release(locked: Store, key: string): Promise<void> {
    const { [key]: found, ...others } = await entriesIn(locked, this.document);
    if (found) await locked.documents.put(this.document, others);
  }
}

type Entries = Record<string, { host: string | null }>;

async function entriesIn(store: Store, document: string): Promise<Entries> {
  return (await store.documents.get<Entries>(document)) ?? {};
}
