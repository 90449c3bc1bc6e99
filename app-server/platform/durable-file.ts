// Writes that either reach the disk whole or fail. Node's `writeFileSync` goes on after a short write, and so reports
// a full disk, where a single `write` returns fewer bytes and no error.

import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Makes a file that does not exist yet, and flushes it. The umask applies to `mode`. */
export function createFile(path: string, data: Uint8Array | string, mode = 0o600): void {
  const descriptor = openSync(path, "wx", mode);
  try {
    writeFileSync(descriptor, data);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Replaces a private file that only Tiller writes. A workspace's files go through `Environment.writeFiles`. */
export function replaceOwnFile(path: string, text: string): void {
  const staged = `${path}.${randomUUID()}.partial`;
  try {
    createFile(staged, text);
    renameSync(staged, path);
    flushFolder(dirname(path));
  } finally {
    rmSync(staged, { force: true });
  }
}

export function flushFile(path: string): void {
  flush(path, "r+");
}

/** Makes a rename in the folder survive a power cut. Windows cannot open a folder, and journals renames itself. */
export function flushFolder(folder: string): void {
  if (process.platform !== "win32") flush(folder, "r");
}

function flush(path: string, flags: string): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
