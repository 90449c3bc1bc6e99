// A file can take the place of a folder, and a folder that of a file or a link, once what is there has gone.

import { dirname, join } from "node:path";
import type { Environment } from "../../platform/environment/environment";
import { foldCase } from "../../platform/environment/letter-case";

/** A folder with more entries is not searched, and counts as the obstacle itself. */
const MAX_OBSTACLES = 5000;

/** What must be deleted before a file can be at `path`. Undefined if the place is free or holds a file. */
export async function obstaclesTo(environment: Environment, path: string): Promise<string[] | undefined> {
  async function kindOf(entry: string): Promise<string> {
    const { path: real, kind } = await environment.resolve({ from: entry, path: "." });
    return foldCase(real) === foldCase(entry) ? kind : "link";
  }

  let above: string | undefined;
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const kind = await kindOf(folder);
    if (kind === "folder") break;
    if (kind !== "missing") above = folder;
  }
  if (above) return [above];
  if ((await kindOf(path)) !== "folder") return undefined;

  const folders = [path];
  const files: string[] = [];
  for (const folder of folders) {
    for (const name of await environment.listFolder({ path: folder })) {
      const entry = join(folder, name);
      if ((await kindOf(entry)) === "folder") folders.push(entry);
      else files.push(entry);
      if (folders.length + files.length > MAX_OBSTACLES) return [path];
    }
  }
  return files;
}
