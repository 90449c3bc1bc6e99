import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import { EVENT_VERSION, type Draft, type EventType, type SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { initialState, reduce } from "../../../shared/state/session";
import type { Hosts } from "../../platform/store/hosts";
import type { Store, StoredSession } from "../../platform/store/store";
import { endOrphanedCommands, endOrphanedTurn, LeaseLost, lostLease, nextLease } from "./lease";

export interface Change extends StoredSession {
  /** Empty when another process made the change: those events are read from the log. */
  events: SessionEvent[];
}

/** Chooses what to append, from the state as it is under the write lock. It may throw to refuse. */
export type Decide = (state: SessionState, store: Store) => Draft[] | Promise<Draft[]>;

/** The sessions' logs. An event is committed, with all that derives from it, before any listener hears of it. */
export class SessionLog {
  private readonly listeners = new Set<(change: Change) => void>();
  private readonly deletionListeners = new Set<(sessionId: string) => void>();

  constructor(
    private readonly store: Store,
    private readonly hosts: Hosts,
  ) {}

  async create(sessionId: string, draft: Draft<"session.created">, following: Draft[] = []): Promise<void> {
    const created = seal<"session.created">(draft, { seq: 0, lastEventId: null });
    const events: SessionEvent[] = [created];
    const state = extend(initialState(sessionId, created), following, events);
    const stored = await this.store.write(async (store) => {
      await requireUnusedId(store, sessionId);
      return store.save(state, { holder: null, epoch: 0 }, events);
    });
    this.publish({ ...stored, events });
  }

  /** `check` sees the state as it is under the write lock, and may throw to refuse. */
  async delete(sessionId: string, check: (state: SessionState) => void): Promise<void> {
    await this.store.write(async (store) => {
      check((await find(store, sessionId)).state);
      await store.delete(sessionId);
    });
    this.publishDeletion(sessionId);
  }

  async state(sessionId: string): Promise<SessionState> {
    return (await find(this.store, sessionId)).state;
  }

  /**
   * Appends in one transaction. What a step did comes with the `epoch` of the lease that it ran under, and is
   * refused if that has passed on. What is said to a session needs no lease: any process may take it in.
   */
  async append(sessionId: string, decide: Decide, epoch?: number): Promise<Change> {
    let isChanged = false;
    const change = await this.store.write(async (store): Promise<Change> => {
      const before = await find(store, sessionId);
      if (epoch !== undefined && epoch !== before.lease.epoch) throw new LeaseLost();
      const events: SessionEvent[] = [];
      let { state, lease } = before;
      const add = (drafts: Draft[]): void => {
        state = extend(state, drafts, events);
        lease = nextLease(state, lease, this.hosts);
      };

      add([...endOrphanedCommands(state, this.hosts), ...endOrphanedTurn(before, this.hosts)]);
      add(await decide(state, store));
      isChanged = events.length > 0 || lease !== before.lease;
      return { ...(isChanged ? await store.save(state, lease, events) : before), events };
    });
    if (isChanged as boolean) this.publish(change);
    return change;
  }

  /** Settles a session whose holder has died, and returns its state. Otherwise it changes nothing. */
  async recover(sessionId: string): Promise<SessionState> {
    const { state, lease } = await find(this.store, sessionId);
    const hosts = [lease.holder, ...state.background.map(({ host }) => host)];
    if (hosts.every((host) => host === null || this.hosts.isAlive(host))) return state;
    return (await this.append(sessionId, () => [])).state;
  }

  /** Makes the index again for sessions that it has lost. */
  async repairIndex(): Promise<void> {
    for (const sessionId of await this.store.unindexed())
      await this.store.write(async (store) => (await store.session(sessionId)) ?? store.reindex(sessionId, lostLease));
  }

  /** Listeners may hear of one change twice, and of an older one after a newer. */
  onChange(listener: (change: Change) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  publish(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }

  onDelete(listener: (sessionId: string) => void): () => void {
    this.deletionListeners.add(listener);
    return () => void this.deletionListeners.delete(listener);
  }

  publishDeletion(sessionId: string): void {
    for (const listener of this.deletionListeners) listener(sessionId);
  }
}

/** Numbers the drafts into `events`, and returns the state after them. */
function extend(from: SessionState, drafts: Draft[], events: SessionEvent[]): SessionState {
  return drafts.reduce((state, draft) => {
    const event = seal<EventType>(draft, state);
    events.push(event);
    return reduce(state, event);
  }, from);
}

export async function requireUnusedId(store: Store, id: string): Promise<void> {
  if (!(await store.session(id))) return;
  throw new TillerError("alreadyExists", `There is a session "${id}" already. Resume it, or choose another id.`);
}

async function find(store: Store, id: string): Promise<StoredSession> {
  const stored = await store.session(id);
  if (stored) return stored;
  throw new TillerError("notFound", `There is no session "${id}". List them with session/list, or create one.`);
}

function seal<T extends EventType>(
  draft: Draft<T>,
  after: { seq: number; lastEventId: string | null },
): SessionEvent<T> {
  const envelope = { seq: after.seq + 1, id: randomUUID(), parentId: after.lastEventId, version: EVENT_VERSION };
  // A rewind names its own parent, and a copy keeps its time.
  return { at: Date.now(), ...envelope, ...draft };
}
