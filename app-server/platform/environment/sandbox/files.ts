// Looks at paths that may be missing, unreadable or changing, none of which is an error for the sandbox.

import { chmodSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync, type Stats } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { hasCode } from "../../system-error";

function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Does not follow a link at the end of the path. */
export function entryAt(path: string): Stats | undefined {
  return orUndefined(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function realPathOf(path: string): string | undefined {
  return entryAt(path) && orUndefined(() => realpathSync.native(path));
}

export function homeIn(variables: NodeJS.ProcessEnv): string {
  const home = variables.HOME || homedir();
  return realPathOf(home) ?? home;
}

export function namesIn(folder: string): string[] {
  return (entryAt(folder) && orUndefined(() => readdirSync(folder))) ?? [];
}

/** Undefined unless it is a regular file, since reading a named pipe would never end. */
export function textAt(path: string): string | undefined {
  return orUndefined(() =>
    statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : undefined,
  );
}

/** Changes when the path is replaced, and not when it is written to. */
export function identityOf(path: string): string {
  const stats = entryAt(path);
  return stats ? `${stats.ino} ${stats.birthtimeMs}` : "";
}

/** Changes when the path is replaced or written to. */
export function versionOf(path: string): string {
  const stats = entryAt(path);
  return stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : "";
}

/** Whether `path` is `folder` or lies in it. Both are normalised and absolute, so this is far cheaper than `within`. */
export function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Go's module cache and an overlay's work folder have folders that even their owner may not write to. */
export async function removeAll(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch((error: unknown) => {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    makeWritable(path);
    return rm(path, { recursive: true, force: true });
  });
}

function makeWritable(path: string): void {
  if (!entryAt(path)?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of namesIn(path)) makeWritable(join(path, name));
}
