// Locks that the kernel frees when their process dies, however it dies. SQLite has them on every system, and
// unlike a process id they cannot be mistaken after a reboot or across containers.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shortHash } from "../hash";
import { privateFolder } from "../installation";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { hasCode } from "../system-error";
import { loadSqlite, type OpenSqlite } from "./sqlite";

const RETRY_MS = 10;
const waiting = new KeyedMutex();

/**
 * Runs `work` while no process with this home folder runs other work for the same `kind` and `key`. The keys of a kind
 * share 256 lock files, so `work` must not take another lock of its own kind.
 */
export function withLock<T>(home: string, kind: string, key: string, work: () => Promise<T>): Promise<T> {
  const file = join(privateFolder(home, "locks"), `${kind}-${shortHash(key, 2)}`);
  return waiting.run(file, async () => {
    const open = await loadSqlite();
    let release = tryLock(open, file);
    while (!release) {
      await sleep(RETRY_MS);
      release = tryLock(open, file);
    }
    try {
      return await work();
    } finally {
      release();
    }
  });
}

/** Returns the function that releases the lock, or undefined if the lock is held elsewhere. */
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

/** Only reads, so that two processes that check at once do not mistake each other for the holder. */
export function isLocked(open: OpenSqlite, file: string): boolean {
  let database;
  try {
    database = open(file, { timeout: 0, readonly: true });
    database.exec("PRAGMA schema_version");
    return false;
  } catch (error) {
    if (hasCode(error, "SQLITE_BUSY", "SQLITE_CANTOPEN")) return hasCode(error, "SQLITE_BUSY");
    throw error;
  } finally {
    database?.close();
  }
}
