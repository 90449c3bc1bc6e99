// New content is first staged beside its target, which is where a full disk shows. Only renames are then left to do.
// Each old file stays under a second name until all are done, so a rollback needs no space either.

import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import { createFile, flushFile, flushFolder } from "../../durable-file";
import { removeFile } from "../../remove";
import { hasCode } from "../../system-error";
import { STAGED_PREFIX, staleFiles, type FileContent } from "../environment";
import { cloneFile } from "../large-files";
import { statsOf } from "../local-files";
import { foldersUpFrom } from "../paths";
import { permissionsOf, withExecutableBit } from "../permissions";
import { versionOf } from "../text";
import { mustKeepInode, overwrite } from "./in-place";
import { Journal, removeEmptyTree, type Step } from "./journal";

export interface CheckedWrite {
  path: string;
  /** What the check found there. `stats` are from before it was read. */
  old?: { content: FileContent; stats: fs.Stats };
  content: FileContent | null;
}

type Planned = CheckedWrite & { step: Step; isInPlace?: boolean };

/** The folder or the file system does not allow a second name for the file, or the file's owner cannot be kept. */
const CANNOT_RENAME = ["EACCES", "EPERM", "EXDEV", "EROFS", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EISDIR", "EINVAL"];
/** A file system commits the flushes that wait together in one go. */
const FILES_AT_ONCE = 16;

export async function transact(journalFolder: string, writes: CheckedWrite[]): Promise<void> {
  const id = randomBytes(6).toString("hex");
  const all = plan(id, journalFolder, writes.flatMap(splitUnlessPlain));
  const journal = new Journal(
    join(journalFolder, id),
    all.map(({ step }) => step),
  );
  // Rolling back a file that was truncated in place may need space, so in-place writes come after all else that can
  // fail.
  const inPlaceLast = (a: Planned, b: Planned): number => Number(a.isInPlace ?? false) - Number(b.isInPlace ?? false);
  try {
    journal.begin();
    await forAll(all, stage);
    await journal.startCommit(all.length > 1 || all.some(({ isInPlace }) => isInPlace));
    for (const write of all.toSorted(inPlaceLast)) {
      try {
        commit(write);
      } catch (error) {
        throw explainWriteError(error, write.path);
      }
    }
    const folders = [...new Set(all.map(({ path }) => dirname(path)))].filter((path) => statsOf(path)?.isDirectory());
    await forAll(
      folders.map((path) => ({ path })),
      ({ path }) => flushFolder(path),
    );
    for (const write of all) keepLateWrites(write);
    journal.endCommit();
  } catch (error) {
    await journal.rollBack();
    throw error;
  }
  journal.remove();
}

/** Works in parallel batches. It throws only once the whole batch has settled, because a rollback follows. */
async function forAll<T extends { path: string }>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  for (let start = 0; start < items.length; start += FILES_AT_ONCE) {
    const some = items.slice(start, start + FILES_AT_ONCE);
    for (const [index, outcome] of (await Promise.allSettled(some.map(work))).entries())
      if (outcome.status === "rejected") throw explainWriteError(outcome.reason, some[index]?.path ?? "");
  }
}

/** A link, or a file too large to compare in memory, is replaced by a deletion and a creation. */
function splitUnlessPlain(write: CheckedWrite): CheckedWrite[] {
  const { path, old, content } = write;
  if (!old && !content) return [];
  if (!old || !content || [old.content, content].every(({ mode, large }) => mode !== "link" && !large)) return [write];
  const permissions = content.permissions ?? old.content.permissions;
  return [
    { path, old, content: null },
    { path, content: { ...content, permissions } },
  ];
}

/** Deletions go first, which lets a folder and a file take each other's place. */
function plan(id: string, journalFolder: string, writes: CheckedWrite[]): Planned[] {
  const written = new Set(writes.map(({ path }) => path));
  const sorted = writes.toSorted((a, b) => Number(a.content !== null) - Number(b.content !== null));
  return sorted.map((write, index) => {
    const { path, content } = write;
    const above = foldersUpFrom(dirname(path));
    // Staged files wait in the nearest folder that is there both before and after.
    const lasting = above.slice(above.findLastIndex((folder) => written.has(folder)) + 1);
    const holder = lasting.find((folder) => statsOf(folder, fs.statSync)?.isDirectory()) ?? dirname(path);
    const name = `${STAGED_PREFIX}${id}-${index}`;
    const step: Step = {
      path,
      version: content && versionOf(content.bytes),
      staged: join(holder, `${name}.new`),
      backup: join(holder, `${name}.old`),
      inPlace: { staged: join(journalFolder, `${name}.new`), backup: join(journalFolder, `${name}.old`) },
      newFolders: content ? above.slice(0, above.indexOf(holder)) : [],
    };
    return { ...write, step };
  });
}

