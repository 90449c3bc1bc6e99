import { once } from "node:events";
import { basename, join } from "node:path";
import { Worker } from "node:worker_threads";
import { installFolder } from "../../installation";
import { statsOf } from "../local-files";
import { isBeneath, type Entry, type Look, type Shadow } from "./shadow";
import type { Question } from "./watch-thread";

/** With more than this to look at, a walk is as quick. */
const MAX_TOUCHED = 1000;

/** The watch cannot vouch for the folder any longer. */
export class LostTrack extends Error {}

/** One walk's `Look`, which is then kept true by looking only at what the system says was touched. */
export class WatchedFolder {
  /** How many of the system's watches it has taken. */
  watches = 0;
  private readonly thread: Worker;
  private readonly failure: Promise<never>;
  private tree = "";
  /** These are entered even if they are ignored, since the index has files in them. */
  private indexed = new Set<string>();
  /** The tree's entries for files that were touched before. Work comes back to the same files, and git is slow to start. */
  private readonly knownEntries = new Map<string, Entry>();
  private look: Look = { changed: [], deleted: [], added: [], ignored: [] };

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

  async start(shadow: Shadow): Promise<Look> {
    const top = shadow.scope.inner && `${shadow.scope.inner}/`;
    this.tree = await shadow.writeTree();
    this.indexed = new Set([top, ...(await shadow.foldersOf(this.tree))]);
    await this.explore(shadow, [top]);
    return (this.look = await shadow.walk(true));
  }

  async update(shadow: Shadow): Promise<Look> {
    const touched = await this.ask("touched");
    if (!touched.length) return this.look;
    if (touched.some((path) => basename(path) === ".gitignore")) throw new LostTrack();

    const entries = await this.entriesUnder(shadow, touched);
    const stored = new Set(entries.map(({ path }) => path));
    const present = touched.flatMap((path) => asListed(shadow.root, path));
    const { files, ignored } = await this.explore(shadow, present, stored);
    if (entries.length > MAX_TOUCHED) throw new LostTrack();

    const outdated = new Set(touched.flatMap((path) => [path, `${path}/`]));
    const holds = (item: string | { path: string }): boolean =>
      !isBeneath(outdated, typeof item === "string" ? item : item.path);
    const { look } = this;
    return (this.look = {
      changed: [...look.changed.filter(holds), ...entries.filter(({ path }) => files.has(path))],
      deleted: [...look.deleted.filter(holds), ...entries.filter(({ path }) => !files.has(path))],
      added: [...look.added.filter(holds), ...[...files].filter((path) => !stored.has(path))],
      ignored: [...look.ignored.filter(holds), ...ignored],
    });
  }

  async close(): Promise<void> {
    this.watches = 0;
    await this.thread.terminate();
  }

  private async entriesUnder(shadow: Shadow, paths: string[]): Promise<Entry[]> {
    const known = paths.flatMap((path) => this.knownEntries.get(path) ?? []);
    const others = paths.filter((path) => !this.knownEntries.has(path));
    const found = others.length ? await shadow.filesUnder(this.tree, others) : [];
    for (const entry of found) this.knownEntries.set(entry.path, entry);
    return [...known, ...found];
  }

  /** Watches the folders at and beneath `paths`. Their files are listed only if it is known which are `stored`. */
  private async explore(
    shadow: Shadow,
    paths: string[],
    stored?: Set<string>,
  ): Promise<{ files: Set<string>; ignored: string[] }> {
    const [files, ignored] = [new Set<string>(), new Set<string>()];
    const { except } = shadow.scope;
    while (paths.length) {
      const level = paths.filter((path) => except === undefined || path !== `${except}/`);
      const unheardOf = level.filter((path) => !this.indexed.has(path) && !stored?.has(path));
      for (const path of await shadow.ignoredAmong(unheardOf)) ignored.add(path);
      const enter: string[] = [];
      for (const path of level.filter((path) => !ignored.has(path))) {
        if (!path || path.endsWith("/")) enter.push(path);
        else files.add(path);
      }
      if (files.size > MAX_TOUCHED || enter.length > this.watchesLeft()) throw new LostTrack();
      this.watches += enter.length;
      paths = enter.length ? await this.ask({ enter, withFiles: Boolean(stored) }) : [];
    }
    return { files, ignored: [...ignored] };
  }

  private async ask(question: Question): Promise<string[]> {
    this.thread.postMessage(question);
    const [paths] = (await Promise.race([once(this.thread, "message"), this.failure])) as [string[] | null];
    if (!paths) throw new LostTrack();
    return paths;
  }
}

/** Nothing for what is gone, or is of a kind that git passes over. */
function asListed(root: string, path: string): string[] {
  const stats = statsOf(join(root, path));
  if (stats?.isDirectory()) return [`${path}/`];
  return stats?.isFile() || stats?.isSymbolicLink() ? [path] : [];
}
