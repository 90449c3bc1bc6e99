// Walks folders by the bytes of their names, so that a name that is not UTF-8 is not lost on the way.

import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { hashOfFile } from "../../hash";
import { hasCode } from "../../system-error";

/** A path below a root, with forward slashes and one character for each byte. The root itself is "". */
export type RawPath = string;

export function toRaw(path: string): RawPath {
  return Buffer.from(path).toString("latin1");
}

export function fromRaw(path: RawPath): string {
  return Buffer.from(path, "latin1").toString();
}

export function locate(root: string, path: RawPath): Buffer {
  return Buffer.from(path ? `${toRaw(root)}/${path}` : toRaw(root), "latin1");
}

/** Does not follow a link. Undefined if nothing is there, or if it is out of reach. */
export function statsAt(root: string, path: RawPath): Stats | undefined {
  try {
    return lstatSync(locate(root, path), { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR", "EACCES", "ELOOP")) return undefined;
    throw error;
  }
}

export async function childrenOf(root: string, folder: RawPath): Promise<RawPath[]> {
  const names = await readdir(locate(root, folder), "latin1");
  return names.sort().map((name) => (folder ? `${folder}/${name}` : name));
}

/** Everything at or below `path` that is not a folder. */
export async function* filesBelow(root: string, path: RawPath): AsyncGenerator<{ path: RawPath; stats: Stats }> {
  const stats = statsAt(root, path);
  if (!stats) return;
  if (!stats.isDirectory()) yield { path, stats };
  else for (const child of await childrenOf(root, path)) yield* filesBelow(root, child);
}

/** Whether both folders have a file or a link at `path`, with the same content. */
export async function isSameIn(root: string, otherRoot: string, path: RawPath): Promise<boolean> {
  const one = statsAt(root, path);
  const other = statsAt(otherRoot, path);
  if (!one || !other || one.size !== other.size) return false;
  if (one.isSymbolicLink() && other.isSymbolicLink())
    return readlinkSync(locate(root, path), "latin1") === readlinkSync(locate(otherRoot, path), "latin1");
  if (!one.isFile() || !other.isFile()) return false;
  try {
    return (await hashOfFile(locate(root, path))) === (await hashOfFile(locate(otherRoot, path)));
  } catch (error) {
    if (hasCode(error, "EACCES", "ENOENT")) return false;
    throw error;
  }
}
