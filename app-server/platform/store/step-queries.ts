// The queries that run on every append, prepared once.

import { sql, type RawBuilder } from "kysely";
import type { Tables } from "./migrations";
import { prepared } from "./prepared";

type SessionKey = Pick<Tables["sessions"], "tenant" | "id">;

/**
 * A write that changes nothing. It takes the write lock before anything is read, and returns the format, which another
 * process may have upgraded.
 */
export const lockStore = prepared((db, _: Record<string, never>) =>
  db
    .updateTable("schema_info")
    .set({ version: sql`version` })
    .returning("version"),
);

export const selectSession = prepared((db, { tenant, id }: SessionKey) =>
  db.selectFrom("sessions").selectAll().where("tenant", "=", tenant).where("id", "=", id),
);

export const insertEvent = prepared(
  (db, { tenant, session_id, seq, body }: { tenant: string; session_id: string; seq: number; body: string }) =>
    db.insertInto("events").values({ tenant, session_id, seq, body }),
);

export const insertMessage = prepared((db, { tenant, session_id, id, turn_id }: Tables["messages"]) =>
  db.insertInto("messages").values({ tenant, session_id, id, turn_id }),
);

export const insertMark = prepared((db, { tenant, session_id, seq, type }: Omit<Tables["marks"], "id">) =>
  db.insertInto("marks").values({ tenant, session_id, seq, type }).returning("id"),
);

/** A JavaScript number is bound as a float, which a full-text table does not take for an id. */
export const insertWords = prepared((db, { rowid, words }: Tables["search"]) =>
  db.insertInto("search").values({ rowid: sql`cast(${rowid} as integer)`, words }),
);

export const saveSession = prepared((db, values: Omit<Tables["sessions"], "revision">) => {
  const { tenant, id, cwd, folder_id, project, root_id, kind, status, archived, rank, active_at } = values;
  const { waiting_for, lease_holder, lease_epoch, lease_job, state_version, state } = values;
  const columns = {
    cwd,
    folder_id,
    project,
    root_id,
    kind,
    status,
    archived,
    rank,
    active_at,
    waiting_for,
    lease_holder,
    lease_epoch,
    lease_job,
    state_version,
    state,
    revision: nextRevision(tenant),
  };
  return db
    .insertInto("sessions")
    .values({ tenant, id, ...columns })
    .onConflict((conflict) => conflict.columns(["tenant", "id"]).doUpdateSet(columns))
    .returning("revision");
});

export function nextRevision(tenant: string): RawBuilder<number> {
  return sql`(select coalesce(max(revision), 0) + 1 from sessions where tenant = ${tenant})`;
}
