// Most disks of Windows and macOS ignore letter case. After `mv a A` the old name still opens the file, so whoever took
// the two for two files would delete the only one.

import { basename, dirname } from "node:path";
import type { Environment } from "./environment";

type Disk = Pick<Environment, "listFolder" | "stamp">;

export function folded(path: string): string {
  return path.normalize().toLowerCase();
}

/**
 * Of the `paths` that differ only in letter case, those that open a file of another spelling. Each comes with that
 * spelling, if it is among them.
 */
export async function misspeltAmong(disk: Disk, paths: Iterable<string>): Promise<Map<string, string | undefined>> {
  const groups = new Map<string, string[]>();
  for (const path of new Set(paths)) groups.set(folded(path), [...(groups.get(folded(path)) ?? []), path]);
  const listings = new Map<string, Set<string>>();

  /** Only the names in which the group differs are looked up. */
  async function isSpeltSo(path: string, group: string[]): Promise<boolean> {
    if (group.every((other) => other === path)) return true;
    const folder = dirname(path);
    const names = listings.get(folder) ?? new Set((await disk.listFolder({ path: folder })).map((n) => n.normalize()));
    listings.set(folder, names);
    return names.has(basename(path).normalize()) && isSpeltSo(folder, group.map(dirname));
  }

  const misspelt = new Map<string, string | undefined>();
  for (const group of [...groups.values()].filter(({ length }) => length > 1)) {
    const spelt: string[] = [];
    for (const path of group) if (await isSpeltSo(path, group)) spelt.push(path);
    for (const path of group) if (!spelt.includes(path) && (await disk.stamp({ path }))) misspelt.set(path, spelt[0]);
  }
  return misspelt;
}
