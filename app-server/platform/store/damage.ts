// Recognises a damaged store, and says what to do about it.

import type Sqlite from "better-sqlite3";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { hasCode } from "../system-error";

/** `folder` takes what belongs beside the file: locks and backups. */
export interface StorePlace {
  file: string;
  folder: string;
}

export interface Backup {
  file: string;
  madeAt: number;
  /** Otherwise it was made before a migration. */
  isDaily: boolean;
}

/** How the message starts, by which a daemon's starter knows it in the daemon's log. */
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
    ? `Run \`tiller store restore\` to go back to the backup of ${new Date(backup.madeAt).toLocaleString("sv-SE").slice(0, -3)}, or \`tiller store reset\` to start anew.`
    : "There is no backup. Run `tiller store reset` to start anew.";
  return new TillerError(
    "storeDamaged",
    `${DAMAGE_MESSAGE_START} ${place.file} is damaged (${cause}). ${next} That moves the damaged file aside, and keeps it.`,
  );
}

/** Reads every page. Returns what is wrong, if anything. */
export function findDamage(sqlite: Sqlite.Database): string | undefined {
  try {
    const verdict = sqlite.pragma("quick_check(1)", { simple: true }) as string;
    return verdict === "ok" ? undefined : verdict.split("\n").at(-1);
  } catch (error) {
    if (isDamage(error)) return messageOf(error);
    throw error;
  }
}
