// Writes that either reach the disk whole or fail. They use Node's `writeFile`, which continues after a short write and
// so reports a full disk. A single `write` would return fewer bytes and no error.

import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { removeFile } from "./remove";

/** Makes a file that does not exist yet, and flushes it. The umask applies to `mode`. */
export function createFile(path: string, bytes: Uint8Array, mode = 0o600): Promise<void> {
  return writeFile(path, bytes, { flag: "wx", mode, flush: true });
}

/** Replaces a private file that only Tiller writes. A workspace's files go through `Environment.writeFiles`. */
export function replaceOwnFile(path: string, text: string): void {
  const staged = `${path}.${randomUUID()}.partial`;
  try {
    writeFileSync(staged, text, { mode: 0o600, flush: true });
    renameSync(staged, path);
  } finally {
    removeFile(staged);
  }
}

export function flushFile(path: string): Promise<void> {
  // Windows flushes only a file that is open for writing.
  return flush(path, process.platform === "win32" ? "r+" : "r");
}

/**
 * Makes a rename in the folder survive a power cut. Windows cannot open a folder, and its file system journals renames.
 */
export async function flushFolder(folder: string): Promise<void> {
  if (process.platform !== "win32") await flush(folder, "r");
}

async function flush(path: string, flags: string): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}
