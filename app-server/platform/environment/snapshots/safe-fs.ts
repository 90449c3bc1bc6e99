// File lookups that do not throw. A command may be changing a file, or the user may not read it, and neither must stop
// a snapshot.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { FileContent } from "../environment";
import { readFile } from "../local-files";

const DISK_BLOCK = 4096;
const FILES_BETWEEN_PAUSES = 500;

export function statsIfAny(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFileOrLink(stats: fs.Stats | undefined): boolean {
  return Boolean(stats?.isFile() || stats?.isSymbolicLink());
}

export function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** Undefined for a folder that cannot be listed. */
export function entriesOf(folder: string): string[] | undefined {
  try {
    return fs.readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return undefined;
  }
}

/** Null unless a file or a link is at that very path, with no link on the way to it. */
export async function contentAt(path: string): Promise<FileContent | null> {
  const isThere = isFileOrLink(statsIfAny(path)) && fs.realpathSync.native(dirname(path)) === dirname(path);
  return isThere ? readFile({ path, describeLarge: true }) : null;
}

/** The disk space that a file of this size takes. */
export function spaceFor(size: number): number {
  return Math.max(1, Math.ceil(size / DISK_BLOCK)) * DISK_BLOCK;
}

/** Yields to the event loop every few hundred lookups, so that a long synchronous run does not stall other sessions. */
export async function yieldPeriodically(count: number): Promise<void> {
  if (count % FILES_BETWEEN_PAUSES === FILES_BETWEEN_PAUSES - 1) await letOthersRun();
}
