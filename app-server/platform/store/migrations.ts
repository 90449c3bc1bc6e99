import { sql, type Kysely } from "kysely";

/**
 * Migration N is at index N - 1. A released migration never changes: add another. To change the tables of
 * index-tables.ts, add one that drops them.
 */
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
    // Finds each session's first event without reading the others.
    await schema
      .createIndex("events_that_create")
      .on("events")
      .columns(["tenant", "session_id"])
      .where(sql<boolean>`seq = 1`)
      .execute();

    await schema
      .createTable("blobs")
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("id", "text", (column) => column.notNull())
      .addColumn("bytes", "bytea", (column) => column.notNull())
      .addPrimaryKeyConstraint("blobs_key", ["tenant", "id"])
      .execute();

    await schema
      .createTable("spend")
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("day", "text", (column) => column.notNull())
      .addColumn("tokens", "double precision", (column) => column.notNull())
      .addColumn("usd", "double precision", (column) => column.notNull())
      .addPrimaryKeyConstraint("spend_key", ["tenant", "day"])
      .execute();

    await schema
      .createTable("trust")
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("folder", "text", (column) => column.notNull())
      .addColumn("trusted", "integer", (column) => column.notNull())
      .addPrimaryKeyConstraint("trust_key", ["tenant", "folder"])
      .execute();
  },
];

export const SCHEMA_VERSION = migrations.length;

/** The tables as the last migration and index-tables.ts leave them. */
export interface Tables {
  schema_info: { version: number };
  events: { tenant: string; session_id: string; seq: number; body: string };
  sessions: {
    tenant: string;
    id: string;
    cwd: string;
    folder_id: string | null;
    /** Grows with every write to any of the tenant's sessions, so it orders lists and tells others what is new. */
    revision: number;
    waiting_for_key: string | null;
    lease_holder: string | null;
    lease_epoch: number;
    state_version: number;
    state: string;
  };
  blobs: { tenant: string; id: string; bytes: Buffer };
  spend: { tenant: string; day: string; tokens: number; usd: number };
  trust: { tenant: string; folder: string; trusted: number };
  messages: { tenant: string; session_id: string; id: string; turn_id: string };
  approvals: { tenant: string; id: string; session_id: string };
}
