// Recognises a damaged store, and says what to do about it.

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { hasCode } from "../system-error";
import type { SqliteConnection } from "./sqlite-connection";

/** Where a store is. `folder` holds what belongs with the file, such as locks and backups. */
export interface StorePlace {
  file: string;
  folder: string;
}

export interface Backup {
  file: string;
  madeAt: number;
  /** False for a backup that was made before a migration. */
  isDaily: boolean;
}

/** The start of the error's message. The process that starts a daemon looks for it in the daemon's log. */
export const DAMAGE_MESSAGE_START = "Cannot open your sessions:";

export function storeInHome(home: string): StorePlace {
  return { file: join(home, "tiller.db"), folder: home };
}

/** Newest first. */
export function backupsOf({ folder }: StorePlace): Backup[] {
  const backups = join(folder, "backups");
  const names = statSync(backups, { throwIfNoEntry: false }) ? readdirSync(backups) : [];
  return names
    .flatMap((name) => {
      const [, kind, time] = /^tiller-(store|format)-.*?(\d{13})\.db$/.exec(name) ?? [];
      return time ? [{ file: join(backups, name), madeAt: Number(time), isDaily: kind === "store" }] : [];
    })
    .sort((a, b) => b.madeAt - a.madeAt);
}

export function isDamage(error: unknown): boolean {
  return hasCode(error, "SQLITE_NOTADB") || String((error as { code?: unknown }).code).startsWith("SQLITE_CORRUPT");
}

export function damagedStore(place: StorePlace, cause: string): TillerError {
  const [backup] = backupsOf(place);
  const next = backup
    ? `Run \`tiller store restore\` to go back to the backup of ${new Date(backup.madeAt).toLocaleString("sv-SE").slice(0, -3)}, or \`tiller store reset\` to start fresh.`
    : "There is no backup. Run `tiller store reset` to start fresh.";
  return new TillerError(
    "storeDamaged",
    `${DAMAGE_MESSAGE_START} ${place.file} is damaged (${cause}). ${next} That moves the damaged file aside, and keeps it.`,
  );
}

/** Reads every page. Returns what is wrong, if anything. */
export function findDamage(sqlite: SqliteConnection): string | undefined {
  try {
    const { quick_check: verdict } = sqlite.prepare("PRAGMA quick_check(1)").get() as { quick_check: string };
    return verdict === "ok" ? undefined : verdict.split("\n").at(-1);
  } catch (error) {
    if (isDamage(error)) return messageOf(error);
    throw error;
  }
}