async function stage(write: Planned): Promise<void> {
  const { path, old, content, step } = write;
  if (!content) return;
  if (!old) return stageContent(step.staged, content, undefined);
  // Replacing a file by renaming would otherwise get round its being read-only.
  fs.accessSync(path, fs.constants.W_OK);
  try {
    if (!mustKeepInode(path, old.stats)) {
      fs.linkSync(path, step.backup);
      return await stageContent(step.staged, content, old.stats);
    }
  } catch (error) {
    if (!hasCode(error, ...CANNOT_RENAME)) throw error;
    for (const file of [step.staged, step.backup]) if (statsOf(file)) removeFile(file);
  }
  write.isInPlace = true;
  await createFile(step.inPlace.backup, old.content.bytes);
  await createFile(step.inPlace.staged, content.bytes);
}

async function stageContent(staged: string, content: FileContent, old: fs.Stats | undefined): Promise<void> {
  const { bytes, mode, large } = content;
  if (mode === "link") return fs.symlinkSync(Buffer.from(bytes), staged);
  const permissions = content.permissions ?? permissionsOf(old);
  if (!large) await createFile(staged, bytes, permissions === undefined ? 0o666 : 0o600);
  else if (!large.copy) throw new TillerError("tooLarge", "No copy of that large file was kept. Nothing was written.");
  else {
    await cloneFile(large.copy, staged);
    await flushFile(staged);
  }
  const made = fs.statSync(staged);
  if (old && (made.uid !== old.uid || made.gid !== old.gid)) fs.chownSync(staged, old.uid, old.gid);
  setPermissions(staged, made, withExecutableBit(permissions ?? made.mode & 0o7777, content));
}

/** Synchronous, so that only microseconds pass between the last check of a file and its replacement. */
function commit({ path, old, content, step, isInPlace }: Planned): void {
  if (old && content && isInPlace) {
    overwrite(path, old.content.bytes, content.bytes);
    const permissions = content.permissions ?? old.stats.mode & 0o7777;
    return setPermissions(path, old.stats, withExecutableBit(permissions, content));
  }
  if (!old) makeWayFor(path, step.newFolders, content?.folderPermissions ?? []);
  const now = statsOf(path);
  // A third name beside the file's own and the backup means that a Tiller with another home is replacing it too.
  const isAsChecked = old ? now && isSameFile(old.stats, now) && (!content || now.nlink === 2) : !now;
  if (!isAsChecked) throw staleFiles([path]);
  if (content) fs.renameSync(step.staged, path);
  else fs.renameSync(path, step.backup);
}

function makeWayFor(path: string, newFolders: string[], permissions: number[]): void {
  for (const [depth, folder] of [...newFolders.entries()].reverse()) {
    const known = permissions[depth];
    const isMade = fs.mkdirSync(folder, { recursive: true, mode: known === undefined ? 0o777 : 0o700 });
    // Its owner must be able to put the files in it.
    if (isMade && known !== undefined) setPermissions(folder, fs.statSync(folder), known | 0o700);
  }
  if (statsOf(path)?.isDirectory()) removeEmptyTree(path);
}

/** Another program may have opened the old file just before the rename, and written to it just after. */
function keepLateWrites({ path, old, content, step, isInPlace }: Planned): void {
  if (!old || isInPlace || old.content.mode === "link" || old.content.large) return;
  const expected = old.content.bytes;
  const found = fs.readFileSync(step.backup);
  if (found.equals(expected)) return;
  const isAppended = content && expected.length && found.subarray(0, expected.length).equals(expected);
  if (!isAppended) throw staleFiles([path]);
  fs.appendFileSync(path, found.subarray(expected.length));
}

function isSameFile(a: fs.Stats, b: fs.Stats): boolean {
  return a.ino === b.ino && a.size === b.size && a.mtimeMs === b.mtimeMs;
}

/** A disk without mode bits refuses any change to them, so they are set only where they differ. */
function setPermissions(path: string, stats: fs.Stats, permissions: number): void {
  if ((stats.mode & 0o7777) !== permissions) fs.chmodSync(path, permissions);
}

function explainWriteError(error: unknown, path: string): unknown {
  const refusal = (kind: "storageFailed" | "conflict", reason: string, next: string): TillerError =>
    new TillerError(kind, `Cannot write ${path}: ${reason}. Nothing was changed. ${next}`, [{ path, reason }]);
  if (hasCode(error, "ENOSPC", "EDQUOT")) return refusal("storageFailed", "the disk is full", "Free some space.");
  if (hasCode(error, "EFBIG")) return refusal("storageFailed", "it would be larger than allowed", "Raise that limit.");
  if (hasCode(error, "EIO")) return refusal("storageFailed", "the disk reported an error", "Check the disk.");
  if (hasCode(error, "EACCES", "EPERM", "EROFS", "EBUSY"))
    return refusal("conflict", "it is read-only or in use (permission denied)", "Make it and its folder writable.");
  return error;
}
