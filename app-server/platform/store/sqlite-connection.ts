// The part of better-sqlite3's interface that Tiller uses, and that portable-sqlite.ts therefore has to match.

export interface SqliteOptions {
  /** How long to wait for a lock, in milliseconds. */
  timeout?: number;
  readonly?: boolean;
  fileMustExist?: boolean;
}

/** Values are bound by position, and come one by one or as a list. */
export interface Statement {
  /** Whether it returns rows. */
  readonly reader: boolean;
  run(...values: unknown[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  get(...values: unknown[]): unknown;
  all(...values: unknown[]): unknown[];
}

/** An error's `code` starts with the name of SQLite's result code, such as `SQLITE_BUSY`. */
export interface SqliteConnection {
  /** The file's path. */
  readonly name: string;
  readonly inTransaction: boolean;
  prepare(sql: string): Statement;
  exec(sql: string): void;
  backup(file: string): Promise<unknown>;
  /** Closing twice does no harm. */
  close(): void;
}

export type OpenSqlite = (file: string, options?: SqliteOptions) => SqliteConnection;
