// A daemon runs from a copy of the installation, because the editor deletes an old extension's folder.

import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, installFolder, privateFolder } from "../../platform/installation";
import { removeTree } from "../../platform/remove";

const KEPT_BUILDS = 2;
/** Until a copy is this old, another window may still be making it. */
const UNFINISHED_COPY_LIFE_MS = 3_600_000;
/** It is written last, so a copy without one is unfinished. No folder is renamed, which a virus scanner can prevent. */
const MANIFEST = "copy.json";
/** Machines of different kinds may share a home folder. */
const SYSTEM = `${process.platform}-${process.arch}`;

interface Manifest {
  system: string;
  /** The size of each file, by its path within the copy. */
  sizes: Record<string, number>;
}

interface Copy {
  folder: string;
  builtAt: number;
}

/** Returns a whole copy of this build, which it makes if there is none. */
export function copyInstallation(home: string): Copy {
  const existing = copiesIn(home).find((copy) => copy.builtAt === build.builtAt && isUsable(copy));
  if (existing) return existing;
  const folder = mkdtempSync(join(privateFolder(home, "versions"), `${build.builtAt}-${build.version}-`));
  try {
    const manifest: Manifest = { system: SYSTEM, sizes: Object.fromEntries(copyFiles(folder, "")) };
    writeFileSync(join(folder, MANIFEST), JSON.stringify(manifest));
  } catch (error) {
    discard(folder);
    throw error;
  }
  return { folder, builtAt: build.builtAt };
}

/**
 * Returns the launcher of the newest copy, so that windows on different versions agree on one daemon. It also deletes
 * old copies, so call it only while no daemon is running.
 */
export function newestLauncher(home: string): string {
  const own = copyInstallation(home);
  const copies = copiesIn(home);
  const newest = copies.find((copy) => copy.builtAt > own.builtAt && isUsable(copy)) ?? own;
  const keptBuilds = [...new Set(copies.map(({ builtAt }) => builtAt))].slice(0, KEPT_BUILDS);
  for (const copy of copies) {
    if (copy.folder === newest.folder) continue;
    if (!keptBuilds.includes(copy.builtAt) || isAbandoned(copy)) discard(copy.folder);
  }
  return join(newest.folder, "tiller.cjs");
}

/** Newest first. */
function copiesIn(home: string): Copy[] {
  const versions = privateFolder(home, "versions");
  return readdirSync(versions)
    .filter((name) => /^\d+-/.test(name))
    .map((name) => ({ folder: join(versions, name), builtAt: parseInt(name) }))
    .sort((a, b) => b.builtAt - a.builtAt);
}

/** Copies what is under `within` in the installation, and returns each file's path and size. */
function copyFiles(copy: string, within: string): [string, number][] {
  const paths = readdirSync(join(installFolder, within)).map((name) => join(within, name));
  return paths.flatMap((path): [string, number][] => {
    if (path === MANIFEST) return [];
    const stats = statSync(join(installFolder, path));
    if (stats.isDirectory()) {
      mkdirSync(join(copy, path));
      return copyFiles(copy, path);
    }
    copyFileSync(join(installFolder, path), join(copy, path));
    return [[path, stats.size]];
  });
}

/** Undefined unless the copy is whole. A power cut can leave its files empty, and a disk cleaner can remove some. */
function manifestIfWhole({ folder }: Copy): Manifest | undefined {
  try {
    const manifest = JSON.parse(readFileSync(join(folder, MANIFEST), "utf8")) as Manifest;
    const isWhole = Object.entries(manifest.sizes).every(([path, size]) => statSync(join(folder, path)).size === size);
    return isWhole ? manifest : undefined;
  } catch {
    return undefined;
  }
}

function isUsable(copy: Copy): boolean {
  return manifestIfWhole(copy)?.system === SYSTEM;
}

function isAbandoned(copy: Copy): boolean {
  const changedAt = statSync(copy.folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  return Date.now() - changedAt > UNFINISHED_COPY_LIFE_MS && !manifestIfWhole(copy);
}

function discard(folder: string): void {
  try {
    removeTree(folder);
  } catch {
    // Windows and NFS cannot remove a file that is in use. That must not stop a start, and the next one tries again.
  }
}
