import type { Draft } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { Masker } from "../../platform/secrets/masker";
import type { Hosts } from "../../platform/store/hosts";
import type { Store } from "../../platform/store/store";
import { Batch, requireSession, type Change, type Decide, type LogHooks } from "./batch";
import { lostLease, QUEUED } from "./lease";

const NO_HOOKS: LogHooks = { maskerOf: () => new Masker(), reactions: () => [], beforeEnd: () => [] };

/** The sessions' logs. An event is committed, with all that derives from it, before any listener is told of it. */
export class SessionLog {
  private readonly listeners = new Set<(change: Change) => void>();
  private readonly deletionListeners = new Set<(sessionId: string) => void>();

  constructor(
    private readonly store: Store,
    private readonly hosts: Hosts,
    private readonly hooks: LogHooks = NO_HOOKS,
  ) {}

  create(sessionId: string, draft: Draft<"session.created">, following: Draft[] = []): Promise<void> {
    return this.transact((batch) => batch.create(sessionId, draft, following));
  }

  /** `check` sees the state as it is under the write lock, and may throw to refuse. */
  async delete(sessionId: string, check: (state: SessionState) => void): Promise<void> {
    await this.store.write(async (store) => {
      check((await requireSession(store, sessionId)).state);
      await store.delete(sessionId);
    });
    this.publishDeletion(sessionId);
  }

  async state(sessionId: string): Promise<SessionState> {
    return (await requireSession(this.store, sessionId)).state;
  }

  /**
   * Appends in one transaction. A step passes the `epoch` of its lease, and is refused if the lease has moved on. A
   * message to a session needs no lease, so any process may append it.
   */
  append(sessionId: string, decide: Decide, epoch?: number): Promise<Change> {
    return this.transact((batch) => batch.append(sessionId, decide, epoch));
  }

  /** Runs a transaction that may append to any number of sessions. */
  async transact<T>(work: (batch: Batch) => Promise<T>): Promise<T> {
    const [result, changes] = await this.store.write(async (store) => {
      const batch = new Batch(store, this.hosts, this.hooks);
      return [await work(batch), await batch.save()] as const;
    });
    if (changes.some(({ lease }) => lease.holder === QUEUED)) this.hosts.queue?.wake();
    for (const change of changes) this.publish(change);
    return result;
  }

  /** Waits until the session's state `fits`, or `signal` aborts, and returns the state. */
  async until(sessionId: string, fits: (state: SessionState) => boolean, signal?: AbortSignal): Promise<SessionState> {
    let wake = (): void => undefined;
    const stop = this.onChange(({ state }) => {
      if (state.sessionId === sessionId && fits(state)) wake();
    });
    signal?.addEventListener("abort", () => wake());
    try {
      for (;;) {
        const changed = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const state = await this.recover(sessionId);
        if (fits(state) || signal?.aborted) return state;
        await changed;
      }
    } finally {
      stop();
    }
  }

  /**
   * Returns the session's state. If its lease holder or a command's host has died, it first cleans up after that
   * process.
   */
  async recover(sessionId: string): Promise<SessionState> {
    const { state, lease } = await requireSession(this.store, sessionId);
    const hosts = [lease.holder, ...state.background.map(({ host }) => host)];
    if (hosts.every((host) => host === null || this.hosts.isAlive(host))) return state;
    return (await this.append(sessionId, () => [])).state;
  }

  /** Rebuilds the index rows of sessions that have a log and no row. */
  async repairIndex(): Promise<void> {
    for (const sessionId of await this.store.unindexed()) {
      await this.store.write(async (store) => (await store.session(sessionId)) ?? store.reindex(sessionId, lostLease));
      // The empty append gives the session a queue entry if it has work.
      if (this.hosts.queue) await this.append(sessionId, () => []);
    }
  }

  /** A listener may be told of one change twice, and of an older change after a newer one. */
  onChange(listener: (change: Change) => void): () => void {
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
    };
  }

  publish(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }

  onDelete(listener: (sessionId: string) => void): () => void {
    this.deletionListeners.add(listener);
    return () => {
      this.deletionListeners.delete(listener);
    };
  }

  publishDeletion(sessionId: string): void {
    for (const listener of this.deletionListeners) listener(sessionId);
  }
}
