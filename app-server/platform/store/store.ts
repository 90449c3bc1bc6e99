import { sql, type Kysely, type Selectable, type SelectQueryBuilder } from "kysely";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { EVENT_VERSION } from "../../../shared/protocol/event-version";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { initialState, reduce, STATE_VERSION } from "../../../shared/state/session";
import type { Database } from "./database";
import { dialectOf } from "./dialect";
import type { IndexedEventType } from "./event-index";
import { FileImages } from "./file-images";
import type { Tables } from "./migrations";
import { Projects } from "./projects";
import { Proposals } from "./proposals";
import { WORDS_VERSION, type Term } from "./search-words";
import { sessionConditions, type SessionFilter } from "./session-filter";
import { DELETED, SessionIndex, type Lease } from "./session-index";
import { Blobs, Documents, Ledger, Trust } from "./side-tables";
import { Spending } from "./spending";
import { insertEvent, selectSession } from "./step-queries";
import { Triggers } from "./triggers";

export interface StoredSession {
  state: SessionState;
  lease: Lease;
  revision: number;
}

/** The tenant of a laptop's store, and of a cluster's operator. */
export const LOCAL_TENANT = "local";

const WORDS_VERSION_KEY = "search words";
const SEARCHED_TYPES: IndexedEventType[] = ["message.delivered", "model.replied"];

/** One tenant's view of the database. */
export class Store {
  readonly blobs: Blobs;
  readonly ledger: Ledger;
  readonly spending: Spending;
  readonly trust: Trust;
  readonly images: FileImages;
  readonly projects: Projects;
  readonly proposals: Proposals;
  readonly triggers: Triggers;
  readonly documents: Documents;
  private readonly index: SessionIndex;

  constructor(
    private readonly database: Database,
    readonly tenant: string,
    readonly db: Kysely<Tables> = database.db,
  ) {
    this.blobs = new Blobs(db, tenant);
    this.ledger = new Ledger(db, payerOf(tenant));
    this.spending = new Spending(new Documents(db, payerOf(tenant)));
    this.trust = new Trust(db, tenant);
    this.images = new FileImages(db, tenant);
    this.projects = new Projects(db, tenant);
    this.proposals = new Proposals(db, tenant);
    this.triggers = new Triggers(db, tenant);
    this.documents = new Documents(db, tenant);
    this.index = new SessionIndex(db, tenant);
  }

  /** A write transaction. Writers take turns, across processes too. */
  write<T>(work: (store: Store) => Promise<T>): Promise<T> {
    const { database, tenant } = this;
    return database.write(tenant, (db) => work(new Store(database, tenant, db))).catch(explainStorageFailure);
  }

  /** A transaction for `spending`, which all of one payer's stores share. It writes nothing else. */
  writeSpending<T>(work: (store: Store) => Promise<T>): Promise<T> {
    const { database, tenant } = this;
    return database.write(payerOf(tenant), (db) => work(new Store(database, tenant, db))).catch(explainStorageFailure);
  }

  async session(id: string): Promise<StoredSession | undefined> {
    const [row] = await selectSession(this.db, { tenant: this.tenant, id });
    return row && row.status !== DELETED ? this.fromRow(row) : undefined;
  }

  /** With a `limit`, the sessions are sorted as a list shows them. Without one they are in no order. */
  async sessions(filter: SessionFilter, limit?: number): Promise<StoredSession[]> {
    if (filter.query) await this.updateWords();
    let query = this.db
      .selectFrom("sessions")
      .selectAll()
      .where(sessionConditions(dialectOf(this.db), this.tenant, filter));
    if (limit) query = query.orderBy("rank").orderBy("active_at", "desc").orderBy("id", "desc").limit(limit);
    return Promise.all((await query.execute()).map((row) => this.fromRow(row)));
  }

  async count(filter: SessionFilter): Promise<number> {
    const query = this.db.selectFrom("sessions").select(({ fn }) => fn.countAll().as("count"));
    return Number(
      (await query.where(sessionConditions(dialectOf(this.db), this.tenant, filter)).executeTakeFirstOrThrow()).count,
    );
  }

  /** The first message that has the term in each of these sessions. */
  async firstMatches(sessionIds: string[], term: Term): Promise<Map<string, SessionEvent | undefined>> {
    const found = new Map<string, SessionEvent | undefined>();
    for (const { sessionId, seq } of await this.index.firstMatches(sessionIds, term))
      found.set(sessionId, (await this.eventsAfter(sessionId, seq - 1, 1))[0]);
    return found;
  }

