// The tables that follow from the log. They only save reading it, so they can be dropped and made again.

import type { Kysely } from "kysely";
import type { Tables } from "./migrations";

export const INDEX_TABLES = ["sessions", "messages", "approvals"] as const;

export async function createIndexTables({ schema }: Kysely<Tables>): Promise<void> {
  await schema
    .createTable("sessions")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("cwd", "text", (column) => column.notNull())
    .addColumn("folder_id", "text")
    .addColumn("revision", "bigint", (column) => column.notNull())
    .addColumn("waiting_for_key", "text")
    .addColumn("lease_holder", "text")
    .addColumn("lease_epoch", "integer", (column) => column.notNull())
    .addColumn("state_version", "integer", (column) => column.notNull())
    .addColumn("state", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("sessions_key", ["tenant", "id"])
    .execute();
  await schema.createIndex("sessions_by_revision").on("sessions").columns(["tenant", "revision"]).execute();
  await schema.createIndex("sessions_by_folder").on("sessions").columns(["tenant", "cwd", "revision"]).execute();
  await schema.createIndex("sessions_by_holder").on("sessions").columns(["tenant", "lease_holder"]).execute();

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
}
