import { randomUUID } from "node:crypto";
import { constants, type Stats } from "node:fs";
import { copyFile, mkdir, readlink, rename, rm, symlink } from "node:fs/promises";
import { posix } from "node:path";
import type { RestoredFiles } from "../environment";
import { childrenOf, filesBelow, fromRaw, isSameIn, locate, statsAt, type RawPath } from "./walk";

/** Copies the files at or below `paths` to where nothing is in their way, and adds the outcome to `result`. */
export async function copyBack(from: string, to: string, paths: RawPath[], result: RestoredFiles): Promise<void> {
  /** A link on the way could lead out of `to`, so it counts as an obstacle. */
  async function makeFolder(folder: RawPath): Promise<boolean> {
    if (folder === "." || !folder) return true;
    if (!(await makeFolder(posix.dirname(folder)))) return false;
    const found = statsAt(to, folder);
    if (found) return found.isDirectory();
    await mkdir(locate(to, folder), { mode: (statsAt(from, folder)?.mode ?? 0) | 0o700 });
    return true;
  }

  async function copy(path: RawPath, stats: Stats): Promise<boolean> {
    if (!(await makeFolder(posix.dirname(path)))) return false;
    if (statsAt(to, path)) return isSameIn(from, to, path);
    if (stats.isSymbolicLink()) {
      await symlink(await readlink(locate(from, path), "buffer"), locate(to, path));
      return true;
    }
    // A copy that is cut short must not pass for the file.
    const partial = locate(to, posix.join(posix.dirname(path), `.tiller-${randomUUID().slice(0, 8)}`));
    try {
      await copyFile(locate(from, path), partial, constants.COPYFILE_FICLONE);
      if (statsAt(to, path)) return false;
      await rename(partial, locate(to, path));
      return true;
    } finally {
      await rm(partial, { force: true });
    }
  }

  async function visit(path: RawPath): Promise<void> {
    const stats = statsAt(from, path);
    if (!stats) return;
    if (stats.isFile() || stats.isSymbolicLink()) {
      const isRestored = await copy(path, stats);
      result[isRestored ? "restored" : "skipped"].push(fromRaw(path));
      return;
    }
    if (!stats.isDirectory()) return;
    // The files of one repository would damage another.
    if (posix.basename(path) === ".git" && statsAt(to, path)) {
      for await (const file of filesBelow(from, path))
        result[(await isSameIn(from, to, file.path)) ? "restored" : "skipped"].push(fromRaw(file.path));
      return;
    }
    // Git needs some folders even when they are empty.
    await makeFolder(path);
    for (const child of await childrenOf(from, path)) await visit(child);
  }

  for (const path of paths) await visit(path);
}
