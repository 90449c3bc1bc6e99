import { chmodSync, lstatSync, mkdirSync, readdirSync, statSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hasCode } from "./system-error";

export const build = { version: TILLER_VERSION, builtAt: TILLER_BUILT_AT };

/** The folder of the running bundle: `dist/server`, or the daemon's copy of it. */
export const installFolder = __dirname;

export function nativeFile(name: string): string {
  return join(installFolder, "native", name);
}

export function homeOf(variables: NodeJS.ProcessEnv): string {
  return resolve(variables.TILLER_HOME || join(homedir(), ".tiller"));
}

/** Makes a folder that only this user can enter. */
export function privateFolder(...parts: string[]): string {
  const folder = join(...parts);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

const STICKY_BIT = 0o1000;
const OWN_FILE = /^(tiller\.db.*|settings\.json|migration\.lock)$/;

/** Creates the home folder. If it already exists, removes other users' access to it and to Tiller's files in it. */
export function privateHome(variables: NodeJS.ProcessEnv): string {
  const home = privateFolder(homeOf(variables));
  const stats = statSync(home);
  // A folder such as /tmp is meant for everyone. What Tiller keeps in it is private all the same.
  if (!(stats.mode & STICKY_BIT)) closeToOthers(home, stats);
  for (const name of readdirSync(home).filter((name) => OWN_FILE.test(name))) {
    const file = lstatSync(join(home, name), { throwIfNoEntry: false });
    if (file?.isFile()) closeToOthers(join(home, name), file);
  }
  return home;
}

function closeToOthers(path: string, { mode, uid }: Stats): void {
  if (!(mode & 0o077) || uid !== process.getuid?.()) return;
  try {
    chmodSync(path, mode & 0o700);
  } catch (error) {
    // A file may be mounted read-only or have just gone, and some file systems have no permissions.
    if (!hasCode(error, "EROFS", "ENOENT", "EPERM", "ENOTSUP")) throw error;
  }
}
