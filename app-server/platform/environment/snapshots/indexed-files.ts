// The files of a snapshot that git does not ignore. Each snapshot has an index of its own, so none waits for a lock.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import type { FileContent, SnapshotCall } from "../environment";
import { PEG } from "../local-git";
import { within } from "../paths";
import type { SnapshotCache } from "./cache";
import type { KnownPermissions } from "./known-permissions";
import { contentAt, isReadable, pauseAt, spaceFor, statsIfAny } from "./look-up";
import { isBeneath, Shadow, type Entry, type Look } from "./shadow";
import type { Watches } from "./watches";

const MIB = 1024 * 1024;
/** A larger file is cloned, which is quicker than hashing and compressing it. */
const MAX_FILE_BYTES = 8 * MIB;
const MAX_COPIED_FILES = 100_000;
const MAX_BORROWED_FILES = 500_000;
const MAX_BORROWED_BYTES = 8192 * MIB;
/** Writing an index costs as much as a walk, so it waits until this much differs, for each 2 MiB of the index. */
const MAX_HELD_FILES = 64;
const MAX_HELD_BYTES = 2 * MIB;
/** About 3,000 files. Fewer are walked in a few milliseconds. */
const WATCH_FROM_INDEX_BYTES = MIB / 4;
/** This many of the largest files fit in one answer from git, so their sizes need not be asked first. */
const MAX_UNSIZED_ENTRIES = 16;

/** Paths are from the project's root, and a folder's ends with a slash. */
export interface IndexedState {
  /** Names the index, while it is a large one that other snapshots share. */
  indexId?: string;
  /** Neither kind is in the index, so whatever turns up at or beneath these paths is not known to be new. */
  ignored: Set<string>;
  leftOut: Set<string>;
  /** The folders of nested repositories. */
  repositories: string[];
  /** Files that the index does not have as they were. */
  held: Map<string, FileContent | null>;
}

/** A file that may have changed, with where its earlier content is. */
export interface Suspect {
  /** Absolute. */
  path: string;
  size: number;
  before: { content: FileContent | null } | { entry: Entry } | { copy: string; mode: FileContent["mode"] };
  /** It still opens, but only as another spelling of a file that was renamed. */
  isMisspelt?: boolean;
}

export class IndexedFiles {
  readonly shadow: Shadow;

  constructor(
    private readonly call: SnapshotCall,
    private readonly cache: SnapshotCache,
    claim: string,
    private readonly parts: { home: string; variables: NodeJS.ProcessEnv; watches: Watches },
    readonly state: IndexedState = { ignored: new Set(), leftOut: new Set(), repositories: [], held: new Map() },
  ) {
    const { root, folder } = call;
    const except = within(folder, parts.home) === undefined ? undefined : within(root, parts.home);
    const scope = { inner: within(root, folder) ?? "", except };
    this.shadow = new Shadow(root, scope, join(claim, "index"), cache, parts.variables);
  }

  async take(permissions: KnownPermissions): Promise<void> {
    const { state, shadow } = this;
    const latest = this.cache.indexOf(this.call.folder);
    // Git never writes into an index, and tells by its time which entries it must not trust.
    if (fs.existsSync(latest.index) && fs.existsSync(latest.permissions)) {
      fs.linkSync(latest.index, shadow.indexFile);
      fs.linkSync(latest.permissions, permissions.file);
    }
    const { size = 0, ino, mtimeMs } = statsIfAny(shadow.indexFile) ?? {};
    if (size >= WATCH_FROM_INDEX_BYTES) state.indexId = `${ino} ${size} ${mtimeMs}`;
    else permissions.noteListedFolders();

    const look = await this.look(true);
    const changed = pathsOf(look.changed);
    const deleted = pathsOf(look.deleted);
    const candidates = [...changed, ...look.added];
    // Asked first, so that a folder past the limits is refused before each of its files is looked at.
    const borrowable = candidates.length > MAX_COPIED_FILES ? await this.borrowable(candidates) : undefined;
    const { fitting, bytes } = await this.sift(candidates);
    state.ignored = new Set(look.ignored);
    state.repositories = deleted.flatMap((path) => (path.endsWith(PEG) ? dirname(path) : []));

    await this.holdNamed();

    const gone = [...deleted, ...changed.filter((path) => state.leftOut.has(path))];
    const scale = Math.max(1, size / (2 * MIB));
    if (gone.length + fitting.size <= MAX_HELD_FILES * scale && bytes <= MAX_HELD_BYTES * scale) {
      for (const path of fitting.keys()) state.held.set(path, await contentAt(this.absolute(path)));
      for (const path of deleted) state.held.set(path, null);
      return;
    }
    state.indexId = undefined;
    await shadow.remove(gone);
    await this.store([...fitting.keys()], bytes, borrowable);
    if (!fs.existsSync(shadow.indexFile)) return;
    permissions.add(new Map([...fitting].map(([path, stats]) => [this.absolute(path), stats])));
    publish(permissions.file, latest.permissions);
    publish(shadow.indexFile, latest.index);
  }

