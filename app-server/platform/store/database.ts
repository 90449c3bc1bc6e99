import type Sqlite from "better-sqlite3";
import { Kysely, SqliteDialect, type SqliteDatabase, type SqliteStatement } from "kysely";
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { privateFolder } from "../installation";
import { tryLock } from "./file-lock";
import { createIndexTables, INDEX_TABLES } from "./index-tables";
import { migrations, SCHEMA_VERSION, type Tables } from "./migrations";
import type { OpenSqlite } from "./sqlite";
import { lockStore } from "./step-queries";

const BUSY_WAIT_MS = 30_000;

export interface Database {
  db: Kysely<Tables>;
  /** A transaction. A tenant's writers take turns, across processes too. After a broken connection `work` may run again. */
  write<T>(tenant: string, work: (db: Kysely<Tables>) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** `folder` takes what belongs beside the file: locks and backups. */
export interface StorePlace {
  file: string;
  folder: string;
}

/** Two connections in one thread would deadlock: one waits for the lock without letting the other finish. */
const shared = new Map<string, { db: Promise<Kysely<Tables>>; users: number }>();

/** Opens a store, and brings it up to date. */
export async function openDatabase(open: OpenSqlite, place: StorePlace): Promise<Database> {
  const file = join(realpathSync.native(privateFolder(dirname(place.file))), basename(place.file));
  const entry = shared.get(file) ?? { db: connect(open, file, privateFolder(place.folder)), users: 0 };
  shared.set(file, entry);
  entry.users++;
  const db = await entry.db.catch((error: unknown) => {
    shared.delete(file);
    throw error;
  });
  async function close(): Promise<void> {
    if (--entry.users) return;
    shared.delete(file);
    await db.destroy();
  }
  const write: Database["write"] = (_, work) =>
    db.transaction().execute(async (transaction) => {
      for (const { version } of await lockStore(transaction, {})) requireKnownSchema(version);
      return work(transaction);
    });
  return { db, write, close };
}

async function connect(open: OpenSqlite, file: string, home: string): Promise<Kysely<Tables>> {
  const sqlite = open(file, { timeout: BUSY_WAIT_MS });
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: withStatementCache(sqlite) }) });
  try {
    // A commit survives any crash of the process. Only a power cut can cost the last ones; the file stays whole.
    sqlite.pragma("synchronous = NORMAL");
    if (versionOf(sqlite) < SCHEMA_VERSION || (versionOf(sqlite) === SCHEMA_VERSION && !hasIndexTables(sqlite))) {
      const release = tryLock(open, join(home, "migration.lock"), BUSY_WAIT_MS);
      if (!release) throw new Error("another process is still upgrading it");
      await migrate(sqlite, db, home).finally(release);
    }
    requireKnownSchema(versionOf(sqlite));
    return db;
  } catch (error) {
    sqlite.close();
    if (error instanceof TillerError) throw error;
    throw new TillerError("internal", `Cannot open ${file}: ${messageOf(error)}. The file is left as it is.`);
  }
}

export function requireKnownSchema(version: number): void {
  if (version <= SCHEMA_VERSION) return;
  throw new TillerError(
    "storeTooNew",
    `A newer Tiller has upgraded your sessions to format ${version}, and this one knows format ${SCHEMA_VERSION}. Update Tiller.`,
  );
}

/** Kysely prepares a statement each time it runs one. Values are always parameters, so the texts are few. */
function withStatementCache(sqlite: Sqlite.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    close: () => void sqlite.close(),
    prepare(given) {
      // SQLite rolls back by itself when the disk is full, and a second rollback's error would hide that one.
      const text = given === "rollback" && !sqlite.inTransaction ? "select 1" : given;
      const statement = statements.get(text) ?? sqlite.prepare(text);
      statements.set(text, statement);
      return statement;
    },
  };
}

function versionOf(sqlite: Sqlite.Database): number {
  if (!sqlite.prepare("SELECT 1 FROM sqlite_master WHERE name = 'schema_info'").get()) return 0;
  return sqlite.prepare("SELECT version FROM schema_info").pluck().get() as number;
}

function hasIndexTables(sqlite: Sqlite.Database): boolean {
  const tables = sqlite.prepare("SELECT name FROM sqlite_master").pluck().all();
  return INDEX_TABLES.every((name) => tables.includes(name));
}

async function migrate(sqlite: Sqlite.Database, db: Kysely<Tables>, home: string): Promise<void> {
  const from = versionOf(sqlite);
  if (from > SCHEMA_VERSION || (from === SCHEMA_VERSION && hasIndexTables(sqlite))) return; // Another process got there first.
  if (sqlite.prepare("SELECT 1 FROM sqlite_master").get()) {
    await sqlite.backup(join(privateFolder(home, "backups"), `tiller-format-${from}-${Date.now()}.db`));
  }
  sqlite.pragma("journal_mode = WAL");
  await db.transaction().execute(async (transaction) => {
    await transaction.schema.createTable("schema_info").ifNotExists().addColumn("version", "integer").execute();
    await transaction.deleteFrom("schema_info").execute();
    await transaction.insertInto("schema_info").values({ version: SCHEMA_VERSION }).execute();
    for (const migration of migrations.slice(from)) await migration(transaction);
    if (!hasIndexTables(sqlite)) await createIndexTables(transaction);
  });
}
