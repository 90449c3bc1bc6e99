// Makes daily backups of a SQLite store, and erases deleted sessions from both the store's file and its backups.

import { closeSync, fsyncSync, openSync, renameSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { isKind, messageOf } from "../../../shared/protocol/errors";
import { privateFolder } from "../installation";
import { PeriodicTask } from "../periodic-task";
import { removeFile } from "../remove";
import { serverLog } from "../server-log";
import { backupsOf, damagedStore, findDamage, type StorePlace } from "./damage";
import { openBackup, type SqliteStore } from "./database";
import { withLock } from "./file-lock";
import { DELETED } from "./session-index";
import type { OpenSqlite } from "./sqlite";
import type { SqliteConnection } from "./sqlite-connection";
import { Store } from "./store";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const FIRST_CHECK_MS = 30_000;
const KEPT_DAILY_BACKUPS = 3;
const MIGRATION_BACKUP_LIFE_MS = 30 * DAY_MS;
/** Up to this size, rewriting the whole file takes well under a second. */
const MAX_REWRITTEN_BYTES = 64 * 1024 * 1024;

/** Backups, integrity checks and erasure, which only a store in a SQLite file needs. */
export class StoreUpkeep {
  private readonly daily = new PeriodicTask("back up the store", () => this.backUpIfDue());
  private readonly timers: NodeJS.Timeout[];

  constructor(
    private readonly open: OpenSqlite,
    private readonly place: StorePlace,
    private readonly database: SqliteStore,
  ) {
    const run = (): void => this.daily.run();
    this.timers = [setTimeout(run, FIRST_CHECK_MS).unref(), setInterval(run, HOUR_MS).unref()];
  }

  /** Fails with `storeDamaged`. Otherwise describes the store for the doctor. */
  async check(): Promise<{ file: string; backedUpAt: number | undefined }> {
    const damage = await this.database.withConnection(findDamage);
    if (damage) throw damagedStore(this.place, damage);
    return { file: this.place.file, backedUpAt: backupsOf(this.place)[0]?.madeAt };
  }

  /** Removes what deleted sessions have left in the file and its backups. */
  async eraseDeleted(): Promise<void> {
    await this.database.withConnection(eraseFreedData);
    await this.withBackups(() => this.eraseFromBackups());
  }

  /** A process that lives only for one command makes the day's backup as it ends. */
  async close(): Promise<void> {
    for (const timer of this.timers) clearTimeout(timer);
    this.daily.run();
    await this.daily.stop();
  }

  private async backUpIfDue(): Promise<void> {
    if (!this.isDue()) return;
    try {
      if (!(await this.database.db.selectFrom("events").select("seq").limit(1).executeTakeFirst())) return;
      await this.withBackups(async () => {
        if (!this.isDue()) return;
        await this.backUp();
        this.dropOldBackups();
        await this.eraseFromBackups();
      });
    } catch (error) {
      // The earlier backups stay. Only the message is logged, because a stack trace would bury the advice in it.
      serverLog(isKind(error, "storeDamaged") ? error.message : `Cannot back up the store: ${messageOf(error)}`);
    }
  }

  private isDue(): boolean {
    return !backupsOf(this.place).some(({ isDaily, madeAt }) => isDaily && Math.abs(Date.now() - madeAt) < DAY_MS);
  }

  private async backUp(): Promise<void> {
    const { file, folder } = this.place;
    const backups = privateFolder(folder, "backups");
    const partial = join(backups, "partial.db");
    const removePartial = (): void => ["", "-wal", "-shm", "-journal"].forEach((end) => removeFile(partial + end));
    removePartial();
    const { bavail, bsize } = statfsSync(backups);
    if (bavail * bsize < 2 * statSync(file).size) throw new Error("the disk has too little room");
    try {
      closeSync(openSync(partial, "w", 0o600));
      await copyDatabase(this.open, file, partial);
      const damage = findDamageIn(this.open, partial);
      if (damage) throw damagedStore(this.place, damage);
      const now = new Date();
      renameSync(partial, join(backups, `tiller-store-${now.toISOString().slice(0, 10)}-${now.getTime()}.db`));
    } finally {
      removePartial();
    }
  }

  private dropOldBackups(): void {
    const all = backupsOf(this.place);
    const old = [
      ...all.filter(({ isDaily }) => isDaily).slice(KEPT_DAILY_BACKUPS),
      ...all.filter(({ isDaily, madeAt }) => !isDaily && Date.now() - madeAt > MIGRATION_BACKUP_LIFE_MS),
    ];
    for (const { file } of old) removeFile(file);
  }

  /** A backup in an older format is left as it is, until it expires. */
  private async eraseFromBackups(): Promise<void> {
    const query = this.database.db.selectFrom("sessions").select(["tenant", "id"]).where("status", "=", DELETED);
    const deleted = await query.execute();
    for (const { file } of deleted.length ? backupsOf(this.place) : []) {
      let backup;
      try {
        backup = openBackup(this.open, { ...this.place, file });
        if (!backup) continue;
        let hasChanged = false;
        for (const { tenant, id } of deleted) {
          const store = new Store(backup, tenant);
          if (!(await store.session(id))) continue;
          await store.write((locked) => locked.delete(id));
          hasChanged = true;
        }
        if (hasChanged) await backup.withConnection(eraseFreedData);
      } catch (error) {
        serverLog(`Cannot remove deleted sessions from ${file}: ${messageOf(error)}`);
      } finally {
        await backup?.close();
      }
    }
  }

  private withBackups(work: () => Promise<void>): Promise<void> {
    return withLock(this.place.folder, "backups", "", work);
  }
}

/** `secure_delete` has zeroed the rows. Their words are still in the search index, and old pages in the WAL. */
function eraseFreedData(sqlite: SqliteConnection): void {
  sqlite.exec("INSERT INTO search (search) VALUES ('optimize')");
  // This also drops what was freed before `secure_delete` was on.
  if (statSync(sqlite.name).size <= MAX_REWRITTEN_BYTES) sqlite.exec("VACUUM");
  sqlite.exec("PRAGMA wal_checkpoint(TRUNCATE)");
}

/** The copy is one file, and is flushed. */
export async function copyDatabase(open: OpenSqlite, from: string, to: string): Promise<void> {
  const source = open(from, { fileMustExist: true });
  try {
    // Within a read transaction, the writes of other processes do not make the copy start over.
    source.exec("BEGIN; SELECT 1 FROM sqlite_master");
    await source.backup(to);
  } finally {
    source.close();
  }
  const descriptor = openSync(to, "r+");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function findDamageIn(open: OpenSqlite, file: string): string | undefined {
  if (!statSync(file).size) return "it is empty";
  const sqlite = open(file, { fileMustExist: true });
  try {
    return findDamage(sqlite);
  } finally {
    sqlite.close();
  }
}
