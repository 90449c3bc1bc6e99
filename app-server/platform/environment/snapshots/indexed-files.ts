// The files of a snapshot that git does not ignore. Each snapshot has an index of its own, so none waits for a lock.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import type { FileContent, SnapshotCall } from "../environment";
import { PLACEHOLDER } from "../local-git";
import { within } from "../paths";
import type { SnapshotCache } from "./cache";
import type { KnownPermissions } from "./known-permissions";
import { contentAt, isReadable, yieldPeriodically, spaceFor, statsIfAny } from "./safe-fs";
import { isBeneath, SnapshotGit, type IndexEntry, type IndexDiff } from "./snapshot-git";
import type { Watches } from "./watches";

const MIB = 1024 * 1024;
/** A larger file is cloned, which is quicker than hashing and compressing it. */
const MAX_FILE_BYTES = 8 * MIB;
const MAX_COPIED_FILES = 100_000;
/** Limits on the files that are not copied, because the project's own repository already has their bytes. */
const MAX_BORROWED_FILES = 500_000;
const MAX_BORROWED_BYTES = 8192 * MIB;
/**
 * Writing an index costs as much as a walk. So changed files are held in the snapshot's state instead, up to these
 * limits for each 2 MiB of the index.
 */
const MAX_HELD_FILES = 64;
const MAX_HELD_BYTES = 2 * MIB;
/**
 * A folder is watched once its index has this size, which is about 3,000 files. Fewer are walked in a few milliseconds.
 */
const WATCH_FROM_INDEX_BYTES = MIB / 4;
/** This many of the largest files fit in one answer from git, so their sizes need not be asked first. */
const MAX_UNSIZED_ENTRIES = 16;

/** Paths are from the project's root, and a folder's ends with a slash. */
export interface IndexedState {
  /** Names the index, while it is a large one that other snapshots share. */
  indexId?: string;
  /**
   * Neither the ignored nor the left-out paths are in the index, so a file that turns up there is not known to be new.
   */
  ignored: Set<string>;
  leftOut: Set<string>;
  /** The folders of nested repositories. */
  repositories: string[];
  /** The earlier content of files for which the index is out of date. Null for a file that did not exist. */
  held: Map<string, FileContent | null>;
}

/** A file that may have changed, with where its earlier content is. */
export interface ChangeCandidate {
  /** Absolute. */
  path: string;
  size: number;
  before: { content: FileContent | null } | { entry: IndexEntry } | { copy: string; mode: FileContent["mode"] };
  /** The path still opens, but only because the disk ignores case and the file was renamed to another case. */
  isCaseAlias?: boolean;
}

export class IndexedFiles {
  readonly snapshotGit: SnapshotGit;

  constructor(
    private readonly call: SnapshotCall,
    private readonly cache: SnapshotCache,
    snapshotFolder: string,
    private readonly parts: { home: string; variables: NodeJS.ProcessEnv; watches: Watches },
    readonly state: IndexedState = { ignored: new Set(), leftOut: new Set(), repositories: [], held: new Map() },
  ) {
    const { root, folder } = call;
    const except = within(folder, parts.home) === undefined ? undefined : within(root, parts.home);
    const scope = { inner: within(root, folder) ?? "", except };
    this.snapshotGit = new SnapshotGit(root, scope, join(snapshotFolder, "index"), cache, parts.variables);
  }

  async take(permissions: KnownPermissions): Promise<void> {
    const { state, snapshotGit } = this;
    const latest = this.cache.indexOf(this.call.folder);
    // Hard links are safe, because git replaces an index and never writes into it. They also keep the file's time, by
    // which git knows which entries it must not trust.
    if (fs.existsSync(latest.index) && fs.existsSync(latest.permissions)) {
      fs.linkSync(latest.index, snapshotGit.indexFile);
      fs.linkSync(latest.permissions, permissions.file);
    }
    const { size = 0, ino, mtimeMs } = statsIfAny(snapshotGit.indexFile) ?? {};
    if (size >= WATCH_FROM_INDEX_BYTES) state.indexId = `${ino} ${size} ${mtimeMs}`;
    else permissions.noteListedFolders();

    const diff = await this.diff(true);
    const changed = pathsOf(diff.changed);
    const deleted = pathsOf(diff.deleted);
    const candidates = [...changed, ...diff.added];
    // This comes first, so that a folder past the limits is refused before each of its files is examined.
    const borrowable = candidates.length > MAX_COPIED_FILES ? await this.borrowable(candidates) : undefined;
    const { fitting, bytes } = await this.selectIndexable(candidates);
    state.ignored = new Set(diff.ignored);
    state.repositories = deleted.flatMap((path) => (path.endsWith(PLACEHOLDER) ? dirname(path) : []));

    await this.holdNamed();

    const gone = [...deleted, ...changed.filter((path) => state.leftOut.has(path))];
    const scale = Math.max(1, size / (2 * MIB));
    if (gone.length + fitting.size <= MAX_HELD_FILES * scale && bytes <= MAX_HELD_BYTES * scale) {
      for (const path of fitting.keys()) state.held.set(path, await contentAt(this.absolute(path)));
      for (const path of deleted) state.held.set(path, null);
      return;
    }
    state.indexId = undefined;
    await snapshotGit.remove(gone);
    await this.store([...fitting.keys()], bytes, borrowable);
    if (!fs.existsSync(snapshotGit.indexFile)) return;
    permissions.add(new Map([...fitting].map(([path, stats]) => [this.absolute(path), stats])));
    publish(permissions.file, latest.permissions);
    publish(snapshotGit.indexFile, latest.index);
  }

