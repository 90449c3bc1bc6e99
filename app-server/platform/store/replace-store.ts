// Replaces a store with a backup, or with nothing. The old files are moved aside and never deleted.

import { closeSync, existsSync, mkdtempSync, openSync, readdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import { privateFolder } from "../installation";
import { removeFile } from "../remove";
import { copyDatabase, findDamageIn } from "./backups";
import { backupsOf, type Backup, type StorePlace } from "./damage";
import { isLocked } from "./file-lock";
import type { OpenSqlite } from "./sqlite";

/** Copies the newest undamaged backup to a file beside the store. */
export async function stageBackup(open: OpenSqlite, place: StorePlace): Promise<{ backup: Backup; staged: string }> {
  const backup = backupsOf(place).find(({ file }) => !findDamageIn(open, file));
  if (!backup) {
    const next = "Nothing was changed. To start fresh, run `tiller store reset`.";
    throw new TillerError("notFound", `There is no undamaged backup in ${join(place.folder, "backups")}. ${next}`);
  }
  const staged = `${place.file}.restoring`;
  closeSync(openSync(staged, "w", 0o600));
  try {
    await copyDatabase(open, backup.file, staged);
    interruptTurns(open, staged);
  } catch (error) {
    removeFile(staged);
    throw error;
  }
  return { backup, staged };
}

/**
 * A turn that ran while the backup was made has gone on since, so resuming it would run its calls twice. Its lease goes
 * to a one-shot process that does not exist, whose turns the next server ends as interrupted.
 */
function interruptTurns(open: OpenSqlite, file: string): void {
  const sqlite = open(file);
  try {
    if (sqlite.prepare("SELECT 1 FROM sqlite_master WHERE name = 'sessions'").get())
      sqlite.exec("UPDATE sessions SET lease_holder = 'oneShot-restored' WHERE lease_holder IS NOT NULL");
  } finally {
    sqlite.close();
  }
}

/** Returns the folder that now holds the old files, if there were any. */
export function replaceStore(open: OpenSqlite, place: StorePlace, staged: string | undefined): string | undefined {
  const hosts = privateFolder(place.folder, "hosts");
  const users = readdirSync(hosts).filter((host) => isLocked(open, join(hosts, host)));
  if (users.length) {
    const ids = users.map((host) => host.split("-")[1]).join(", ");
    throw new TillerError("unavailable", `Tiller still has the store open, in process ${ids}. End it and try again.`);
  }
  // The WAL goes first: left behind by a crash, it would be replayed into the new store.
  const files = ["-wal", "-shm", "-journal", ""].map((ending) => place.file + ending).filter(existsSync);
  const day = new Date().toISOString().slice(0, 10);
  const aside = files.length
    ? mkdtempSync(join(privateFolder(place.folder, "backups"), `set-aside-${day}-`))
    : undefined;
  if (aside) for (const file of files) renameSync(file, join(aside, basename(file)));
  if (staged) renameSync(staged, place.file);
  return aside;
}
