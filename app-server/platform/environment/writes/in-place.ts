// Some files cannot be replaced by a rename, and are overwritten where they are. The journal then holds both versions.

import * as fs from "node:fs";
import { staleFiles } from "../environment";

/** A program that has not written to a file for this long is not looked for, as that takes a walk of `/proc`. */
const RECENT_WRITE_MS = 10 * 60_000;
/** A file that was written only as it was made has no writer that keeps adding to it. */
const FIRST_WRITE_MS = 20;

/** A rename would part the name from the file's other hard links, or from a program that is appending to it. */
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

/** Processes end and descriptors close during the walk, and other users' are closed to it. */
function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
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

/** It appends, so it cannot overwrite what another program has just appended. If that came first, the two change places. */
function extend(path: string, descriptor: number, size: number, more: Uint8Array): void {
  fs.appendFileSync(path, more);
  const tail = Buffer.alloc(fs.fstatSync(descriptor).size - size);
  fs.readSync(descriptor, tail, 0, tail.length, size);
  const start = tail.indexOf(more);
  if (start > 0) fs.writeSync(descriptor, Buffer.concat([more, tail.subarray(0, start)]), 0, start + more.length, size);
}

/** Takes back an overwrite that is done or was cut short. A file that holds anything else has been edited since. */
export function undoOverwrite(path: string, from: Buffer, to: Buffer): void {
  const now = fs.readFileSync(path);
  const isLongEnough = now.length >= Math.min(from.length, to.length);
  const isMixture = isLongEnough && now.every((byte, index) => byte === from[index] || byte === to[index]);
  if (isMixture && !now.equals(from)) overwrite(path, now, from);
}
