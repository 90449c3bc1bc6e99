import { statSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import type { FileContent } from "./environment";
import { foldersUpFrom } from "./paths";

export type Permissions = Pick<FileContent, "permissions" | "folderPermissions">;

/** Windows keeps access in lists that a new file inherits from its folder, and its mode bits say nothing. */
const HAS_MODE_BITS = process.platform !== "win32";

export function permissionsOf(stats: Stats | undefined): number | undefined {
  return HAS_MODE_BITS && stats && !stats.isSymbolicLink() ? stats.mode & 0o7777 : undefined;
}

/**
 * The mode bits to restore a file with, so that neither it nor a folder above it becomes more accessible than it was.
 */
export function permissionsAt(path: string, stats: Stats): Permissions {
  if (!HAS_MODE_BITS) return {};
  const folderPermissions = foldersUpFrom(dirname(path)).map((folder) => statSync(folder).mode & 0o7777);
  return { permissions: permissionsOf(stats), folderPermissions };
}

/** Makes the executable bits agree with the content's mode. Whoever may read an executable file may also run it. */
export function withExecutableBit(permissions: number, { mode }: FileContent): number {
  if (Boolean(permissions & 0o100) === (mode === "executable")) return permissions;
  return mode === "executable" ? permissions | ((permissions & 0o444) >> 2) : permissions & ~0o111;
}