  /** Whether the index would have a file at this absolute path, or the files of such a folder. */
  covers(path: string, isFolder = false): boolean {
    const inner = within(this.call.folder, path) === undefined ? undefined : within(this.call.root, path);
    if (inner === undefined || inner.split("/").includes(".git")) return false;
    return !this.isUnknown(isFolder ? `${inner}/` : inner);
  }

  async compare(): Promise<{ candidates: ChangeCandidate[]; uncovered: Uncovered[] }> {
    const { held, leftOut } = this.state;
    const { changed, deleted, added } = await this.diff(false);
    const entries = [...changed, ...deleted].filter(
      ({ path }) => !path.endsWith(PLACEHOLDER) && !held.has(path) && !leftOut.has(path),
    );
    const sizes = entries.length > MAX_UNSIZED_ENTRIES ? await this.snapshotGit.sizesOf(entries) : [];
    const fresh = added.filter((path) => !this.isUnknown(path) && !held.has(path));
    const unreadable = new Set(fresh.filter(cannotBeIndexed));
    const befores = new Map<string, Omit<ChangeCandidate, "path">>([
      ...fresh
        .filter((path) => !unreadable.has(path))
        .map((path) => [path, { size: 0, before: { content: null } }] as const),
      ...entries.map((entry, index) => [entry.path, { size: sizes[index] ?? 0, before: { entry } }] as const),
      ...[...held].map(([path, content]) => [path, { size: content?.bytes.length ?? 0, before: { content } }] as const),
    ]);
    const aliases = await this.snapshotGit.caseAliasesAmong([...befores.keys()]);
    return {
      candidates: [...befores].map(([path, was]) => ({
        ...was,
        path: this.absolute(path),
        isCaseAlias: aliases.has(path),
      })),
      uncovered: [...unreadable].map((path) => ({ subject: this.absolute(path), reason: "it cannot be read" })),
    };
  }

  /**
   * Holds the content of the files that the command names, so that they are always compared. Git compares times only to
   * the second, and can miss a `chmod`.
   */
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

  private async diff(isBefore: boolean): Promise<IndexDiff> {
    const { indexId } = this.state;
    const watched = indexId && (await this.parts.watches.diff(this.snapshotGit, indexId, isBefore));
    return watched || this.snapshotGit.walk(isBefore);
  }

  /**
   * Adds files to the index. If they are too much to copy, those that the project's repository has are read from there
   * later.
   */
  private async store(paths: string[], bytes: number, known: Set<string> | undefined): Promise<void> {
    const { maxBytes } = this.call;
    const folders = new Set(paths.map((path) => dirname(path))).size;
    if (paths.length > MAX_COPIED_FILES || bytes > maxBytes / 2) {
      if (bytes > MAX_BORROWED_BYTES) throw new TillerError("tooLarge", `Its files take ${megabytes(bytes)}.`);
      const borrowable = known ?? (await this.borrowable(paths));
      const own = paths.filter((path) => !borrowable.has(path));
      await this.sizeOfCopy(own);
      paths = [...own, ...(await this.snapshotGit.borrow(paths.filter((path) => borrowable.has(path))))];
      bytes = await this.sizeOfCopy(paths);
    }
    this.cache.reserve(bytes + folders * spaceFor(1), maxBytes);
    await this.snapshotGit.store(paths);
  }

  private async borrowable(paths: string[]): Promise<Set<string>> {
    requireAtMost(MAX_BORROWED_FILES, paths.length, "files");
    const tracked = await this.snapshotGit.tracked();
    const borrowable = new Set(paths.filter((path) => tracked.has(path)));
    requireAtMost(MAX_COPIED_FILES, paths.length - borrowable.size, "files that git does not track");
    return borrowable;
  }

  private async sizeOfCopy(paths: string[]): Promise<number> {
    requireAtMost(MAX_COPIED_FILES, paths.length, "files that git does not have as they are");
    const { bytes } = await this.selectIndexable(paths);
    if (bytes <= this.call.maxBytes / 2) return bytes;
    throw new TillerError("tooLarge", `Its files take ${megabytes(bytes)}, too much for the quota.`);
  }

  /** Returns the files that the index can hold, with their total size, and records the others in `leftOut`. */
  private async selectIndexable(paths: string[]): Promise<{ fitting: Map<string, fs.Stats>; bytes: number }> {
    const fitting = new Map<string, fs.Stats>();
    let bytes = 0;
    for (const [index, path] of paths.entries()) {
      await yieldPeriodically(index);
      const file = this.absolute(path);
      const stats = statsIfAny(file);
      if (cannotBeIndexed(path) || (stats?.isFile() && (stats.size > MAX_FILE_BYTES || !isReadable(file))))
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
function cannotBeIndexed(path: string): boolean {
  return path.includes("\uFFFD") || path.endsWith("/");
}

function publish(file: string, shared: string): void {
  fs.linkSync(file, `${file}.link`);
  fs.renameSync(`${file}.link`, shared);
}

function pathsOf(entries: IndexEntry[]): string[] {
  return entries.map(({ path }) => path);
}

function requireAtMost(limit: number, count: number, what: string): void {
  if (count > limit) throw new TillerError("tooLarge", `It has over ${limit.toLocaleString("en-US")} ${what}.`);
}

function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)} MB`;
}
