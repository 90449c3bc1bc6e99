import {
  constants,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  statSync,
  type Stats,
} from "node:fs";
import * as fs from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { TillerError, type Conflict } from "../../../shared/protocol/errors";
import { hasCode } from "../system-error";
import {
  MAX_FILE_BYTES,
  type Environment,
  type FileContent,
  type FileWrite,
  type ResolvedPath,
  type VersionedFile,
} from "./environment";
import { misspeltAmong } from "./letter-case";
import { within } from "./paths";
import { nativePath } from "./shell";
import { versionOf } from "./text";

// Looking up and reading are synchronous: each takes microseconds, far less than a trip through the thread pool.

export async function resolvePath({ from, path }: { from: string; path: string }): Promise<ResolvedPath> {
  const real = realPath(resolve(from, nativePath(path).replace(/^~(?=$|[/\\])/, homedir)));
  const stats = statsOf(real);
  if (!stats) return { path: real, kind: "missing" };
  return { path: real, kind: stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other" };
}

/** Also follows a link whose target is missing, since a write would land there. */
function realPath(path: string): string {
  if (statsOf(path, statSync)) return realpathSync.native(path);
  if (dirname(path) === path) return path;
  const parent = realPath(dirname(path));
  const entry = join(parent, basename(path));
  return statsOf(entry)?.isSymbolicLink() ? realPath(resolve(parent, readlinkSync(entry))) : entry;
}

export function statsOf(path: string, stat = lstatSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR") || hasCode(error, "ENAMETOOLONG")) return undefined;
    throw error;
  }
}

export async function stamp({ path }: { path: string }): Promise<string | null> {
  const stats = statsOf(path, statSync);
  return stats?.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : null;
}

/** A deleted folder's number is given out again, so the time of birth goes with it. */
export async function folderId({ path }: { path: string }): Promise<string | null> {
  const stats = statsOf(path, statSync);
  return stats?.ino && stats.birthtimeMs ? `${stats.ino}-${stats.birthtimeMs}` : null;
}

export async function listFolder({ path }: { path: string }): Promise<string[]> {
  return statsOf(path, statSync)?.isDirectory() ? readdirSync(path).sort() : [];
}

export async function readFile(args: { path: string; maxBytes?: number }): Promise<VersionedFile | null> {
  const { path, maxBytes = MAX_FILE_BYTES } = args;
  const stats = statsOf(path);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return versioned({ bytes: readlinkSync(path, "buffer"), mode: "link" });
  if (!stats.isFile()) {
    const reason = stats.isDirectory() ? "is a folder" : "is not an ordinary file";
    throw new TillerError("conflict", `${path} ${reason}.`, [{ path, reason: `it ${reason}` }]);
  }
  if (stats.size > maxBytes) {
    throw new TillerError("tooLarge", `${path} has ${stats.size} bytes, over the limit of ${maxBytes}.`);
  }
  const mode = stats.mode & 0o100 ? "executable" : "file";
  return versioned({ bytes: readFileSync(path), mode, ...(isPrivate(stats) && { isPrivate: true }) });
}

export function isPrivate(stats: Stats | undefined): boolean {
  return Boolean(stats?.isFile() && !(stats.mode & 0o077));
}

function versioned(content: FileContent): VersionedFile {
  return { ...content, version: versionOf(content.bytes) };
}

/** Sessions run side by side, and a check must still hold when its write lands. */
let lastWrite: Promise<unknown> = Promise.resolve();

export async function writeFiles(args: Parameters<Environment["writeFiles"]>[0]): Promise<(string | null)[]> {
  const { writes, dropFolders } = args;
  const result = lastWrite.then(() => checkAndWrite(writes));
  lastWrite = result.catch(() => undefined);
  const versions = await result;
  for (const { path, content } of writes) if (dropFolders && !content) dropEmpty(dirname(path), dropFolders);
  return versions;
}

function dropEmpty(folder: string, limits: { since: number; roots: string[] }): void {
  const { since, roots } = limits;
  if (roots.includes(folder) || !roots.some((root) => within(root, folder))) return;
  const stats = statsOf(folder);
  if (!stats?.isDirectory() || stats.birthtimeMs < since || readdirSync(folder).length) return;
  rmdirSync(folder);
  dropEmpty(dirname(folder), limits);
}

