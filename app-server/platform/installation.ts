import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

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
