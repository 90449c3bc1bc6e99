// Builds the bubblewrap arguments that decide what a confined command sees of the machine.

import { unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { foldersUpFrom } from "../paths";
import { contains, entryAt } from "./files";

export interface Mount {
  path: string;
  args: string[];
  /** Whether the machine's own files show at this path. */
  showsMachine?: boolean;
  /** Arguments that must wait until all that lies beneath the path is mounted. */
  last?: string[];
}

/** Root would otherwise keep the power to mount, and a process can inject keystrokes into a terminal that it shares. */
export const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"];

/**
 * Root can write these without any capability, so they are mounted read-only for root. Doing so for other users would
 * only keep a nested sandbox from starting.
 */
export function kernelSettingsArguments(): string[] {
  const paths = process.getuid?.() === 0 ? ["/proc/sys", "/proc/sysrq-trigger"] : [];
  return paths.flatMap((path) => ["--ro-bind-try", path, path]);
}

export function readOnlyMount(path: string): Mount {
  return { path, args: ["--ro-bind-try", path, path], showsMachine: true };
}

/**
 * Renaming a folder would carry a read-only path in it away, and leave its name free. The kernel refuses to rename a
 * mount point, so those folders are mounted too. They are then covered again, or moving a file out of one would fail.
 */
export function writableMount(path: string, readOnly: string[] = []): Mount {
  const bind = (folder: string): string[] => ["--bind", folder, folder];
  const above = readOnly.flatMap((inner) => foldersUpFrom(dirname(inner)).reverse());
  const pinned = [...new Set(above)].filter((folder) => folder !== path && contains(path, folder));
  return { path, args: [path, ...(pinned.length ? [...pinned, path] : [])].flatMap(bind), showsMachine: true };
}

export function standInMount(path: string, folder: string): Mount {
  return { path, args: ["--bind", folder, path] };
}

export function emptyMount(path: string): Mount {
  return { path, args: ["--tmpfs", path] };
}

/** A device cannot be opened on such a mount, so reading a masked file fails instead of finding it empty. */
export function maskMount(path: string): Mount {
  if (!entryAt(path)?.isDirectory()) return { path, args: ["--ro-bind", "/dev/null", path] };
  return { ...emptyMount(path), last: ["--remount-ro", path] };
}

/** A later mount covers an earlier one, so outer paths go first. Of two at one path, the later one wins. */
function inOrder(mounts: Mount[]): Mount[] {
  const byPath = new Map(mounts.map((mount) => [mount.path, mount]));
  return [...byPath.values()].sort((a, b) => a.path.length - b.path.length);
}

export function showsMachineAt(mounts: Mount[], path: string): boolean {
  const above = inOrder(mounts.filter((mount) => contains(mount.path, path)));
  return above.at(-1)?.showsMachine ?? false;
}

export function argumentsOf(mounts: Mount[]): string[] {
  const ordered = inOrder(mounts);
  return [...ordered.flatMap(({ args }) => args), ...ordered.flatMap(({ last = [] }) => last)];
}

/**
 * Bubblewrap creates the mount points that it lacks, and would follow a link that an earlier command left in their
 * place in `folder`, which stands in for `path`.
 */
export function clearMountPoints(mounts: Mount[], path: string, folder: string): void {
  for (const mount of mounts.filter((inner) => contains(path, inner.path))) {
    const steps = foldersUpFrom(join(folder, mount.path.slice(path.length))).filter((step) => contains(folder, step));
    const obstacle = steps.reverse().find((step) => !entryAt(step)?.isDirectory());
    if (obstacle && entryAt(obstacle)?.isSymbolicLink()) unlinkSync(obstacle);
  }
}
