// Some files cannot be replaced by a rename, and are overwritten where they are. The journal then holds both versions.

import * as fs from "node:fs";
import { staleFiles } from "../environment";

/**
 * For a file that has not been written for this long, no writer is searched for, because that takes a walk of `/proc`.
 */
const RECENT_WRITE_MS = 10 * 60_000;
/** A file that was last written this soon after its creation has no writer that keeps adding to it. */
const FIRST_WRITE_MS = 20;

/** A rename would separate the name from the file's other hard links, or from a program that is appending to it. */
export function mustKeepInode(path: string, { nlink, mtimeMs, birthtimeMs }: fs.Stats): boolean {
  const isBeingWritten = Date.now() - mtimeMs < RECENT_WRITE_MS && mtimeMs - birthtimeMs > FIRST_WRITE_MS;
  return nlink > 1 || (isBeingWritten && process.platform === "linux" && isOpenForWriting(path));
}

function isOpenForWriting(path: string): boolean {
  const processes = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return processes.some((pid) =>
    unlessGone(() => fs.readdirSync(`/proc/${pid}/fd`))?.some((descriptor) => {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The link's own mode shows how the file was opened.
      return unlessGone(() => fs.readlinkSync(link) === path && fs.lstatSync(link).mode & 0o200);
    }),
  );
}

/** Ignores errors, because processes end and descriptors close during the walk, and other users' cannot be read. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The size changes first. A full disk then shows before an old byte is touched, and later appends land after the end. */
export function overwrite(path: string, from: Uint8Array, to: Uint8Array): void {
  const descriptor = fs.openSync(path, "r+");
  try {
    const isAsRead = fs.readFileSync(descriptor).equals(from) && fs.fstatSync(descriptor).size === from.length;
    if (!isAsRead) throw staleFiles([path]);
    if (to.length > from.length) extend(path, descriptor, from.length, to.subarray(from.length));
    else if (to.length < from.length) fs.ftruncateSync(descriptor, to.length);
    for (let at = 0, end = Math.min(from.length, to.length); at < end;)
      at += fs.writeSync(descriptor, to, at, end - at, at);
    fs.fsyncSync(descriptor);
    if (fs.statSync(path).ino !== fs.fstatSync(descriptor).ino) throw staleFiles([path]);
  } finally {
    fs.closeSync(descriptor);
  }
}

/**
 * Grows the file by appending, which cannot overwrite what another program has just appended. If the other program's
 * bytes came first, they are moved behind `more`.
 */
function extend(path: string, descriptor: number, size: number, more: Uint8Array): void {
  fs.appendFileSync(path, more);
  const tail = Buffer.alloc(fs.fstatSync(descriptor).size - size);
  fs.readSync(descriptor, tail, 0, tail.length, size);
  const start = tail.indexOf(more);
  if (start > 0) fs.writeSync(descriptor, Buffer.concat([more, tail.subarray(0, start)]), 0, start + more.length, size);
}

/**
 * Undoes an overwrite that finished or was interrupted. A file with any other content has been edited since, and is
 * left alone.
 */
export function undoOverwrite(path: string, from: Buffer, to: Buffer): void {
  const now = fs.readFileSync(path);
  const isLongEnough = now.length >= Math.min(from.length, to.length);
  const isMixture = isLongEnough && now.every((byte, index) => byte === from[index] || byte === to[index]);
  if (isMixture && !now.equals(from)) overwrite(path, now, from);
}
