// Makes the addon of @photostructure/sqlite, a port of `node:sqlite`, behave as better-sqlite3 does. It asks only for
// Node-API 8 and glibc 2.29, so it runs on the Node 20 of Cursor's remote server and on older Linux systems.

import type * as Library from "@photostructure/sqlite";
import { accessSync } from "node:fs";
import type { OpenSqlite, Statement } from "./sqlite-connection";

type Addon = Pick<typeof Library, "DatabaseSync" | "backup">;

/** This is better-sqlite3's default. The addon's own is not to wait. */
const DEFAULT_TIMEOUT_MS = 5000;

export function portableSqlite(addon: Addon): OpenSqlite {
  return (file, { timeout = DEFAULT_TIMEOUT_MS, readonly = false, fileMustExist = false } = {}) => {
    if (fileMustExist) accessSync(file);
    const database = withCodes(() => new addon.DatabaseSync(file, { timeout, readOnly: readonly }));
    return {
      name: file,
      get inTransaction() {
        return database.isOpen && database.isTransaction;
      },
      prepare: (sql) => statementOn(withCodes(() => database.prepare(sql))),
      exec: (sql) => withCodes(() => database.exec(sql)),
      backup: (target) => addon.backup(database, target),
      close() {
        if (database.isOpen) database.close();
      },
    };
  };
}

function statementOn(statement: Library.StatementSyncInstance): Statement {
  // Otherwise an integer over 2^53 throws. As the last row id it would do so after any later statement had taken effect.
  statement.setReadBigInts(true);
  return {
    reader: statement.columns().length > 0,
    run: (...values) => withCodes(() => statement.run(...bindable(values))),
    get: (...values) => withUsualTypes(withCodes<unknown>(() => statement.get(...bindable(values)))),
    all: (...values) => withCodes<unknown[]>(() => statement.all(...bindable(values))).map(withUsualTypes),
  };
}

/** The addon would cut a text short at a NUL, so that is replaced, as it is for PostgreSQL. */
function bindable(values: unknown[]): unknown[] {
  return values.flat().map((value) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value));
}

function withUsualTypes(found: unknown): unknown {
  const row = found as Record<string, unknown> | undefined;
  for (const column in row) {
    const value = row[column];
    if (typeof value === "bigint") row[column] = Number(value);
    else if (value instanceof Uint8Array) row[column] = Buffer.from(value.buffer, value.byteOffset, value.length);
  }
  return row;
}

function withCodes<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    const failure = error as { code?: string; sqliteCodeName?: string };
    failure.code = failure.sqliteCodeName ?? failure.code;
    throw error;
  }
}
