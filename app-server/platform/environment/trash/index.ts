// Each entry of the trash is a folder: `files` and `staged` hold plain files, `commits` holds git bundles, and
// `manifest.json` describes them. A folder is moved in whole, by one rename, and only then is what exists elsewhere
// deleted from it. So a kill at any point leaves too much in the trash, and never too little. Until that is done, the
// entry has a `plan.json`, by which any process can finish it.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, cp, mkdir, readdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { TrashEntry } from "../../../../shared/features/worktrees/trash";
import { TillerError } from "../../../../shared/protocol/errors";
import { privateFolder } from "../../installation";
import { serverLog } from "../../server-log";
import { withLock } from "../../store/file-lock";
import { hasCode } from "../../system-error";
import type { Environment, RestoredFiles, TrashCall, TrashPlan } from "../environment";
import { within } from "../paths";
import { copyBack } from "./restore";
import { classifyFiles } from "./classify";
import { childrenOf, filesBelow, fromRaw, isSameIn, locate, statsAt, toRaw } from "./walk";

const KEPT_MS = 30 * 86_400_000;
const LISTED_PATHS = 100;
const PLAN = "plan.json";
const MANIFEST = "manifest.json";
/** Holds the folder to which the entry was last restored. */
const RESTORED = "restored.json";

type Manifest = Omit<TrashEntry, "folder" | "expiresAt">;
type Unfinished = Pick<Manifest, "title" | "from" | "bundles"> & { plan: TrashPlan };

export class Trash {
  constructor(private readonly home: string) {}

  async measure({ path, plan }: Parameters<Environment["measureTrash"]>[0]): Promise<number> {
    return (await classifyFiles(path, plan)).kept.reduce((total, { size }) => total + size, 0);
  }

  put({ path, title, plan, staged, bundles }: TrashCall): Promise<TrashEntry | null> {
    const project = basename(plan.repository).replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 40);
    const trashId = `${project || "project"}-${randomUUID().slice(0, 8)}`;
    return this.withEntry(trashId, async (folder) => {
      const unfinished: Unfinished = {
        title,
        from: path,
        plan,
        bundles: bundles.map(({ repository, commits }) => ({ repository, commits })),
      };
      await save(join(folder, PLAN), Buffer.from(JSON.stringify(unfinished)));
      for (const { path: name, bytes } of staged) await save(join(folder, "staged", name), bytes);
      for (const [index, { bytes }] of bundles.entries()) await save(join(folder, "commits", `${index}.bundle`), bytes);
      if (statsAt(path, "")) await moveIn(path, join(folder, "files"));
      return finish(folder, trashId);
    });
  }

  /** Also finishes the entries of processes that were killed, and deletes those that have expired. */
  async list(): Promise<TrashEntry[]> {
    const entries = [];
    for (const found of await readdir(privateFolder(this.home, "trash"), { withFileTypes: true })) {
      const entry = found.isDirectory() && (await this.readOrExpire(found.name));
      if (entry) entries.push(entry);
    }
    return entries.sort((a, b) => b.trashedAt - a.trashedAt);
  }

  restore({ trashId, to, paths }: Parameters<Environment["restoreTrash"]>[0]): Promise<RestoredFiles> {
    return this.withEntry(trashId, async (folder) => {
      const sources = [join(folder, "files"), join(folder, "staged")];
      const missing = paths?.find((path) => !sources.some((source) => statsAt(source, toRaw(path))));
      if (missing !== undefined) throw new TillerError("notFound", `${trashId} has no file or folder ${missing}.`);
      await mkdir(to, { recursive: true });
      await save(join(folder, RESTORED), Buffer.from(JSON.stringify(await realpath(to))));
      const result: RestoredFiles = { restored: [], skipped: [] };
      for (const source of sources) await copyBack(source, to, paths?.map(toRaw) ?? [""], result);
      return result;
    });
  }

  /** Whether the file at `path` is one that the user has restored, through any process, and is still unchanged. */
  async hasRestored(path: string): Promise<boolean> {
    const trash = privateFolder(this.home, "trash");
    for (const trashId of await readdir(trash)) {
      const to = await load<string>(join(trash, trashId, RESTORED));
      const inner = to && within(to, path);
      if (inner && (await isSameIn(join(trash, trashId, "files"), to, toRaw(inner)))) return true;
    }
    return false;
  }

  /** An entry that cannot be read is left on the disk, and does not hide the others. */
  private async readOrExpire(trashId: string): Promise<TrashEntry | null> {
    const finished = await readEntry(join(this.home, "trash", trashId), trashId).catch(() => null);
    if (finished && finished.expiresAt > Date.now()) return finished;
    return this.withEntry(trashId, async (folder) => {
      const entry = await finish(folder, trashId);
      if (!entry || entry.expiresAt > Date.now()) return entry;
      for (const part of ["files", "staged", "commits", ""]) await remove(folder, part);
      return null;
    }).catch((error: unknown) => {
      serverLog(`Cannot read ${trashId} in the trash`, error);
      return null;
    });
  }

  private withEntry<T>(trashId: string, work: (folder: string) => Promise<T>): Promise<T> {
    return withLock(this.home, "trash", trashId, () => work(join(privateFolder(this.home, "trash"), trashId)));
  }
}

