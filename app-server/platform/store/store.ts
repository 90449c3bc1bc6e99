import { sql, type Kysely, type Selectable } from "kysely";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import type { EventType, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { initialState, reduce, STATE_VERSION } from "../../../shared/state/session";
import { requireKnownSchema } from "./database";
import type { Tables } from "./migrations";
import { Blobs, Ledger, Trust } from "./side-tables";
import { insertEvent, lockStore, saveSession, selectSession } from "./step-queries";

export interface Lease {
  holder: string | null;
  /** Grows with every new holder, which fences off the one before. */
  epoch: number;
}

export interface StoredSession {
  state: SessionState;
  lease: Lease;
  revision: number;
}

export interface SessionFilter {
  cwd?: string;
  /** Sessions of this folder that know it by another name. */
  renamedTo?: { folderId: string; cwd: string };
  afterRevision?: number;
  beforeRevision?: number;
  leased?: true;
  waitingForKey?: true;
  limit?: number;
}

/** One tenant's view of the database. */
export class Store {
  readonly blobs: Blobs;
  readonly ledger: Ledger;
  readonly trust: Trust;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly tenant: string,
  ) {
    this.blobs = new Blobs(db, tenant);
    this.ledger = new Ledger(db, tenant);
    this.trust = new Trust(db, tenant);
  }

  /** A write transaction. Writers take turns, across processes too. */
  write<T>(work: (store: Store) => Promise<T>): Promise<T> {
    return this.db
      .transaction()
      .execute(async (transaction) => {
        for (const { version } of await lockStore(transaction, {})) requireKnownSchema(version);
        return work(new Store(transaction, this.tenant));
      })
      .catch(explainStorageFailure);
  }

  async session(id: string): Promise<StoredSession | undefined> {
    const [row] = await selectSession(this.db, { tenant: this.tenant, id });
    return row && this.fromRow(row);
  }

  /** The most recently written first. */
  async sessions(filter: SessionFilter): Promise<StoredSession[]> {
    let query = this.db.selectFrom("sessions").selectAll().where("tenant", "=", this.tenant);
    if (filter.leased) query = query.where("lease_holder", ">", "");
    else query = query.orderBy("revision", "desc");
    if (filter.cwd !== undefined) query = query.where("cwd", "=", filter.cwd);
    if (filter.renamedTo)
      query = query.where("folder_id", "=", filter.renamedTo.folderId).where("cwd", "!=", filter.renamedTo.cwd);
    if (filter.afterRevision !== undefined) query = query.where("revision", ">", filter.afterRevision);
    if (filter.beforeRevision !== undefined) query = query.where("revision", "<", filter.beforeRevision);
    if (filter.waitingForKey) query = query.where("waiting_for_key", "is not", null);
    if (filter.limit) query = query.limit(filter.limit);
    return Promise.all((await query.execute()).map((row) => this.fromRow(row)));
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
      if ("usage" in event) await this.ledger.add(event.usage);
    }
    return this.index(state, lease, events);
  }

  /** Sessions that have a log, and that the index has lost. */
  async unindexed(): Promise<string[]> {
    const indexed = this.db.selectFrom("sessions").select("id").where("tenant", "=", this.tenant);
    const query = this.db.selectFrom("events").select("session_id").where("tenant", "=", this.tenant);
    const rows = await query
      .where(sql<boolean>`seq = 1`)
      .where("session_id", "not in", indexed)
      .execute();
    return rows.map(({ session_id }) => session_id);
  }

  /** Makes a session's index again from its log. Call it inside `write`. */
  async reindex(sessionId: string, leaseOf: (state: SessionState) => Lease): Promise<void> {
    const state = await this.rebuildState(sessionId);
    await this.index(state, leaseOf(state), await this.eventsAfter(sessionId, 0));
  }

  async eventsOfType<T extends EventType>(sessionId: string, type: T): Promise<SessionEvent<T>[]> {
    return (await this.eventsAfter(sessionId, 0)).filter((event) => event.type === type) as SessionEvent<T>[];
  }

  private async index(state: SessionState, lease: Lease, events: SessionEvent[]): Promise<StoredSession> {
    const { tenant } = this;
    const session_id = state.sessionId;
    for (const event of events) {
      const row = { tenant, session_id };
      if (event.type === "message.queued") {
        const { messageId: id, turnId: turn_id } = event.message;
        await this.db
          .insertInto("messages")
          .values({ ...row, id, turn_id })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      } else if (event.type === "approval.requested") {
        await this.db
          .insertInto("approvals")
          .values({ ...row, id: event.approvalId })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
    }
    const [saved] = await saveSession(this.db, {
      ...{ tenant, id: session_id, cwd: state.cwd, folder_id: state.folderId },
      waiting_for_key: state.turn?.waitingForKey ?? null,
      lease_holder: lease.holder,
      lease_epoch: lease.epoch,
      state_version: STATE_VERSION,
      state: JSON.stringify(state),
    });
    return { state, lease, revision: saved?.revision ?? 0 };
  }

  /** Events after `afterSeq`, oldest first. */
  async eventsAfter(sessionId: string, afterSeq: number, limit?: number): Promise<SessionEvent[]> {
    const query = this.db
      .selectFrom("events")
      .select("body")
      .where("tenant", "=", this.tenant)
      .where("session_id", "=", sessionId)
      .where("seq", ">", afterSeq)
      .orderBy("seq");
    return (await (limit ? query.limit(limit) : query).execute()).map(({ body }) => JSON.parse(body) as SessionEvent);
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

  private async fromRow(row: Selectable<Tables["sessions"]>): Promise<StoredSession> {
    const state = row.state_version === STATE_VERSION ? parseState(row.state) : undefined;
    return {
      state: state?.sessionId === row.id ? state : await this.rebuildState(row.id),
      lease: { holder: row.lease_holder, epoch: row.lease_epoch },
      revision: row.revision,
    };
  }

  private async rebuildState(sessionId: string): Promise<SessionState> {
    const [created, ...rest] = await this.eventsAfter(sessionId, 0);
    return rest.reduce(reduce, initialState(sessionId, created as SessionEvent<"session.created">));
  }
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
