import type { Kysely } from "kysely";

/** Migration N is at index N - 1. A released migration never changes: add another. */
export const migrations: ((db: Kysely<Tables>) => Promise<void>)[] = [
  async function createLog({ schema }) {
    await schema
      .createTable("events")
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("session_id", "text", (column) => column.notNull())
      .addColumn("seq", "integer", (column) => column.notNull())
      .addColumn("body", "text", (column) => column.notNull())
      .addPrimaryKeyConstraint("events_key", ["tenant", "session_id", "seq"])
      .execute();

    await schema
      .createTable("sessions")
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("id", "text", (column) => column.notNull())
      .addColumn("cwd", "text", (column) => column.notNull())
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
  },
];

export const SCHEMA_VERSION = migrations.length;

/** The tables as the last migration leaves them. All but `events` and the lease follow from the log. */
export interface Tables {
  schema_info: { version: number };
  events: { tenant: string; session_id: string; seq: number; body: string };
  sessions: {
    tenant: string;
    id: string;
    cwd: string;
    /** Grows with every write to any of the tenant's sessions, so it orders lists and tells others what is new. */
    revision: number;
    waiting_for_key: string | null;
    lease_holder: string | null;
    lease_epoch: number;
    state_version: number;
    state: string;
  };
  messages: { tenant: string; session_id: string; id: string; turn_id: string };
  approvals: { tenant: string; id: string; session_id: string };
}
