// A file over MAX_FILE_BYTES is never held in memory. Its content is a short description of it, which compares and
// merges as any binary file does, and its bytes are in a plain copy under Tiller's home.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import { flushFile } from "../durable-file";
import { hashOfFile } from "../hash";
import { privateFolder } from "../installation";
import { removeFile } from "../remove";
import { LARGE_FILES_FOLDER, type FileContent, type SaveLargeFilesCall } from "./environment";
import { largeFileDescription, versionOf } from "./text";

type Description = Pick<FileContent, "bytes" | "large">;

const MAX_CACHED_HASHES = 100;
/** Cached by the file's stamp, since a preview and the restore that follows it would each hash the whole file. */
const hashes = new Map<string, string>();

export async function describeLargeFile(path: string): Promise<Description> {
  const { dev, ino, size, ctimeMs } = fs.statSync(path);
  const stamp = `${dev} ${ino} ${size} ${ctimeMs}`;
  const hash = hashes.get(stamp) ?? (await hashOfFile(path));
  if (hashes.size >= MAX_CACHED_HASHES) hashes.clear();
  hashes.set(stamp, hash);
  return { bytes: largeFileDescription(size, hash), large: { size } };
}

/** A clone takes no space where the file system has them. A hard link would follow later writes to the original. */
export function cloneFile(from: string, to: string): Promise<void> {
  return copyFile(from, to, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
}

/**
 * With `immutable`, the sources are Tiller's own copies that never change, so they are hard-linked instead of copied.
 */
export async function saveLargeFiles(
  home: string,
  { paths, sessionId, maxBytes, needed = [] }: SaveLargeFilesCall,
  { immutable = false } = {},
): Promise<Description[]> {
  const size = paths.reduce((sum, path) => sum + fs.statSync(path).size, 0);
  if (size > maxBytes) {
    const message = `${paths.join(", ")} would not fit in the checkpoint quota, so this could not be undone. Nothing was changed.`;
    throw new TillerError("tooLarge", message);
  }
  const root = fs.realpathSync.native(privateFolder(home, LARGE_FILES_FOLDER));
  trim(root, maxBytes - size, needed);
  const folder = privateFolder(root, largeFilesFolderOf(sessionId));
  const saved = [];
  for (const path of paths) saved.push(await save(path, folder, immutable));
  return saved;
}

async function save(path: string, folder: string, isImmutable: boolean): Promise<Description> {
  const staged = join(folder, `${randomUUID()}.partial`);
  try {
    if (isImmutable) fs.linkSync(path, staged);
    else await cloneFile(path, staged);
    fs.chmodSync(staged, 0o600);
    await flushFile(staged);
    const { bytes } = await describeLargeFile(staged);
    const { size } = fs.statSync(staged);
    const copy = join(folder, versionOf(bytes));
    fs.renameSync(staged, copy);
    return { bytes, large: { size, copy } };
  } finally {
    removeFile(staged);
  }
}

/** A session's id is chosen by a client, so it is hashed before it is used as a folder's name. */
export function largeFilesFolderOf(sessionId: string): string {
  return versionOf(Buffer.from(sessionId));
}

/** Drops the oldest copies until the rest fit in `maxBytes`. The `needed` ones stay whatever their age. */
function trim(root: string, maxBytes: number, needed: string[]): void {
  const copies = fs
    .readdirSync(root)
    .flatMap((folder) => fs.readdirSync(join(root, folder)).map((name) => join(root, folder, name)))
    .flatMap((path) => {
      const stats = fs.statSync(path, { throwIfNoEntry: false });
      return stats ? { path, size: stats.size, savedAt: stats.ctimeMs } : [];
    });
  let total = 0;
  for (const { path, size } of copies.sort((a, b) => b.savedAt - a.savedAt)) {
    total += size;
    if (total > maxBytes && !needed.includes(path)) removeFile(path);
  }
}
