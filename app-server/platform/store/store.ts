import type { Kysely, Selectable } from "kysely";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { initialState, reduce, STATE_VERSION } from "../../../shared/state/session";
import { requireKnownSchema } from "./database";
import type { Tables } from "./migrations";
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
  afterRevision?: number;
  beforeRevision?: number;
  leased?: true;
  waitingForKey?: true;
  limit?: number;
}

/** One tenant's view of the database. */
export class Store {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly tenant: string,
  ) {}

  /** A write transaction. Writers take turns, across processes too. */
  write<T>(work: (store: Store) => Promise<T>): Promise<T> {
    return this.db.transaction().execute(async (transaction) => {
      for (const { version } of await lockStore(transaction, {})) requireKnownSchema(version);
      return work(new Store(transaction, this.tenant));
    });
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
    if (filter.afterRevision !== undefined) query = query.where("revision", ">", filter.afterRevision);
    if (filter.beforeRevision !== undefined) query = query.where("revision", "<", filter.beforeRevision);
    if (filter.waitingForKey) query = query.where("waiting_for_key", "is not", null);
    if (filter.limit) query = query.limit(filter.limit);
    return Promise.all((await query.execute()).map((row) => this.fromRow(row)));
  }

  /** Appends events, together with everything that is derived from them. Call it inside `write`. */
  async save(state: SessionState, lease: Lease, events: SessionEvent[]): Promise<StoredSession> {
    const { tenant } = this;
    const session_id = state.sessionId;
    for (const event of events) {
      const row = { tenant, session_id };
      await insertEvent(this.db, { ...row, seq: event.seq, body: JSON.stringify(event) });
      if (event.type === "message.queued") {
        const { messageId: id, turnId: turn_id } = event.message;
        await this.db
          .insertInto("messages")
          .values({ ...row, id, turn_id })
          .execute();
      } else if (event.type === "approval.requested") {
        await this.db
          .insertInto("approvals")
          .values({ ...row, id: event.approvalId })
          .execute();
      }
    }
    const [saved] = await saveSession(this.db, {
      ...{ tenant, id: session_id, cwd: state.cwd },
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
    const isCurrent = row.state_version === STATE_VERSION;
    return {
      state: isCurrent ? (JSON.parse(row.state) as SessionState) : await this.rebuildState(row.id),
      lease: { holder: row.lease_holder, epoch: row.lease_epoch },
      revision: row.revision,
    };
  }

  private async rebuildState(sessionId: string): Promise<SessionState> {
    const [created, ...rest] = await this.eventsAfter(sessionId, 0);
    return rest.reduce(reduce, initialState(sessionId, created as SessionEvent<"session.created">));
  }
}