export async function copyFiles(from: string, to: string, paths: string[]): Promise<void> {
  const options = {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  const isThere = (path: string): boolean => Boolean(statsOf(join(from, path)));
  // What has gone goes first, which lets a folder take the place of a file or a link.
  for (const path of paths.toSorted((a, b) => Number(isThere(a)) - Number(isThere(b)))) {
    const target = join(to, path);
    if (realPath(dirname(target)) !== dirname(target)) continue;
    if (statsOf(target)) await fs.rm(target, { recursive: true });
    if (isThere(path)) await fs.cp(join(from, path), target, options);
  }
}

async function checkAndWrite(writes: FileWrite[]): Promise<(string | null)[]> {
  const planned = [];
  const conflicts: Conflict[] = [];
  const deleted = new Set(writes.flatMap(({ path, content }) => (content ? [] : path)));
  const isUnderDeleted = (path: string): boolean =>
    dirname(path) !== path && (deleted.has(dirname(path)) || isUnderDeleted(dirname(path)));
  const misspelt = await misspeltAmong(
    { listFolder, stamp },
    writes.map(({ path }) => path),
  );
  const isRespelt = (path: string): boolean => deleted.has(misspelt.get(path) ?? "");
  for (const { path, ifVersion, content } of writes) {
    const isCleared =
      content && !ifVersion && (isUnderDeleted(path) || isRespelt(path) || statsOf(path)?.isDirectory());
    const before = isCleared ? null : await readFile({ path });
    if ((before?.version ?? null) !== ifVersion) conflicts.push({ path, reason: "changed since it was read" });
    planned.push({ path, before, content });
  }
  if (conflicts.length) {
    const paths = conflicts.map(({ path }) => path).join(", ");
    throw new TillerError("conflict", `${paths} changed since it was read. Nothing was written.`, conflicts);
  }

  // Deletions go first, which lets a folder and a file take each other's place.
  planned.sort((a, b) => Number(a.content !== null) - Number(b.content !== null));
  const done = [];
  try {
    for (const write of planned) {
      await put(write.path, write.content);
      done.push(write);
    }
    for (const [path, old = path] of misspelt) if (isRespelt(path)) respell(dirname(old), dirname(path));
  } catch (error) {
    for (const { path, before } of done.reverse()) await put(path, before);
    throw error;
  }
  return writes.map(({ content }) => content && versioned(content).version);
}

async function put(path: string, content: FileContent | null): Promise<void> {
  if (!content) return fs.rm(path, { force: true });
  let stats = statsOf(path);
  if (stats && (!stats.isFile() || content.mode === "link")) {
    if (stats.isDirectory()) removeEmptyTree(path);
    else await fs.rm(path);
    stats = undefined;
  }
  // Replacing a file by renaming would otherwise get round its being read-only.
  if (stats) await fs.access(path, constants.W_OK);
  else await fs.mkdir(dirname(path), { recursive: true });
  if (content.mode === "link") return fs.symlink(Buffer.from(content.bytes), path);

  // Renaming a new file into place would part this name from the file's other hard links.
  const write = stats && stats.nlink > 1 ? fs.writeFile : (await import("write-file-atomic")).default;
  await write(path, Buffer.from(content.bytes), !stats && content.isPrivate ? { mode: 0o600 } : {});
  const { mode } = await fs.stat(path);
  const isExecutable = content.mode === "executable";
  if (Boolean(mode & 0o100) === isExecutable) return;
  await fs.chmod(path, isExecutable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111);
}

/** A folder keeps its spelling when a file is written into it under another. */
function respell(old: string, folder: string): void {
  if (old === folder) return;
  respell(dirname(old), dirname(folder));
  if (readdirSync(dirname(folder)).includes(basename(folder))) return;
  // Linux takes a direct rename for one of a folder onto itself.
  const between = `${folder}.renamed-${process.pid}`;
  renameSync(join(dirname(folder), basename(old)), between);
  renameSync(between, folder);
}

/** Fails at any file that is left in it. */
function removeEmptyTree(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeEmptyTree(join(folder, entry.name));
  rmdirSync(folder);
}
