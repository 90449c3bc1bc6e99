// Locks that the kernel frees when their process dies, however it dies. SQLite has them on every system, and
// unlike a process id they cannot be mistaken after a reboot or across containers.

import { hasCode } from "../system-error";
import type { OpenSqlite } from "./sqlite";

/** Returns the function that releases the lock, or nothing if another holds it. */
export function tryLock(open: OpenSqlite, file: string, waitMs = 0): (() => void) | undefined {
  const database = open(file, { timeout: waitMs });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => void database.close();
  } catch (error) {
    database.close();
    if (hasCode(error, "SQLITE_BUSY")) return undefined;
    throw error;
  }
}

/** Only reads, so that two who ask at once do not take each other for the holder. */
export function isLocked(open: OpenSqlite, file: string): boolean {
  let database;
  try {
    database = open(file, { timeout: 0, readonly: true });
    database.pragma("schema_version");
    return false;
  } catch (error) {
    if (hasCode(error, "SQLITE_BUSY", "SQLITE_CANTOPEN")) return hasCode(error, "SQLITE_BUSY");
    throw error;
  } finally {
    database?.close();
  }
}
