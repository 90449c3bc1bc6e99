import { randomUUID } from "node:crypto";
import { lstatSync, readdirSync, type Dirent } from "node:fs";
import { join } from "node:path";
import type { FileListing } from "./environment";

/** The walk is breadth first, so what lies past these limits is what lies deepest. */
const MAX_FILES = 200_000;
const MAX_FOLDERS = 20_000;
const MAX_TREES = 64;
const SKIPPED_FOLDERS = new Set([".git", "node_modules", "__pycache__"]);
/** A virtual environment and a build cache, such as Cargo's `target`, each hold one of these. */
const GENERATED_MARKS = new Set(["pyvenv.cfg", "CACHEDIR.TAG"]);
/** A folder's time moves in ticks, so a second change within one tick would not show. */
const CLOCK_TICK_MS = 20;
const REUSE_MS = 10;

interface Folder {
  ino: number;
  /** Undefined if the folder must be read again in any case. */
  changedAt: number | undefined;
  files: string[];
  links: string[];
  folders: string[];
  /** The paths of its entries whose names start with a dot. */
  dotted: string[];
}

interface Tree {
  token: string;
  folders: Map<string, Folder>;
  listedAt?: number;
}

/** Lists the files of a workspace. A folder is read again only if its own time has changed. */
export class FileTrees {
  private readonly trees = new Map<string, Tree>();

  list({ path, token }: { path: string; token?: string }): FileListing {
    const tree = this.refresh(path);
    tree.listedAt = Date.now();
    if (tree.token === token) return { token };
    const folders = [...tree.folders.values()];
    return {
      token: tree.token,
      files: folders.flatMap(({ files }) => files),
      links: folders.flatMap(({ links }) => links),
    };
  }

  /**
   * The files and folders beneath `path` whose names start with a dot, such as each `.git`. With `mayReuse`, a listing
   * that has only just been made is good enough.
   */
  dottedIn(path: string, { mayReuse = false } = {}): string[] {
    const known = this.trees.get(path);
    const tree = mayReuse && known?.listedAt && Date.now() - known.listedAt < REUSE_MS ? known : this.refresh(path);
    return [...tree.folders.values()].flatMap(({ dotted }) => dotted);
  }

  private refresh(root: string): Tree {
    const known = this.trees.get(root);
    const folders = new Map<string, Folder>();
    const queue = [root];
    let fileCount = 0;
    let isSame = true;
    for (const path of queue) {
      if (fileCount > MAX_FILES || folders.size > MAX_FOLDERS) break;
      const before = known?.folders.get(path);
      const folder = readFolder(path, before, path === root);
      isSame &&= folder === before || folder.files.join("\0") === before?.files.join("\0");
      folders.set(path, folder);
      fileCount += folder.files.length;
      for (const inner of folder.folders) queue.push(inner);
    }
    const tree = { token: isSame && known?.folders.size === folders.size ? known.token : randomUUID(), folders };
    this.trees.delete(root);
    this.trees.set(root, tree);
    for (const oldest of [...this.trees.keys()].slice(0, -MAX_TREES)) this.trees.delete(oldest);
    return tree;
  }
}

function readFolder(path: string, known: Folder | undefined, isRoot: boolean): Folder {
  let ino = 0;
  let changedAt: number | undefined;
  let entries: Dirent[] = [];
  try {
    const stats = lstatSync(path);
    if (known?.ino === stats.ino && known.changedAt === stats.ctimeMs) return known;
    ino = stats.ino;
    if (Date.now() - stats.ctimeMs > CLOCK_TICK_MS) changedAt = stats.ctimeMs;
    entries = readdirSync(path, { withFileTypes: true });
  } catch {
    // It has just been removed, or this user may not read it.
  }
  const isGenerated = !isRoot && entries.some(({ name }) => GENERATED_MARKS.has(name));
  const listed = isGenerated ? [] : entries.filter(({ name }) => !SKIPPED_FOLDERS.has(name));
  return {
    ino,
    changedAt,
    files: listed.filter((entry) => !entry.isDirectory()).map(({ name }) => join(path, name)),
    links: listed.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(path, name)),
    folders: listed.filter((entry) => entry.isDirectory()).map(({ name }) => join(path, name)),
    dotted: entries.filter(({ name }) => name.startsWith(".")).map(({ name }) => join(path, name)),
  };
}
