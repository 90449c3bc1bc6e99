// What a folder held before a command. A snapshot is a git index of its own, so none ever waits for another's lock.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Uncovered } from "../../../../shared/protocol/checkpoint";
import { TillerError } from "../../../../shared/protocol/errors";
import { privateFolder } from "../../installation";
import type { ContentChange, FileContent, SnapshotCall, SnapshotChanges } from "../environment";
import { isPrivate, readFile } from "../local-files";
import { PEG } from "../local-git";
import { within } from "../paths";
import { versionOf } from "../text";
import { nameFor, SnapshotCache } from "./cache";
import { isBeneath, Shadow, type Entry, type Look } from "./shadow";
import type { Watches } from "./watches";

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 8 * MIB;
const MAX_COPIED_FILES = 100_000;
const [MAX_BORROWED_FILES, MAX_BORROWED_BYTES] = [500_000, 8192 * MIB];
const MAX_CHANGES = 5000;
const MAX_CHANGED_BYTES = 128 * MIB;
/** Writing an index costs as much as a walk, so it waits until this much differs, for each 2 MiB of the index. */
const [MAX_HELD_FILES, MAX_HELD_BYTES] = [64, 2 * MIB];
/** About 3,000 files. Fewer are walked in a few milliseconds. */
const WATCH_FROM_INDEX_BYTES = MIB / 4;
const DISK_BLOCK = 4096;
const MOVED_IN = "it was moved here, and its earlier state is not stored";

export class Snapshot {
  readonly cache: SnapshotCache;
  readonly claim: string;
  private readonly shadow: Shadow;
  /** Names the index, while it is a large one that other snapshots share. */
  private indexId: string | undefined;
  /** Files and folders that were there and were not stored. Whatever turns up in them is not known to be new. */
  private readonly unknown = new Set<string>();
  /** Files that the index does not have as they were. */
  private readonly held = new Map<string, FileContent | null>();
  private readonly uncovered = new Map<string, string>();

  constructor(
    private readonly call: SnapshotCall,
    home: string,
    inherited: NodeJS.ProcessEnv,
    private readonly watches: Watches,
  ) {
    const { root, folder, project, maxBytes } = call;
    this.cache = new SnapshotCache(join(privateFolder(home, "snapshots"), nameFor(project)));
    this.claim = this.cache.claim(maxBytes);
    const except = within(folder, home) === undefined ? undefined : within(root, home);
    const scope = { inner: within(root, folder) ?? "", except };
    this.shadow = new Shadow(root, scope, join(this.claim, "index"), this.cache, inherited);
  }

  async take(): Promise<void> {
    const { root, folder, include } = this.call;
    const [latest, { indexFile }] = [this.cache.at(`index-${nameFor(folder)}`), this.shadow];
    // Git never writes into an index, and tells by its time which entries it must not trust.
    if (fs.existsSync(latest)) fs.linkSync(latest, indexFile);
    const { size = 0, ino, mtimeMs } = fs.statSync(indexFile, { throwIfNoEntry: false }) ?? {};
    if (size >= WATCH_FROM_INDEX_BYTES) this.indexId = `${ino} ${size} ${mtimeMs}`;

    const look = await this.look(true);
    const [changed, deleted, ignoring] = [pathsOf(look.changed), pathsOf(look.deleted), new Set(look.ignored)];
    const named = include.flatMap((path) => within(root, path) ?? []).filter((path) => isBeneath(ignoring, path));
    const candidates = [...changed, ...look.added, ...named.filter((path) => this.statsOf(path)?.isFile())];
    // Asked first, so that a folder past the limits is refused before each of its files is looked at.
    const borrowable = candidates.length > MAX_COPIED_FILES ? await this.borrowable(candidates) : undefined;
    const { fitting, bytes } = await this.sift(candidates);
    for (const path of [...ignoring, ...this.uncovered.keys()]) this.unknown.add(path);

    // An index does not know that a file is private. Where most are, new files are so anyway.
    const secret = new Set(fitting.filter((path) => isPrivate(this.statsOf(path))));
    if (secret.size > MAX_HELD_FILES / 2) secret.clear();
    const gone = [...deleted, ...changed.filter((path) => this.uncovered.has(path) || secret.has(path))];
    const scale = Math.max(1, size / (2 * MIB));
    const isSmall = gone.length + fitting.length <= MAX_HELD_FILES * scale && bytes <= MAX_HELD_BYTES * scale;
    for (const path of isSmall ? fitting : secret) this.held.set(path, await this.contentOf(path));
    if (isSmall) {
      for (const path of deleted) this.held.set(path, null);
      return;
    }
    this.indexId = undefined;
    await this.shadow.remove(gone);
    const stored = fitting.filter((path) => !secret.has(path));
    await this.store(stored, bytes, borrowable);
    if (!fs.existsSync(indexFile)) return;
    fs.linkSync(indexFile, `${indexFile}.link`);
    fs.renameSync(`${indexFile}.link`, latest);
  }

