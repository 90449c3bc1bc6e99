import { sql, type Generated, type Kysely } from "kysely";
import { TillerError } from "../../../shared/protocol/errors";
import { dialectOf } from "./dialect";

type Migration = (db: Kysely<Tables>) => Promise<void>;

/** The format that the baseline creates. No earlier format was released. */
const BASELINE_VERSION = 4;

/**
 * The baseline, and then one migration for each later format. A released migration never changes, so add another. To
 * change the tables of index-tables.ts, add one that drops them.
 */
const migrations: Migration[] = [createBaseline];

export const SCHEMA_VERSION = BASELINE_VERSION + migrations.length - 1;

/** The migrations that bring a store up to date. A new store has version 0. */
export function migrationsAfter(version: number): Migration[] {
  return version === 0 ? migrations : migrations.slice(version - BASELINE_VERSION + 1);
}

/** Throws unless this Tiller can use or migrate a store of that version. */
export function requireKnownSchema(version: number): void {
  if (version > SCHEMA_VERSION)
    throw new TillerError(
      "storeTooNew",
      `A newer Tiller has upgraded your sessions to format ${version}, and this one knows format ${SCHEMA_VERSION}. Update Tiller.`,
    );
  if (version > 0 && version < BASELINE_VERSION)
    throw new TillerError(
      "internal",
      `The store has format ${version}, which only development builds wrote, and Tiller reads format ${BASELINE_VERSION} or later. ` +
        "It is left as it is. To start with an empty store, run `tiller store reset`, or give a team server a new database.",
    );
}

async function createBaseline(db: Kysely<Tables>): Promise<void> {
  const { schema } = db;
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

  await schema
    .createTable("file_images")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("session_id", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("size", "integer", (column) => column.notNull())
    .addColumn("used_at", "bigint", (column) => column.notNull())
    .addColumn("bytes", "bytea", (column) => column.notNull())
    .addPrimaryKeyConstraint("file_images_key", ["tenant", "session_id", "id"])
    .execute();
  await schema.createIndex("file_images_by_age").on("file_images").columns(["tenant", "used_at", "size"]).execute();

  await schema
    .createTable("projects")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("path", "text", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("projects_key", ["tenant", "path"])
    .execute();

  await schema
    .createTable("triggers")
    .addColumn("position", dialectOf(db).counter, (column) => column.primaryKey())
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("project", "text", (column) => column.notNull())
    .addColumn("thread_id", "text", (column) => column.notNull())
    .addColumn("fate", "text", (column) => column.notNull())
    .addColumn("received_at", "bigint", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addUniqueConstraint("triggers_key", ["tenant", "id"])
    .execute();
  await schema.createIndex("triggers_by_thread").on("triggers").columns(["tenant", "thread_id", "fate"]).execute();
  await schema.createIndex("triggers_by_fate").on("triggers").columns(["tenant", "fate"]).execute();

  await schema
    .createTable("documents")
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("key", "text", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("documents_key", ["tenant", "key"])
    .execute();
}

/** The tables as the last migration and index-tables.ts leave them. */
export interface Tables {
  schema_info: { version: number };
  events: { tenant: string; session_id: string; seq: number; body: string };
  sessions: {
    tenant: string;
    id: string;
    cwd: string;
    folder_id: string | null;
    project: string;
    root_id: string;
    kind: string;
    status: string;
    archived: number;
    /** The session's group in a list's order. See `rankOf`. */
    rank: number;
    active_at: number;
    /**
     * Grows with every write to any of the tenant's sessions, so other processes can ask what has changed since a
     * revision.
     */
    revision: number;
    /** The provider whose key, or the machine, that the turn waits for. */
    waiting_for: string | null;
    lease_holder: string | null;
    lease_epoch: number;
    /** The id of the session's queue entry, in a cluster. */
    lease_job: string | null;
    state_version: number;
    state: string;
  };
  blobs: { tenant: string; id: string; bytes: Buffer };
  spend: { tenant: string; day: string; tokens: number; usd: number };
  trust: { tenant: string; folder: string; trusted: number };
  file_images: { tenant: string; session_id: string; id: string; size: number; used_at: number; bytes: Buffer };
  projects: { tenant: string; path: string; body: string };
  triggers: {
    position: Generated<number>;
    tenant: string;
    id: string;
    project: string;
    thread_id: string;
    fate: string;
    received_at: number;
    body: string;
  };
  documents: { tenant: string; key: string; body: string };
  follows: { tenant: string; session_id: string; thread_id: string };
  /** The event index: a row for each event that can be found by its type. See event-index.ts. */
  marks: { id: Generated<number>; tenant: string; session_id: string; seq: number; type: string };
  /** The full-text index. Its `rowid` is the `id` of a row in `marks`. */
  search: { rowid: number; words: string };
  blob_uses: { tenant: string; session_id: string; blob_id: string };
  messages: { tenant: string; session_id: string; id: string; turn_id: string };
  proposals: { tenant: string; id: string; session_id: string; status: string; body: string };
  approvals: { tenant: string; id: string; session_id: string };
}
