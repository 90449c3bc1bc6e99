// Most disks on Windows and macOS ignore letter case. After `mv a A` the old name still opens the file, so code that
// treated the names as two files would delete the only one.

import { basename, dirname } from "node:path";
import type { Environment } from "./environment";

type Disk = Pick<Environment, "listFolder" | "stamp">;

export function foldCase(path: string): string {
  return path.normalize().toLowerCase();
}

/**
 * Among `paths` that differ only in letter case, finds those that open a file whose real name has another case. Each
 * maps to that real name, or to undefined if the real name is not among `paths`.
 */
export async function findCaseAliases(disk: Disk, paths: Iterable<string>): Promise<Map<string, string | undefined>> {
  const groups = new Map<string, string[]>();
  for (const path of new Set(paths)) groups.set(foldCase(path), [...(groups.get(foldCase(path)) ?? []), path]);
  const listings = new Map<string, Set<string>>();

  /** Whether the disk spells the path exactly so. Only the parts in which the group's paths differ are looked up. */
  async function hasExactCase(path: string, group: string[]): Promise<boolean> {
    if (group.every((other) => other === path)) return true;
    const folder = dirname(path);
    const names = listings.get(folder) ?? new Set((await disk.listFolder({ path: folder })).map((n) => n.normalize()));
    listings.set(folder, names);
    return names.has(basename(path).normalize()) && hasExactCase(folder, group.map(dirname));
  }

  const aliases = new Map<string, string | undefined>();
  for (const group of [...groups.values()].filter(({ length }) => length > 1)) {
    const exact: string[] = [];
    for (const path of group) if (await hasExactCase(path, group)) exact.push(path);
    for (const path of group) if (!exact.includes(path) && (await disk.stamp({ path }))) aliases.set(path, exact[0]);
  }
  return aliases;
}
