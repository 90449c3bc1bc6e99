// The tables that are derived from the logs. They only save reading a log, so they can be dropped and rebuilt.

import { sql, type Kysely, type SqlBool } from "kysely";
import { dialectOf } from "./dialect";
import type { Tables } from "./migrations";

export const INDEX_TABLES = [
  "sessions",
  "messages",
  "approvals",
  "proposals",
  "follows",
  "marks",
  "search",
  "blob_uses",
] as const;

/**
 * Most sessions are chats, so a partial index covers the others. A query must contain this exact condition to use it.
 */
export const IS_NOT_CHAT = sql<SqlBool>`kind <> 'chat'`;

/** Drops the tables and creates them empty. `Store.unindexed` then lists every session. */
export async function createIndexTables(db: Kysely<Tables>): Promise<void> {
  const { schema } = db;
  const dialect = dialectOf(db);
  for (const table of INDEX_TABLES) await schema.dropTable(table).ifExists().execute();
  await schema
    .createTable("sessions")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("cwd", "text", (column) => column.notNull())
    .addColumn("folder_id", "text")
    .addColumn("project", "text", (column) => column.notNull())
    .addColumn("root_id", "text", (column) => column.notNull())
    .addColumn("kind", "text", (column) => column.notNull())
    .addColumn("status", "text", (column) => column.notNull())
    .addColumn("archived", "integer", (column) => column.notNull())
    .addColumn("rank", "integer", (column) => column.notNull())
    .addColumn("active_at", "bigint", (column) => column.notNull())
    .addColumn("revision", "bigint", (column) => column.notNull())
    .addColumn("waiting_for", "text")
    .addColumn("lease_holder", "text")
    .addColumn("lease_epoch", "integer", (column) => column.notNull())
    .addColumn("lease_job", "text")
    .addColumn("state_version", "integer", (column) => column.notNull())
    .addColumn("state", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("sessions_key", ["tenant", "id"])
    .execute();
  const indexes = {
    revision: ["revision"],
    folder: ["folder_id", "cwd"],
    holder: ["lease_holder"],
    tree: ["root_id"],
    order: ["rank", "active_at desc", "id desc"],
    project: ["project", "rank", "active_at desc", "id desc"],
  };
  for (const [name, columns] of Object.entries(indexes))
    await schema
      .createIndex(`sessions_by_${name}`)
      .on("sessions")
      .columns(["tenant", ...columns])
      .execute();
  await schema
    .createIndex("sessions_by_kind")
    .on("sessions")
    .columns(["tenant", "kind", ...indexes.order])
    .where(IS_NOT_CHAT)
    .execute();

  await schema
    .createTable("messages")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("turn_id", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("messages_key", ["tenant", "session_id", "id"])
    .execute();

  await schema
    .createTable("approvals")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("approvals_key", ["tenant", "id"])
    .execute();
  await schema.createIndex("approvals_by_session").on("approvals").columns(["tenant", "session_id"]).execute();

  await schema
    .createTable("proposals")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addColumn("status", "text", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("proposals_key", ["tenant", "id"])
    .execute();

  await schema
    .createTable("follows")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("thread_id", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("follows_key", ["tenant", "thread_id", "session_id"])
    .execute();

  await schema
    .createTable("marks")
    .addColumn("id", dialect.counter, (column) => column.primaryKey())
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addColumn("seq", "integer", (column) => column.notNull())
    .addColumn("type", "text", (column) => column.notNull())
    .execute();
  await schema.createIndex("marks_by_type").on("marks").columns(["tenant", "session_id", "type", "seq"]).execute();
  for (const statement of dialect.createSearch) await statement.execute(db);

  await schema
    .createTable("blob_uses")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addColumn("blob_id", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("blob_uses_key", ["tenant", "session_id", "blob_id"])
    .execute();
}
