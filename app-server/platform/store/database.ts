import { Kysely, SqliteDialect, type SqliteDatabase, type SqliteStatement } from "kysely";
import { closeSync, existsSync, openSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { privateFolder } from "../installation";
import { damagedStore, isDamage, type StorePlace } from "./damage";
import { tryLock } from "./file-lock";
import { createIndexTables, INDEX_TABLES } from "./index-tables";
import { migrationsAfter, requireKnownSchema, SCHEMA_VERSION, type Tables } from "./migrations";
import type { OpenSqlite } from "./sqlite";
import type { SqliteConnection } from "./sqlite-connection";
import { lockStore } from "./step-queries";

const BUSY_WAIT_MS = 30_000;

export interface Database {
  db: Kysely<Tables>;
  /** A transaction. A tenant's writers take turns, across processes too. After a broken connection `work` may run again. */
  write<T>(tenant: string, work: (db: Kysely<Tables>) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export interface SqliteStore extends Database {
  /** Runs `work` on the connection itself, between transactions. */
  withConnection<T>(work: (sqlite: SqliteConnection) => T): Promise<T>;
}

/**
 * The open stores, by file. Two connections in one thread would deadlock, as one would block while the other held the
 * lock.
 */
const shared = new Map<string, { store: Promise<SqliteStore>; users: number }>();

/** Opens a store, and brings it up to date. */
export async function openDatabase(open: OpenSqlite, place: StorePlace): Promise<SqliteStore> {
  const file = join(realpathSync.native(privateFolder(dirname(place.file))), basename(place.file));
  const entry = shared.get(file) ?? { store: connect(open, { file, folder: privateFolder(place.folder) }), users: 0 };
  shared.set(file, entry);
  entry.users++;
  const store = await entry.store.catch((error: unknown) => {
    shared.delete(file);
    throw error;
  });
  async function close(): Promise<void> {
    if (--entry.users) return;
    shared.delete(file);
    await store.close();
  }
  return { ...store, close };
}

/** Undefined if the backup is in another format than this release's. It is never migrated. */
export function openBackup(open: OpenSqlite, place: StorePlace): SqliteStore | undefined {
  const sqlite = open(place.file, { fileMustExist: true });
  let store;
  try {
    if (versionOf(sqlite) === SCHEMA_VERSION && hasIndexTables(sqlite)) store = storeOn(sqlite, place);
    return store;
  } finally {
    if (!store) sqlite.close();
  }
}

function storeOn(sqlite: SqliteConnection, place: StorePlace): SqliteStore {
  // A commit survives any crash of the process. Only a power cut can cost the last ones; the file stays whole.
  sqlite.exec("PRAGMA synchronous = NORMAL");
  // What is deleted is overwritten, and does not linger in free pages.
  sqlite.exec("PRAGMA secure_delete = ON");
  // The two builds of SQLite have different defaults. This is 16 MB.
  sqlite.exec("PRAGMA cache_size = -16000");
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: withStatementCache(sqlite, place) }) });
  return {
    db,
    write: (_, work) =>
      db.transaction().execute(async (transaction) => {
        for (const { version } of await lockStore(transaction, {})) requireKnownSchema(version);
        return work(transaction);
      }),
    withConnection: (work) => db.connection().execute(async () => explainingDamage(place, () => work(sqlite))),
    async close() {
      await db.destroy();
      // Kysely closes only a connection that it has used.
      sqlite.close();
    },
  };
}

async function connect(open: OpenSqlite, place: StorePlace): Promise<SqliteStore> {
  const { file, folder } = place;
  let sqlite: SqliteConnection | undefined;
  try {
    if (!sizeOf(file)) await withMigrationLock(open, folder, async () => create(open, place));
    const opened = open(file, { timeout: BUSY_WAIT_MS });
    sqlite = opened;
    requireKnownSchema(versionOf(opened));
    const store = storeOn(opened, place);
    if (versionOf(opened) < SCHEMA_VERSION || !hasIndexTables(opened))
      await withMigrationLock(open, folder, () => migrate(opened, store.db, folder));
    return store;
  } catch (error) {
    sqlite?.close();
    if (error instanceof TillerError) throw error;
    if (isDamage(error)) throw damagedStore(place, messageOf(error));
    throw new TillerError("internal", `Cannot open ${file}: ${messageOf(error)}. The file is left as it is.`);
  }
}