  /** Whether the index would have a file at this absolute path, or the files of such a folder. */
  covers(path: string, isFolder = false): boolean {
    const inner = within(this.call.folder, path) === undefined ? undefined : within(this.call.root, path);
    if (inner === undefined || inner.split("/").includes(".git")) return false;
    return !this.isUnknown(isFolder ? `${inner}/` : inner);
  }

  async compare(): Promise<{ suspects: Suspect[]; uncovered: Uncovered[] }> {
    const { held, leftOut } = this.state;
    const { changed, deleted, added } = await this.look(false);
    const entries = [...changed, ...deleted].filter(
      ({ path }) => !path.endsWith(PEG) && !held.has(path) && !leftOut.has(path),
    );
    const sizes = entries.length > MAX_UNSIZED_ENTRIES ? await this.shadow.sizesOf(entries) : [];
    const fresh = added.filter((path) => !this.isUnknown(path) && !held.has(path));
    const unreadable = new Set(fresh.filter(isUnnameable));
    const befores = new Map<string, Omit<Suspect, "path">>([
      ...fresh
        .filter((path) => !unreadable.has(path))
        .map((path) => [path, { size: 0, before: { content: null } }] as const),
      ...entries.map((entry, index) => [entry.path, { size: sizes[index] ?? 0, before: { entry } }] as const),
      ...[...held].map(([path, content]) => [path, { size: content?.bytes.length ?? 0, before: { content } }] as const),
    ]);
    const misspelt = await this.shadow.misspeltAmong([...befores.keys()]);
    return {
      suspects: [...befores].map(([path, was]) => ({
        ...was,
        path: this.absolute(path),
        isMisspelt: misspelt.has(path),
      })),
      uncovered: [...unreadable].map((path) => ({ subject: this.absolute(path), reason: "it cannot be read" })),
    };
  }

  /** Git tells times only to the second, so it can miss a `chmod`. What is held is always compared. */
  private async holdNamed(): Promise<void> {
    for (const file of this.call.include.slice(0, MAX_HELD_FILES)) {
      const stats = statsIfAny(file);
      const path = within(this.call.root, file);
      if (
        path &&
        stats?.isFile() &&
        stats.size <= MAX_HELD_BYTES / MAX_HELD_FILES &&
        this.covers(file) &&
        isReadable(file)
      )
        this.state.held.set(path, await contentAt(file));
    }
  }

  private isUnknown(path: string): boolean {
    return isBeneath(this.state.ignored, path) || isBeneath(this.state.leftOut, path);
  }

  private absolute(path: string): string {
    return join(this.call.root, path);
  }

  private async look(isBefore: boolean): Promise<Look> {
    const { indexId } = this.state;
    const watched = indexId && (await this.parts.watches.look(this.shadow, indexId, isBefore));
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
    this.cache.reserve(bytes + folders * spaceFor(1), maxBytes);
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

  /** Leaves out what the index cannot hold. */
  private async sift(paths: string[]): Promise<{ fitting: Map<string, fs.Stats>; bytes: number }> {
    const fitting = new Map<string, fs.Stats>();
    let bytes = 0;
    for (const [index, path] of paths.entries()) {
      await pauseAt(index);
      const file = this.absolute(path);
      const stats = statsIfAny(file);
      if (isUnnameable(path) || (stats?.isFile() && (stats.size > MAX_FILE_BYTES || !isReadable(file))))
        this.state.leftOut.add(path);
      else if (stats) {
        fitting.set(path, stats);
        bytes += stats.size && spaceFor(stats.size);
      }
    }
    return { fitting, bytes };
  }
}

/** A name that is not UTF-8, or a folder that git would not enter. */
function isUnnameable(path: string): boolean {
  return path.includes("\uFFFD") || path.endsWith("/");
}

function publish(file: string, shared: string): void {
  fs.linkSync(file, `${file}.link`);
  fs.renameSync(`${file}.link`, shared);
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
