// Tells the files of a folder that exist nowhere else from the rest. Whatever the plan does not name is kept.

import type { Stats } from "node:fs";
import type { TrashPlan } from "../environment";
import { childrenOf, filesBelow, isSameIn, lookAt, toRaw, type RawPath } from "./walk";

export interface Sorted {
  kept: { path: RawPath; size: number }[];
  /** Files, and folders with nothing to keep in them. */
  dropped: RawPath[];
}

export async function sortFiles(root: string, plan: TrashPlan): Promise<Sorted> {
  const disposable = new Set(plan.disposable.map(toRaw));
  const sorted: Sorted = { kept: [], dropped: [] };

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
    if (isCopy) sorted.dropped.push(folder);
    else for (const file of files) sorted.kept.push(file);
  }

  async function visit(path: RawPath): Promise<void> {
    const stats = lookAt(root, path);
    if (!stats) return;
    if (!stats.isDirectory()) {
      if (await isWorthKeeping(path, stats)) sorted.kept.push({ path, size: stats.size });
      else sorted.dropped.push(path);
      return;
    }
    if (disposable.has(`${path}/`)) return void sorted.dropped.push(path);
    if (lookAt(root, `${path}/.git`)?.isDirectory()) return visitRepository(path);

    const keptBefore = sorted.kept.length;
    const droppedBefore = sorted.dropped.length;
    for (const child of await childrenOf(root, path)) await visit(child);
    if (sorted.kept.length === keptBefore) sorted.dropped.splice(droppedBefore, Infinity, path);
  }

  if (lookAt(root, "")?.isDirectory()) for (const child of await childrenOf(root, "")) await visit(child);
  return sorted;
}