  async revision(): Promise<number> {
    const query = this.db.selectFrom("sessions").select(({ fn }) => fn.max("revision").as("revision"));
    return Number((await query.where("tenant", "=", this.tenant).executeTakeFirstOrThrow()).revision);
  }

  /**
   * Oldest first. A session that has been deleted comes as its id alone. One that a newer Tiller wrote is left out,
   * so that it does not hold up the changes to the others.
   */
  async changesAfter(revision: number): Promise<(StoredSession | { deletedId: string; revision: number })[]> {
    const query = this.db.selectFrom("sessions").selectAll().where("tenant", "=", this.tenant);
    const rows = await query
      .where("revision", ">", revision)
      .where("state_version", "<=", STATE_VERSION)
      .orderBy("revision")
      .execute();
    return Promise.all(
      rows.map(async (row) =>
        row.status === DELETED ? { deletedId: row.id, revision: row.revision } : this.fromRow(row),
      ),
    );
  }

  /** Call it inside `write`. */
  async delete(sessionId: string): Promise<void> {
    const { db, tenant } = this;
    for (const id of await this.index.clear(sessionId))
      await db.deleteFrom("blobs").where("tenant", "=", tenant).where("id", "=", id).execute();
    for (const table of ["events", "file_images"] as const)
      await db.deleteFrom(table).where("tenant", "=", tenant).where("session_id", "=", sessionId).execute();
    await this.documents.delete(foldKeyOf(sessionId));
    await this.index.markDeleted(sessionId);
  }

  /** Appends events, together with everything that is derived from them. Call it inside `write`. */
  async save(state: SessionState, lease: Lease, events: SessionEvent[]): Promise<StoredSession> {
    for (const event of events) {
      await insertEvent(this.db, {
        tenant: this.tenant,
        session_id: state.sessionId,
        seq: event.seq,
        body: JSON.stringify(event),
      });
      // A task's spend was already counted when the task's own log recorded it.
      if ("usage" in event && event.type !== "task.ended") await this.ledger.add(event.usage);
    }
    return { state, lease, revision: await this.index.add(state, lease, events) };
  }

  /** Sessions that have a log, and that the index has lost. */
  async unindexed(): Promise<string[]> {
    const indexed = this.db.selectFrom("sessions").select("id as session_id").where("tenant", "=", this.tenant);
    const query = this.db.selectFrom("events").select("session_id").where("tenant", "=", this.tenant);
    // Unlike `not in`, this walks the two indexes side by side.
    const rows = await query
      .where(sql<boolean>`seq = 1`)
      .except(indexed)
      .execute();
    return rows.map(({ session_id }) => session_id);
  }

  /** Makes a session's index again from its log. Call it inside `write`. */
  async reindex(sessionId: string, leaseOf: (state: SessionState, events: SessionEvent[]) => Lease): Promise<void> {
    const events = await this.eventsAfter(sessionId, 0);
    const state = stateOf(sessionId, events);
    await this.index.clear(sessionId);
    await this.index.add(state, leaseOf(state, events), events);
  }

  /** Returns the events of these types, oldest first, without reading the rest of the log. */
  async eventsOfType<T extends IndexedEventType>(
    sessionId: string,
    types: T[],
    afterSeq = 0,
  ): Promise<SessionEvent<T>[]> {
    const marked = this.marksOf(sessionId, types).where("marks.seq", ">", afterSeq);
    const rows = await this.eventsOf(sessionId).where("seq", "in", marked).execute();
    return rows.map(({ body }) => parseEvent<SessionEvent<T>>(sessionId, body));
  }

  /** Events after `afterSeq`, oldest first. */
  async eventsAfter(sessionId: string, afterSeq: number, limit?: number): Promise<SessionEvent[]> {
    const query = this.eventsOf(sessionId).where("seq", ">", afterSeq);
    return (await (limit ? query.limit(limit) : query).execute()).map(({ body }) =>
      parseEvent<SessionEvent>(sessionId, body),
    );
  }

