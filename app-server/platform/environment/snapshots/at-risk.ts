// The files that a command is known to destroy, and how many of them can be saved first.

import { statfsSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { isRegenerable } from "../../../../shared/state/regenerable";
import type { AtRisk, Environment } from "../environment";
import { entriesOf, isFileOrLink, isReadable, yieldPeriodically, spaceFor, statsIfAny } from "./safe-fs";

export interface FoundFile {
  path: string;
  stats: Stats;
}

const MAX_FILES_AT_RISK = 200_000;

/** Half of the snapshots' share of the quota is for copies, and they never take more than half of the free space. */
export function copyBudget(home: string, maxBytes: number): number {
  const { bavail, bsize } = statfsSync(home);
  return Math.min(maxBytes, bavail * bsize) / 2;
}

export function isRegenerableName(path: string, stats: Stats): boolean {
  return isRegenerable(stats.isDirectory() ? `${basename(path)}/` : basename(path));
}

/**
 * Lists the files at risk, smallest first. `unlisted` has the folders that could not be read or that lie past the limit, and
 * the names that are not UTF-8. `bare` has the folders with no file directly in them, which restoring files may not recreate.
 */
export async function filesAtRisk(
  targets: AtRisk[],
  isSkipped: (path: string, stats: Stats) => boolean,
): Promise<{ files: FoundFile[]; unlisted: string[]; bare: FoundFile[] }> {
  const found = new Map<string, Stats>();
  const unlisted: string[] = [];
  const folders = new Map<string, Stats>();
  for (const { path: top, isTree, pattern } of targets) {
    const wanted = new RegExp(pattern ?? "", "i");
    const paths = [top];
    for (const [index, path] of paths.entries()) {
      await yieldPeriodically(index);
      const stats = statsIfAny(path);
      const isWanted = wanted.test(path.slice(dirname(top).length).replaceAll("\\", "/"));
      if (!stats && isWanted && path.includes("\uFFFD")) unlisted.push(path);
      if (!stats || isSkipped(path, stats)) continue;
      if (isFileOrLink(stats) && isWanted) found.set(path, stats);
      if (!isTree || !stats.isDirectory()) continue;
      if (isWanted) folders.set(path, stats);
      const entries = entriesOf(path);
      if (!entries || found.size > MAX_FILES_AT_RISK) unlisted.push(path);
      else for (const entry of entries) paths.push(entry);
    }
  }
  const files = [...found].map(([path, stats]) => ({ path, stats }));
  for (const { path } of files) folders.delete(dirname(path));
  const bare = [...folders].map(([path, stats]) => ({ path, stats }));
  return { files: files.sort((a, b) => a.stats.size - b.stats.size), unlisted, bare };
}

/** May name a file that a snapshot could in fact save, because it also counts the files that git's index would hold. */
export async function findUnsaved(
  home: string,
  { atRisk, maxBytes }: Parameters<Environment["findUnsaved"]>[0],
): Promise<string[]> {
  const { files, unlisted } = await filesAtRisk(atRisk, isRegenerableName);
  let room = copyBudget(home, maxBytes);
  const unsaved = files.filter(({ path, stats }) => {
    room -= spaceFor(stats.size);
    return room < 0 || (stats.isFile() && !isReadable(path));
  });
  return [...unsaved.map(({ path }) => path).reverse(), ...unlisted];
}
