// The one way in which Tiller writes a workspace's files: all of them or none, also across a crash.

import { chmodSync, mkdirSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { privateFolder } from "../../installation";
import { serverLog } from "../../server-log";
import { withLock } from "../../store/file-lock";
import { JOURNAL_FOLDER, staleFiles, type Environment, type FileWrite } from "../environment";
import { findCaseAliases } from "../letter-case";
import { listFolder, readFile, stamp, statsOf } from "../local-files";
import { foldersUpFrom, within } from "../paths";
import { versionOf } from "../text";
import { recoverJournals } from "./journal";
import { transact, type CheckedWrite } from "./transaction";

type WriteCall = Parameters<Environment["writeFiles"]>[0];
type NewFolders = NonNullable<WriteCall["dropFolders"]>;

/** Writes run one at a time across sessions and processes, so that a version check still holds when its write lands. */
export function writeFiles(home: string, { writes, dropFolders, folders = [] }: WriteCall): Promise<(string | null)[]> {
  return withLock(home, "writes", "", async () => {
    const journalFolder = privateFolder(home, JOURNAL_FOLDER);
    await recoverJournals(journalFolder);
    const caseRenames = await findCaseRenames(writes);
    if (writes.length) await transact(journalFolder, await check(writes, caseRenames));
    try {
      for (const [path, old] of caseRenames) renameFolderCase(dirname(old), dirname(path));
      if (dropFolders) for (const write of writes) tidyFolders(write, dropFolders);
    } catch (error) {
      // The files are written, and a failure here must not say otherwise.
      serverLog("Cannot tidy the folders of a write", error);
    }
    for (const { path, permissions } of folders) restoreFolder(path, permissions);
    return writes.map(({ content }) => content && versionOf(content.bytes));
  });
}

/** Finds the writes that recreate a deleted file under another letter case, and maps each new path to the old one. */
async function findCaseRenames(writes: FileWrite[]): Promise<Map<string, string>> {
  const deleted = deletedBy(writes);
  const aliases = await findCaseAliases(
    { listFolder, stamp },
    writes.map(({ path }) => path),
  );
  return new Map([...aliases].flatMap(([path, old]) => (old && deleted.has(old) ? [[path, old]] : [])));
}

async function check(writes: FileWrite[], caseRenames: Map<string, string>): Promise<CheckedWrite[]> {
  const deleted = deletedBy(writes);
  const checked: CheckedWrite[] = [];
  const stale: string[] = [];
  for (const { path, ifVersion, content } of writes) {
    const isUnderDeleted = foldersUpFrom(dirname(path)).some((folder) => deleted.has(folder));
    const stats = statsOf(path);
    const isCleared = content && !ifVersion && (isUnderDeleted || caseRenames.has(path) || stats?.isDirectory());
    const before = isCleared ? null : await readFile({ path, describeLarge: true });
    if ((before?.version ?? null) !== ifVersion) stale.push(path);
    checked.push({ path, old: before && stats ? { content: before, stats } : undefined, content });
  }
  if (stale.length) throw staleFiles(stale);
  return checked;
}

function deletedBy(writes: FileWrite[]): Set<string> {
  return new Set(writes.flatMap(({ path, content }) => (content ? [] : path)));
}

/**
 * Tidies the folders above a written file that were created after `since`. After a deletion, an empty one is removed.
 * After a write, each gets no more access than the folder that it replaced.
 */
function tidyFolders({ path, content }: FileWrite, { since, roots }: NewFolders): void {
  for (const [depth, folder] of foldersUpFrom(dirname(path)).entries()) {
    if (roots.includes(folder) || !roots.some((root) => within(root, folder))) return;
    const stats = statsOf(folder);
    if (!stats?.isDirectory() || stats.birthtimeMs < since) return;
    if (!content && readdirSync(folder).length) return;
    const wanted = stats.mode & (content?.folderPermissions?.[depth] ?? 0o7777);
    if (!content) rmdirSync(folder);
    else if (wanted !== (stats.mode & 0o7777)) chmodSync(folder, wanted);
  }
}

/**
 * Recreates a folder or tightens its permissions. Does nothing if a file or a link has taken its place, or that of a
 * folder above it.
 */
function restoreFolder(path: string, permissions: number): void {
  if (foldersUpFrom(path).some((folder) => statsOf(folder)?.isDirectory() === false)) return;
  const stats = statsOf(path);
  if (!stats) mkdirSync(path, { recursive: true, mode: 0o700 });
  const wanted = stats ? stats.mode & 0o7777 & (permissions | 0o7700) : permissions | 0o700;
  if (!stats || wanted !== (stats.mode & 0o7777)) chmodSync(path, wanted);
}

/** Renames folders to their new letter case. Writing a file under the new case does not change the folder's name. */
function renameFolderCase(old: string, folder: string): void {
  if (old === folder) return;
  renameFolderCase(dirname(old), dirname(folder));
  if (readdirSync(dirname(folder)).includes(basename(folder))) return;
  // Linux would treat a direct rename as a rename of the folder onto itself, and do nothing.
  const between = `${folder}.renamed-${process.pid}`;
  renameSync(join(dirname(folder), basename(old)), between);
  renameSync(between, folder);
}