  /** Returns the last `limit` events of this type, latest first. */
  async latestOfType<T extends IndexedEventType>(
    sessionId: string,
    type: T,
    limit: number,
  ): Promise<SessionEvent<T>[]> {
    const latest = this.marksOf(sessionId, [type]).orderBy("marks.seq", "desc").limit(limit);
    const rows = await this.eventsOf(sessionId).where("seq", "in", latest).execute();
    return rows.map(({ body }) => parseEvent<SessionEvent<T>>(sessionId, body)).reverse();
  }

  async turnOfMessage(sessionId: string, messageId: string): Promise<string | undefined> {
    const row = await this.db
      .selectFrom("messages")
      .select("turn_id")
      .where("tenant", "=", this.tenant)
      .where("session_id", "=", sessionId)
      .where("id", "=", messageId)
      .executeTakeFirst();
    return row?.turn_id;
  }

  async sessionOfApproval(approvalId: string): Promise<string | undefined> {
    const row = await this.db
      .selectFrom("approvals")
      .select("session_id")
      .where("tenant", "=", this.tenant)
      .where("id", "=", approvalId)
      .executeTakeFirst();
    return row?.session_id;
  }

  /** Each session has a transaction of its own, so running turns are not held up. */
  private async updateWords(): Promise<void> {
    if ((await this.documents.get(WORDS_VERSION_KEY)) === WORDS_VERSION) return;
    const readable = this.db.selectFrom("sessions").select("id").where("state_version", "<=", STATE_VERSION);
    for (const { id } of await readable.where("tenant", "=", this.tenant).execute()) {
      await this.write(async (store) => {
        const stored = await store.session(id);
        if (stored) await store.index.rewriteWords(stored.state, await store.eventsOfType(id, SEARCHED_TYPES));
      });
    }
    await this.write((store) => store.documents.put(WORDS_VERSION_KEY, WORDS_VERSION));
  }

  private async fromRow(row: Selectable<Tables["sessions"]>): Promise<StoredSession> {
    if (row.state_version > STATE_VERSION) throw writtenByNewerTiller(row.id);
    const state = row.state_version === STATE_VERSION ? parseState(row.state) : undefined;
    return {
      state: state?.sessionId === row.id ? state : stateOf(row.id, await this.eventsAfter(row.id, 0)),
      lease: { holder: row.lease_holder, epoch: row.lease_epoch, queueEntryId: row.lease_job ?? undefined },
      revision: row.revision,
    };
  }

  private marksOf(sessionId: string, types: IndexedEventType[]): SelectQueryBuilder<Tables, "marks", { seq: number }> {
    const query = this.db.selectFrom("marks").select("marks.seq").where("marks.tenant", "=", this.tenant);
    return query.where("marks.session_id", "=", sessionId).where("type", "in", types);
  }

  private eventsOf(sessionId: string): SelectQueryBuilder<Tables, "events", { body: string }> {
    const query = this.db.selectFrom("events").select("body").where("tenant", "=", this.tenant);
    return query.where("session_id", "=", sessionId).orderBy("seq");
  }
}

/** The key of the document that caches a long session's folded conversation. */
export function foldKeyOf(sessionId: string): string {
  return `fold ${sessionId}`;
}

/**
 * Returns the tenant that pays for a store. In a cluster, each machine has a store named `TENANT/MACHINE`, and a
 * tenant's stores share one ledger.
 */
export function payerOf(tenant: string): string {
  return tenant.replace(/\/.*/, "");
}

function stateOf(sessionId: string, [created, ...rest]: SessionEvent[]): SessionState {
  return rest.reduce(reduce, initialState(sessionId, created as SessionEvent<"session.created">));
}

function parseEvent<Event extends { version: number }>(sessionId: string, json: string): Event {
  const event = JSON.parse(json) as Event;
  if (event.version > EVENT_VERSION) throw writtenByNewerTiller(sessionId);
  return event;
}

function writtenByNewerTiller(sessionId: string): TillerError {
  return new TillerError(
    "storeTooNew",
    `Session ${sessionId} was saved by a newer Tiller, and this one cannot read it. Upgrade Tiller.`,
  );
}

function parseState(json: string): SessionState | undefined {
  try {
    return JSON.parse(json) as SessionState;
  } catch {
    return undefined;
  }
}

function explainStorageFailure(error: unknown): never {
  if (!/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(String((error as { code?: unknown }).code))) throw error;
  const next = "Is the disk full? Make room in TILLER_HOME and try again; what was saved before is safe.";
  throw new TillerError("storageFailed", `Tiller cannot save the session (${messageOf(error)}). ${next}`);
}
