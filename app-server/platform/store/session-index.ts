// Keeps the tables that are derived from the logs up to date.

import { sql } from "kysely";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { STATE_VERSION } from "../../../shared/state/session";
import { rankOf, statusOf } from "../../../shared/state/status";
import { dialectOf } from "./dialect";
import { blobsOf, changesNames, indexTextOf, namesOf } from "./event-index";
import { Proposals } from "./proposals";
import { wordsOf, type Term } from "./search-words";
import { TenantTable } from "./side-tables";
import { insertMark, insertMessage, insertWords, nextRevision, saveSession } from "./step-queries";

export interface Lease {
  holder: string | null;
  /** Grows with every new holder, which fences off the one before. */
  epoch: number;
  /** In a cluster, the id of the queue entry whose worker node may claim the session. */
  queueEntryId?: string;
}

/** A deleted session keeps an empty row with this status, from which other processes learn of the deletion. */
export const DELETED = "deleted";
/** The type of the index entry that holds a session's title, label and tags. */
const NAMES = "names";

export class SessionIndex extends TenantTable {
  /** Indexes the new events, and saves the state and the lease that follow from them. Returns the new revision. */
  async add(state: SessionState, lease: Lease, events: SessionEvent[]): Promise<number> {
    const { sessionId: id, forkedFrom, lineage, pinned } = state;
    for (const event of events) await this.addEvent(id, event);
    // The title that the first message gives needs no update here, because that message is indexed itself.
    if (events.some(changesNames)) {
      await this.removeFromEventIndex(id, NAMES);
      // The names belong to no event, so their entry has position 0.
      await this.addToEventIndex(id, 0, NAMES, namesOf(state));
    }
    const status = statusOf(state);
    const [saved] = await saveSession(this.db, {
      tenant: this.tenant,
      id,
      cwd: state.cwd,
      folder_id: state.folderId,
      project: state.project,
      root_id: (lineage ?? forkedFrom)?.rootId ?? id,
      kind: state.kind,
      status,
      archived: Number(state.archived),
      rank: rankOf({ status, pinned }),
      active_at: state.activeAt,
      waiting_for: state.turn?.waitingForKey ?? state.turn?.waitingForMachine?.name ?? null,
      lease_holder: lease.holder,
      lease_epoch: lease.epoch,
      lease_job: lease.queueEntryId ?? null,
      state_version: STATE_VERSION,
      state: JSON.stringify(state),
    });
    return saved?.revision ?? 0;
  }

  /**
   * Removes a session's index entries, except for its row in `sessions`. Returns the blobs that no other session uses.
   */
  async clear(sessionId: string): Promise<string[]> {
    const { db, tenant } = this;
    const others = db.selectFrom("blob_uses as other").select("other.blob_id").where("other.tenant", "=", tenant);
    const unshared = await db
      .selectFrom("blob_uses")
      .select("blob_id")
      .where("tenant", "=", tenant)
      .where("session_id", "=", sessionId)
      .where("blob_id", "not in", others.where("other.session_id", "!=", sessionId))
      .execute();
    await this.removeFromEventIndex(sessionId);
    for (const table of ["messages", "approvals", "proposals", "follows", "blob_uses"] as const)
      await db.deleteFrom(table).where("tenant", "=", tenant).where("session_id", "=", sessionId).execute();
    return unshared.map(({ blob_id }) => blob_id);
  }

  /** Indexes the words of a session's names and messages again. */
  async rewriteWords(state: SessionState, messages: SessionEvent[]): Promise<void> {
    const texts = new Map([[0, namesOf(state)], ...messages.map((event) => [event.seq, indexTextOf(event)] as const)]);
    const marks = this.db
      .selectFrom("marks")
      .where("tenant", "=", this.tenant)
      .where("session_id", "=", state.sessionId);
    await this.db.deleteFrom("search").where("rowid", "in", marks.select("id")).execute();
    for (const { id, seq } of await marks.select(["id", "seq"]).execute())
      await this.addWords(id, texts.get(seq) ?? "");
  }

  /** Finds the first message that has the term in each of these sessions. */
  async firstMatches(sessionIds: string[], term: Term): Promise<{ sessionId: string; seq: number }[]> {
    const dialect = dialectOf(this.db);
    return this.db
      .selectFrom("search")
      .innerJoin("marks", "marks.id", "search.rowid")
      .select(({ fn }) => ["session_id as sessionId", fn.min("seq").as("seq")])
      .where(dialect.has(term))
      .where(dialect.unindexed("tenant"), "=", this.tenant)
      .where("session_id", "in", sessionIds)
      .where("type", "!=", NAMES)
      .groupBy("session_id")
      .execute();
  }

  async markDeleted(id: string): Promise<void> {
    const blank = { cwd: "", project: "", root_id: "", folder_id: null, state: "" };
    await this.db
      .updateTable("sessions")
      .set({ ...blank, status: DELETED, revision: nextRevision(this.tenant) })
      .where("tenant", "=", this.tenant)
      .where("id", "=", id)
      .execute();
  }

  private async addEvent(session_id: string, event: SessionEvent): Promise<void> {
    const row = { tenant: this.tenant, session_id };
    if (event.type === "message.queued")
      await insertMessage(this.db, { ...row, id: event.message.messageId, turn_id: event.message.turnId });
    if (event.type === "approval.requested" && !event.asker)
      await this.db
        .insertInto("approvals")
        .values({ ...row, id: event.approvalId })
        .execute();
    if (event.type === "proposal.filed" || event.type === "proposal.resolved")
      await new Proposals(this.db, this.tenant).add(session_id, event);
    if (event.type === "thread.followed")
      await this.db
        .insertInto("follows")
        .values({ ...row, thread_id: event.threadId })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    if (event.type === "thread.unfollowed")
      await this.db
        .deleteFrom("follows")
        .where((is) => is.and({ ...row, thread_id: event.threadId }))
        .execute();
    for (const blob_id of blobsOf(event))
      await this.db
        .insertInto("blob_uses")
        .values({ ...row, blob_id })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    const text = indexTextOf(event);
    if (text !== undefined) await this.addToEventIndex(session_id, event.seq, event.type, text);
  }

  /** The `marks` table finds an event by its type. The `search` table holds its words, under the id of that row. */
  private async addToEventIndex(session_id: string, seq: number, type: string, text: string): Promise<void> {
    const [entry] = await insertMark(this.db, { tenant: this.tenant, session_id, seq, type });
    if (entry) await this.addWords(entry.id, text);
  }

  private async addWords(rowid: number, text: string): Promise<void> {
    if (text) await insertWords(this.db, { rowid, words: dialectOf(this.db).indexed(wordsOf(text)) });
  }

  private async removeFromEventIndex(sessionId: string, type?: string): Promise<void> {
    const isSelected = sql<boolean>`tenant = ${this.tenant} and session_id = ${sessionId} ${type ? sql`and type = ${type}` : sql``}`;
    await this.db
      .deleteFrom("search")
      .where("rowid", "in", this.db.selectFrom("marks").select("id").where(isSelected))
      .execute();
    await this.db.deleteFrom("marks").where(isSelected).execute();
  }
}
