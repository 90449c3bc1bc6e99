// The files that a command is known to destroy, and how many of them can be saved first.

import { statfsSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { isRegenerable } from "../../../../shared/state/regenerable";
import type { AtRisk, Environment } from "../environment";
import { entriesOf, isFileOrLink, isReadable, pauseAt, spaceFor, statsIfAny } from "./look-up";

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

/** Smallest first. `unlisted` are the folders that could not be read, or that lie past the limit. */
export async function filesAtRisk(
  targets: AtRisk[],
  isSkipped: (path: string, stats: Stats) => boolean,
): Promise<{ files: FoundFile[]; unlisted: string[] }> {
  const found = new Map<string, Stats>();
  const unlisted: string[] = [];
  for (const { path: top, isTree, pattern } of targets) {
    const wanted = new RegExp(pattern ?? "", "i");
    const paths = [top];
    for (const [index, path] of paths.entries()) {
      await pauseAt(index);
      const stats = statsIfAny(path);
      if (!stats || isSkipped(path, stats)) continue;
      if (isFileOrLink(stats) && wanted.test(path.slice(dirname(top).length).replaceAll("\\", "/")))
        found.set(path, stats);
      if (!isTree || !stats.isDirectory()) continue;
      const entries = entriesOf(path);
      if (!entries || found.size > MAX_FILES_AT_RISK) unlisted.push(path);
      else for (const entry of entries) paths.push(entry);
    }
  }
  const files = [...found].map(([path, stats]) => ({ path, stats }));
  return { files: files.sort((a, b) => a.stats.size - b.stats.size), unlisted };
}

/** Errs towards naming a file, as it also counts those that git's index would hold. */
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