  async changes(): Promise<SnapshotChanges> {
    const { changed, deleted, added } = await this.look(false);
    const fresh = added.filter((path) => !isBeneath(this.unknown, path));
    const gone = new Set(pathsOf(deleted).filter((path) => !path.endsWith(PEG) && !this.uncovered.has(path)));
    const suspects = [...new Set([...pathsOf(changed), ...fresh, ...this.held.keys()])].filter(
      (path) => !gone.has(path),
    );
    if (suspects.length + gone.size > MAX_CHANGES)
      throw new TillerError("tooLarge", `Over ${MAX_CHANGES.toLocaleString("en-US")} files changed.`);
    const { fitting, bytes } = await this.sift(suspects);
    if (bytes > MAX_CHANGED_BYTES) throw new TillerError("tooLarge", `Over ${MAX_CHANGED_BYTES / MIB} MB changed.`);

    const misspelt = await this.shadow.misspeltAmong(fitting);
    const afters = await Promise.all(fitting.map(async (path) => (misspelt.has(path) ? null : this.contentOf(path))));
    const entries = [...changed, ...deleted].filter(({ path }) => !path.endsWith(PEG) && !this.held.has(path));
    const befores = new Map([...(await this.shadow.contents(entries)), ...this.held]);
    const absolute = (path: string): string => join(this.call.root, path);
    const all = [...fitting, ...gone].map((path, index) => ({
      path,
      before: befores.get(path) ?? null,
      after: afters[index] ?? null,
    }));
    const changes = this.withoutMovedIn(all).map((change) => ({ ...change, path: absolute(change.path) }));
    const uncovered = [...this.uncovered].map(([path, reason]): Uncovered => ({ subject: absolute(path), reason }));
    return { changes, uncovered };
  }

  release(): void {
    fs.rmSync(this.claim, { recursive: true, force: true });
  }

  /** A file that is new here and older than the snapshot may be the only copy of one that was never stored. */
  private withoutMovedIn(changes: ContentChange[]): ContentChange[] {
    const takenAt = fs.statSync(this.claim).birthtimeMs;
    const old = changes.filter(({ path, before }) => !before && (this.statsOf(path)?.birthtimeMs || takenAt) < takenAt);
    const stored = new Set(old.length ? changes.map(({ before }) => before && versionOf(before.bytes)) : []);
    for (const { path, after } of old)
      if (after && !stored.has(versionOf(after.bytes))) this.uncovered.set(path, MOVED_IN);
    return changes.filter(({ path }) => this.uncovered.get(path) !== MOVED_IN);
  }

  private async look(isBefore: boolean): Promise<Look> {
    const watched = this.indexId && (await this.watches.look(this.shadow, this.indexId, isBefore));
    return watched || this.shadow.walk(isBefore);
  }

  /** What is too much to copy is read, when it is needed, from the project's own repository. */
  private async store(paths: string[], bytes: number, known: Set<string> | undefined): Promise<void> {
    const { maxBytes } = this.call;
    const folders = new Set(paths.map((path) => dirname(path))).size;
    if (paths.length > MAX_COPIED_FILES || bytes > maxBytes / 2) {
      if (bytes > MAX_BORROWED_BYTES) throw new TillerError("tooLarge", `Its files take ${megabytes(bytes)}.`);
      const borrowable = known ?? (await this.borrowable(paths));
      const own = paths.filter((path) => !borrowable.has(path));
      await this.sizeOfCopy(own);
      paths = [...own, ...(await this.shadow.borrow(paths.filter((path) => borrowable.has(path))))];
      bytes = await this.sizeOfCopy(paths);
    }
    this.cache.reserve(bytes + folders * DISK_BLOCK, maxBytes);
    await this.shadow.store(paths);
  }

  private async borrowable(paths: string[]): Promise<Set<string>> {
    requireAtMost(MAX_BORROWED_FILES, paths.length, "files");
    const tracked = await this.shadow.tracked();
    const borrowable = new Set(paths.filter((path) => tracked.has(path)));
    requireAtMost(MAX_COPIED_FILES, paths.length - borrowable.size, "files that git does not track");
    return borrowable;
  }

  private async sizeOfCopy(paths: string[]): Promise<number> {
    requireAtMost(MAX_COPIED_FILES, paths.length, "files that git does not have as they are");
    const { bytes } = await this.sift(paths);
    if (bytes <= this.call.maxBytes / 2) return bytes;
    throw new TillerError("tooLarge", `Its files take ${megabytes(bytes)}, too much for the quota.`);
  }

  /** Leaves out what cannot be stored, and notes why. */
  private async sift(paths: string[]): Promise<{ fitting: string[]; bytes: number }> {
    let bytes = 0;
    for (const [index, path] of paths.entries()) {
      if (index % 500 === 499) await letOthersRun();
      const stats = this.statsOf(path);
      if (path.includes("\uFFFD") || path.endsWith("/") || (stats?.isFile() && !isReadable(join(this.call.root, path))))
        this.uncovered.set(path, "it cannot be read");
      else if ((stats?.size ?? 0) > MAX_FILE_BYTES) this.uncovered.set(path, `it is over ${MAX_FILE_BYTES / MIB} MB`);
      else bytes += Math.ceil((stats?.size ?? 0) / DISK_BLOCK) * DISK_BLOCK;
    }
    return { fitting: paths.filter((path) => !this.uncovered.has(path)), bytes };
  }

  private statsOf(path: string): fs.Stats | undefined {
    try {
      return fs.lstatSync(join(this.call.root, path));
    } catch {
      return undefined;
    }
  }

  private async contentOf(path: string): Promise<FileContent | null> {
    const [stats, file] = [this.statsOf(path), join(this.call.root, path)];
    const isThere =
      (stats?.isFile() || stats?.isSymbolicLink()) && fs.realpathSync.native(dirname(file)) === dirname(file);
    return isThere ? readFile({ path: file }) : null;
  }
}

function pathsOf(entries: Entry[]): string[] {
  return entries.map(({ path }) => path);
}

function requireAtMost(limit: number, count: number, what: string): void {
  if (count > limit) throw new TillerError("tooLarge", `It has over ${limit.toLocaleString("en-US")} ${what}.`);
}

function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)} MB`;
}

function isReadable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