async function withMigrationLock(open: OpenSqlite, folder: string, work: () => Promise<void>): Promise<void> {
  const lock = join(folder, "migration.lock");
  if (!existsSync(lock)) closeSync(openSync(lock, "a", 0o600));
  const release = tryLock(open, lock, BUSY_WAIT_MS);
  if (!release) throw new Error("another process is still upgrading it");
  await work().finally(release);
}

function sizeOf(file: string): number | undefined {
  return statSync(file, { throwIfNoEntry: false })?.size;
}

/** SQLite would take an emptied file for a new one. A store that has been used has a `hosts` folder beside it. */
function create(open: OpenSqlite, place: StorePlace): void {
  const { file, folder } = place;
  const size = sizeOf(file);
  if (size) return; // Another process got there first.
  if (size === 0 && existsSync(join(folder, "hosts"))) throw damagedStore(place, "it is empty");
  // SQLite gives the WAL the permissions of this file.
  closeSync(openSync(file, "a", 0o600));
  const sqlite = open(file, { timeout: BUSY_WAIT_MS });
  try {
    sqlite.exec("PRAGMA journal_mode = WAL");
  } finally {
    sqlite.close();
  }
}

function explainingDamage<T>(place: StorePlace, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw isDamage(error) ? damagedStore(place, messageOf(error)) : error;
  }
}

/** Kysely prepares a statement each time it runs one. Values are always parameters, so the texts are few. */
function withStatementCache(sqlite: SqliteConnection, place: StorePlace): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  function prepare(text: string): SqliteStatement {
    const statement = explainingDamage(place, () => sqlite.prepare(text));
    return {
      reader: statement.reader,
      all: (values) => explainingDamage(place, () => statement.all(values)),
      run: (values) => explainingDamage(place, () => statement.run(values)),
      iterate: (values) => explainingDamage(place, () => statement.all(values)).values(),
    };
  }
  return {
    close: () => void sqlite.close(),
    prepare(given) {
      // SQLite rolls back by itself when the disk is full, and a second rollback's error would hide that one.
      const text = given === "rollback" && !sqlite.inTransaction ? "select 1" : given;
      const statement = statements.get(text) ?? prepare(text);
      statements.set(text, statement);
      return statement;
    },
  };
}

function versionOf(sqlite: SqliteConnection): number {
  if (!sqlite.prepare("SELECT 1 FROM sqlite_master WHERE name = 'schema_info'").get()) return 0;
  const row = sqlite.prepare("SELECT version FROM schema_info").get() as { version: number } | undefined;
  return row?.version as number;
}

function hasIndexTables(sqlite: SqliteConnection): boolean {
  const tables = sqlite.prepare("SELECT name FROM sqlite_master").all() as { name: string }[];
  return INDEX_TABLES.every((name) => tables.some((table) => table.name === name));
}

async function migrate(sqlite: SqliteConnection, db: Kysely<Tables>, home: string): Promise<void> {
  const from = versionOf(sqlite);
  requireKnownSchema(from);
  if (from === SCHEMA_VERSION && hasIndexTables(sqlite)) return; // Another process got there first.
  if (sqlite.prepare("SELECT 1 FROM sqlite_master").get()) {
    const backup = join(privateFolder(home, "backups"), `tiller-format-${from}-${Date.now()}.db`);
    closeSync(openSync(backup, "w", 0o600));
    await sqlite.backup(backup);
  }
  sqlite.exec("PRAGMA journal_mode = WAL");
  await db.transaction().execute(async (transaction) => {
    await transaction.schema.createTable("schema_info").ifNotExists().addColumn("version", "integer").execute();
    await transaction.deleteFrom("schema_info").execute();
    await transaction.insertInto("schema_info").values({ version: SCHEMA_VERSION }).execute();
    for (const migration of migrationsAfter(from)) await migration(transaction);
    if (!hasIndexTables(sqlite)) await createIndexTables(transaction);
  });
}
