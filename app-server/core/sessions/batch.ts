import { randomUUID } from "node:crypto";
import { TillerError, type Problem } from "../../../shared/protocol/errors";
import { EVENT_VERSION } from "../../../shared/protocol/event-version";
import type { Draft, EventType, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { TurnStatus } from "../../../shared/protocol/turn";
import { initialState, reduce } from "../../../shared/state/session";
import type { Masker } from "../../platform/secrets/masker";
import type { Hosts } from "../../platform/store/hosts";
import type { Store, StoredSession } from "../../platform/store/store";
import { endOrphanedCommands, endOrphanedTurn, LeaseLost, nextLease, queuedAfter } from "./lease";
import { maskEvent } from "./mask-event";

export interface Change extends StoredSession {
  /** Empty when another process made the change: those events are read from the log. */
  events: SessionEvent[];
}

/** Chooses what to append, from the state as it is under the write lock. It may throw to refuse. */
export type Decide = (state: SessionState, store: Store, batch: Batch) => Draft[] | Promise<Draft[]>;

/**
 * Appends what a session's events mean for other sessions. It runs in the same transaction, so it happens exactly once.
 */
export type Reaction = (state: SessionState, events: SessionEvent[], batch: Batch) => Promise<void> | undefined;

/** What the rest of the server adds to each transaction of the log. */
export interface LogHooks {
  /** `revealed` is the files whose secrets the user has revealed to the session. */
  maskerOf(revealed?: string[]): Masker;
  reactions(): Reaction[];
  /** Returns the events to log just before a turn ends, or before a session is stopped between two turns. */
  beforeEnd(state: SessionState, status: TurnStatus, error?: Problem): Draft[];
}

/** Appends to any number of sessions, which are committed together. */
export class Batch {
  private readonly opened = new Map<string, Change>();
  private readonly changed = new Set<Change>();
  private readonly earlierQueueEntries = new Set<string | undefined>();

  constructor(
    readonly store: Store,
    readonly hosts: Hosts,
    private readonly hooks: LogHooks,
  ) {}

  async create(sessionId: string, draft: Draft<"session.created">, following: Draft[]): Promise<void> {
    await requireUnusedId(this.store, sessionId);
    const created = toEvent<"session.created">(maskEvent(draft, this.hooks.maskerOf()), { seq: 0, lastEventId: null });
    const session = {
      state: initialState(sessionId, created),
      lease: { holder: null, epoch: 0 },
      revision: 0,
      events: [created],
    };
    this.opened.set(sessionId, session);
    this.changed.add(session);
    await this.add(session, following);
  }

  async state(sessionId: string): Promise<SessionState> {
    return (await this.open(sessionId)).state;
  }

  /** If `epoch` is given, it throws `LeaseLost` unless the lease is still at that epoch. */
  async append(sessionId: string, decide: Decide, epoch?: number): Promise<Change> {
    const session = await this.open(sessionId, epoch);
    await this.add(session, await decide(session.state, this.store, this));
    return session;
  }

  /** Raises the lease's epoch, which shuts out the session's runner as if its process had died. A new runner continues from the log. */
  async restart(sessionId: string): Promise<void> {
    const session = await this.open(sessionId);
    if (session.lease.holder === null) return;
    session.lease = { ...session.lease, epoch: session.lease.epoch + 1 };
    this.changed.add(session);
  }

  /** Takes the lease, and returns true, if the session still waits on this queue entry. The new epoch shuts out any node that had the entry before. */
  async claim(sessionId: string, queueEntryId: string): Promise<boolean> {
    if ((await this.store.session(sessionId))?.lease.queueEntryId !== queueEntryId) return false;
    const session = await this.open(sessionId);
    const { self } = this.hosts;
    if (session.lease.holder !== self) session.lease = { holder: self, epoch: session.lease.epoch + 1, queueEntryId };
    this.changed.add(session);
    return true;
  }

  async handBack(sessionId: string, queueEntryId: string): Promise<void> {
    const session = await this.open(sessionId);
    if (session.lease.queueEntryId !== queueEntryId || session.lease.holder !== this.hosts.self) return;
    session.lease = queuedAfter(session.lease);
    this.changed.add(session);
  }

  async save(): Promise<Change[]> {
    for (const session of this.changed) {
      const { state, lease, events } = session;
      session.revision = (await this.store.save(state, lease, events)).revision;
      if (lease.queueEntryId && !this.earlierQueueEntries.has(lease.queueEntryId))
        await this.hosts.queue?.add(this.store, state.sessionId, lease.queueEntryId);
    }
    return [...this.changed];
  }

  /** Loads the session, and first ends any turn or command that a dead process left behind. */
  private async open(sessionId: string, epoch?: number): Promise<Change> {
    const known = this.opened.get(sessionId);
    if (known) return known;
    const session = { ...(await requireSession(this.store, sessionId)), events: [] };
    if (epoch !== undefined && epoch !== session.lease.epoch) throw new LeaseLost();
    this.opened.set(sessionId, session);
    this.earlierQueueEntries.add(session.lease.queueEntryId);
    await this.add(session, [
      ...endOrphanedCommands(session.state, this.hosts),
      ...endOrphanedTurn(session, this.hosts),
    ]);
    return session;
  }

  private async add(session: Change, drafts: Draft[]): Promise<void> {
    const events: SessionEvent[] = [];
    for (const draft of drafts) {
      for (const one of [...this.precedingEvents(session.state, draft), draft]) {
        const event = toEvent<EventType>(maskEvent(one, this.hooks.maskerOf(session.state.revealed)), session.state);
        session.state = reduce(session.state, event);
        session.events.push(event);
        events.push(event);
      }
    }
    const lease = nextLease(session.state, session.lease, this.hosts);
    if (events.length || lease !== session.lease) this.changed.add(session);
    session.lease = lease;
    for (const react of events.length ? this.hooks.reactions() : []) await react(session.state, events, this);
  }

  private precedingEvents(state: SessionState, draft: Draft): Draft[] {
    if (draft.type === "turn.ended") return this.hooks.beforeEnd(state, draft.status, draft.error);
    return draft.type === "session.stopped" ? this.hooks.beforeEnd(state, draft.status) : [];
  }
}

export async function requireUnusedId(store: Store, id: string): Promise<void> {
  if (!(await store.session(id))) return;
  throw new TillerError("alreadyExists", `There is a session "${id}" already. Resume it, or choose another id.`);
}

export async function requireSession(store: Store, id: string): Promise<StoredSession> {
  const stored = await store.session(id);
  if (stored) return stored;
  throw new TillerError("notFound", `There is no session "${id}". List them with session/list, or create one.`);
}

/** Makes a draft into an event, with its number, id, parent and time. */
function toEvent<T extends EventType>(
  draft: Draft<T>,
  after: { seq: number; lastEventId: string | null },
): SessionEvent<T> {
  const envelope = { seq: after.seq + 1, id: randomUUID(), parentId: after.lastEventId, version: EVENT_VERSION };
  // A rewind names its own parent, and a copy keeps its time.
  return { at: Date.now(), ...envelope, ...draft };
}
