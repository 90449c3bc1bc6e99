import { cpSync, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build, installFolder, privateFolder } from "../../platform/installation";

const KEPT_COPIES = 2;

/** A daemon runs from a copy, because the editor deletes an old extension's folder. Returns the folder of all copies. */
export function copyInstallation(home: string): string {
  const folder = privateFolder(home, "versions");
  const own = `${build.builtAt}-${build.version}`;
  if (!existsSync(join(folder, own))) {
    const partial = join(folder, `.${process.pid}`);
    cpSync(installFolder, partial, { recursive: true });
    try {
      renameSync(partial, join(folder, own));
    } catch (error) {
      rmSync(partial, { recursive: true, force: true });
      if (!existsSync(join(folder, own))) throw error; // Otherwise another window made the same copy.
    }
  }
  return folder;
}

/**
 * Returns the launcher of the newest copy, so that windows on different versions agree on one daemon. It also deletes
 * old copies, so call it only while no daemon is running.
 */
export function newestLauncher(home: string): string {
  const folder = copyInstallation(home);
  const copies = readdirSync(folder)
    .filter((name) => /^\d+-/.test(name))
    .sort((a, b) => parseInt(b) - parseInt(a));
  for (const old of copies.slice(KEPT_COPIES)) rmSync(join(folder, old), { recursive: true, force: true });
  return join(folder, copies[0] ?? "", "tiller.cjs");
}
