import { once } from "node:events";
import { basename, join } from "node:path";
import { Worker } from "node:worker_threads";
import { installFolder } from "../../installation";
import { statsOf } from "../local-files";
import { isBeneath, type IndexEntry, type IndexDiff, type SnapshotGit } from "./snapshot-git";
import type { WatchRequest } from "./watch-thread";

/** With more touched paths than this, a walk is just as quick. */
const MAX_TOUCHED = 1000;

/** The watch may have missed a change, so the folder has to be walked. */
export class WatchUnreliable extends Error {}

/**
 * Walks a folder once, and then keeps the resulting diff current by examining only the paths that the system reports as
 * touched.
 */
export class WatchedFolder {
  /** How many of the system's watches it has taken. */
  watches = 0;
  private readonly thread: Worker;
  private readonly failure: Promise<never>;
  private tree = "";
  /** These are entered even if they are ignored, since the index has files in them. */
  private indexed = new Set<string>();
  /** The tree's entries for files that were touched before. Work comes back to the same files, and git is slow to start. */
  private readonly knownEntries = new Map<string, IndexEntry>();
  private diff: IndexDiff = { changed: [], deleted: [], added: [], ignored: [] };

  constructor(
    root: string,
    private readonly watchesLeft: () => number,
  ) {
    const workerData = { root, maxTouched: MAX_TOUCHED };
    this.thread = new Worker(join(installFolder, "watch-thread.cjs"), { workerData, execArgv: [] });
    this.thread.unref();
    this.failure = new Promise((_, reject) => this.thread.on("error", reject));
    this.failure.catch(() => undefined);
  }

  async start(snapshotGit: SnapshotGit): Promise<IndexDiff> {
    const top = snapshotGit.scope.inner && `${snapshotGit.scope.inner}/`;
    this.tree = await snapshotGit.writeTree();
    this.indexed = new Set([top, ...(await snapshotGit.foldersOf(this.tree))]);
    await this.explore(snapshotGit, [top]);
    this.diff = await snapshotGit.walk(true);
    return this.diff;
  }

  async update(snapshotGit: SnapshotGit): Promise<IndexDiff> {
    const touched = await this.ask("touched");
    if (!touched.length) return this.diff;
    if (touched.some((path) => basename(path) === ".gitignore")) throw new WatchUnreliable();

    const entries = await this.entriesUnder(snapshotGit, touched);
    const stored = new Set(entries.map(({ path }) => path));
    const present = touched.flatMap((path) => asListed(snapshotGit.root, path));
    const { files, ignored } = await this.explore(snapshotGit, present, stored);
    if (entries.length > MAX_TOUCHED) throw new WatchUnreliable();

    const outdated = new Set(touched.flatMap((path) => [path, `${path}/`]));
    const holds = (item: string | { path: string }): boolean =>
      !isBeneath(outdated, typeof item === "string" ? item : item.path);
    const { diff } = this;
    this.diff = {
      changed: [...diff.changed.filter(holds), ...entries.filter(({ path }) => files.has(path))],
      deleted: [...diff.deleted.filter(holds), ...entries.filter(({ path }) => !files.has(path))],
      added: [...diff.added.filter(holds), ...[...files].filter((path) => !stored.has(path))],
      ignored: [...diff.ignored.filter(holds), ...ignored],
    };
    return this.diff;
  }

  async close(): Promise<void> {
    this.watches = 0;
    await this.thread.terminate();
  }

  private async entriesUnder(snapshotGit: SnapshotGit, paths: string[]): Promise<IndexEntry[]> {
    const known = paths.flatMap((path) => this.knownEntries.get(path) ?? []);
    const others = paths.filter((path) => !this.knownEntries.has(path));
    const found = others.length ? await snapshotGit.filesUnder(this.tree, others) : [];
    for (const entry of found) this.knownEntries.set(entry.path, entry);
    return [...known, ...found];
  }

  /** Watches the folders at and beneath `paths`. Their files are listed only if it is known which are `stored`. */
  private async explore(
    snapshotGit: SnapshotGit,
    paths: string[],
    stored?: Set<string>,
  ): Promise<{ files: Set<string>; ignored: string[] }> {
    const files = new Set<string>();
    const ignored = new Set<string>();
    const { except } = snapshotGit.scope;
    while (paths.length) {
      const level = paths.filter((path) => except === undefined || path !== `${except}/`);
      const unindexed = level.filter((path) => !this.indexed.has(path) && !stored?.has(path));
      for (const path of await snapshotGit.ignoredAmong(unindexed)) ignored.add(path);
      const enter: string[] = [];
      for (const path of level.filter((path) => !ignored.has(path))) {
        if (!path || path.endsWith("/")) enter.push(path);
        else files.add(path);
      }
      if (files.size > MAX_TOUCHED || enter.length > this.watchesLeft()) throw new WatchUnreliable();
      this.watches += enter.length;
      paths = enter.length ? await this.ask({ enter, withFiles: Boolean(stored) }) : [];
    }
    return { files, ignored: [...ignored] };
  }

  private async ask(request: WatchRequest): Promise<string[]> {
    this.thread.postMessage(request);
    const [paths] = (await Promise.race([once(this.thread, "message"), this.failure])) as [string[] | null];
    if (!paths) throw new WatchUnreliable();
    return paths;
  }
}

/** Returns the path as a listing would have it. Empty if it is gone, or is of a kind that git skips. */
function asListed(root: string, path: string): string[] {
  const stats = statsOf(join(root, path));
  if (stats?.isDirectory()) return [`${path}/`];
  return stats?.isFile() || stats?.isSymbolicLink() ? [path] : [];
}
