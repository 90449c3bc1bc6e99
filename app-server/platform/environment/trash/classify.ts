// Separates the files of a folder that exist nowhere else from the rest. Whatever the plan does not name is kept.

import type { Stats } from "node:fs";
import type { TrashPlan } from "../environment";
import { childrenOf, filesBelow, isSameIn, statsAt, toRaw, type RawPath } from "./walk";

export interface Classified {
  kept: { path: RawPath; size: number }[];
  /** Files, and folders with nothing to keep in them. */
  dropped: RawPath[];
}

export async function classifyFiles(root: string, plan: TrashPlan): Promise<Classified> {
  const disposable = new Set(plan.disposable.map(toRaw));
  const classified: Classified = { kept: [], dropped: [] };

  async function isWorthKeeping(path: RawPath, stats: Stats): Promise<boolean> {
    if (!stats.isFile() && !stats.isSymbolicLink()) return false;
    // A worktree's link to its repository is of no use once the worktree is gone.
    if (path === ".git") return false;
    if (disposable.has(path) && stats.ctimeMs < plan.madeAt) return false;
    return !(await isSameIn(root, plan.repository, path));
  }

  /** A repository with some of its files left out is broken, so it is kept whole or not at all. */
  async function visitRepository(folder: RawPath): Promise<void> {
    const files = [];
    let isCopy = true;
    for await (const { path, stats } of filesBelow(root, folder)) {
      files.push({ path, size: stats.size });
      isCopy &&= await isSameIn(root, plan.repository, path);
    }
    if (isCopy) classified.dropped.push(folder);
    else for (const file of files) classified.kept.push(file);
  }

  async function visit(path: RawPath): Promise<void> {
    const stats = statsAt(root, path);
    if (!stats) return;
    if (!stats.isDirectory()) {
      if (await isWorthKeeping(path, stats)) classified.kept.push({ path, size: stats.size });
      else classified.dropped.push(path);
      return;
    }
    if (disposable.has(`${path}/`)) {
      classified.dropped.push(path);
      return;
    }
    if (statsAt(root, `${path}/.git`)?.isDirectory()) return visitRepository(path);

    const keptBefore = classified.kept.length;
    const droppedBefore = classified.dropped.length;
    for (const child of await childrenOf(root, path)) await visit(child);
    if (classified.kept.length === keptBefore) classified.dropped.splice(droppedBefore, Infinity, path);
  }

  if (statsAt(root, "")?.isDirectory()) for (const child of await childrenOf(root, "")) await visit(child);
  return classified;
}