/** Null if the entry has nothing worth keeping, and then it is gone. */
async function finish(folder: string, trashId: string): Promise<TrashEntry | null> {
  const unfinished = await load<Unfinished>(join(folder, PLAN));
  if (unfinished) {
    const { plan, ...about } = unfinished;
    const files = join(folder, "files");
    const { kept, dropped } = await classifyFiles(files, plan);
    for (const path of dropped) await remove(files, path);
    for await (const { path, stats } of filesBelow(join(folder, "staged"), "")) kept.push({ path, size: stats.size });
    if (!kept.length && !about.bundles.length) {
      await remove(folder, "");
      return null;
    }
    const manifest: Manifest = {
      ...about,
      trashId,
      repository: plan.repository,
      trashedAt: Date.now(),
      fileCount: kept.length,
      bytes: kept.reduce((total, { size }) => total + size, 0),
      paths: kept.slice(0, LISTED_PATHS).map(({ path }) => fromRaw(path)),
    };
    await save(join(folder, MANIFEST), Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`));
    await rm(join(folder, PLAN));
  }
  return readEntry(folder, trashId);
}

async function readEntry(folder: string, trashId: string): Promise<TrashEntry | null> {
  const manifest = await load<Manifest>(join(folder, MANIFEST));
  return manifest && { ...manifest, trashId, folder, expiresAt: manifest.trashedAt + KEPT_MS };
}

export async function moveIn(path: string, target: string): Promise<void> {
  try {
    await rename(path, target);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    // The worktrees are on another disk. The copy takes its name only once it is whole.
    await remove(`${target}.partial`, "");
    await cp(path, `${target}.partial`, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    await rename(`${target}.partial`, target);
    await remove(path, "");
  }
}

/** Some tools, such as Go's, leave folders that are read-only. */
async function remove(root: string, path: string): Promise<void> {
  const removeAll = (): Promise<void> => rm(locate(root, path), { recursive: true, force: true });
  await removeAll().catch(async (error: unknown) => {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    await chmod(locate(root, dirname(path)), 0o700);
    await makeWritable(root, path);
    await removeAll();
  });
}

async function makeWritable(root: string, path: string): Promise<void> {
  if (!statsAt(root, path)?.isDirectory()) return;
  await chmod(locate(root, path), 0o700);
  for (const child of await childrenOf(root, path)) await makeWritable(root, child);
}

async function save(file: string, bytes: Uint8Array): Promise<void> {
  privateFolder(dirname(file));
  await writeFile(`${file}.partial`, bytes, { mode: 0o600, flush: true });
  await rename(`${file}.partial`, file);
}

async function load<T>(file: string): Promise<T | null> {
  return existsSync(file) ? (JSON.parse(await readFile(file, "utf8")) as T) : null;
}
