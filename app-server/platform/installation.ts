import { accessSync, chmodSync, constants, lstatSync, mkdirSync, readdirSync, statSync, type Stats } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { hasCode } from "./system-error";

export const build = { version: TILLER_VERSION, builtAt: TILLER_BUILT_AT };

/** The folder of the running bundle: `dist/server`, or the daemon's copy of it. */
export const installFolder = __dirname;

export function nativeFile(name: string): string {
  return join(installFolder, "native", name);
}

/** A VSIX or a package may have been unpacked without its files' permissions, so this restores the right to run. */
export function nativeProgram(name: string): string {
  if (process.platform === "win32") return nativeFile(`${name}.exe`);
  const file = nativeFile(name);
  const mode = statSync(file, { throwIfNoEntry: false })?.mode;
  if (mode !== undefined && !(mode & 0o111)) chmodSync(file, mode | 0o111);
  return file;
}

export function homeOf(variables: NodeJS.ProcessEnv): string {
  // `homedir` returns an empty HOME as it is, which would put the store in whatever folder a command runs in.
  return resolve(variables.TILLER_HOME || join(homedir() || userInfo().homedir, ".tiller"));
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
  const home = homeOf(variables);
  try {
    makePrivate(home);
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM", "EROFS", "EEXIST", "ENOTDIR", "ENOENT")) throw error;
    const next = "Make it a folder that you own and can write to, or set TILLER_HOME to one.";
    throw new Error(`Tiller cannot keep its files in ${home} (${(error as Error).message}). ${next}`, { cause: error });
  }
  return home;
}

function makePrivate(home: string): void {
  accessSync(privateFolder(home), constants.W_OK);
  const stats = statSync(home);
  // A folder such as /tmp is meant for everyone. What Tiller keeps in it is private all the same.
  if (!(stats.mode & STICKY_BIT)) closeToOthers(home, stats);
  for (const name of readdirSync(home).filter((name) => OWN_FILE.test(name))) {
    const file = lstatSync(join(home, name), { throwIfNoEntry: false });
    if (file?.isFile()) closeToOthers(join(home, name), file);
  }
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
