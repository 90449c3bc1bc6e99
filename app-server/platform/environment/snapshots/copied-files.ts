// The files of a snapshot that its index does not hold: ignored ones, large ones, and those that a command names
// outside the folder. Each is cloned or copied once, and again only when it has changed.

import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import type { RecordedFolder, Uncovered } from "../../../../shared/protocol/file-changes";
import { isRegenerable } from "../../../../shared/state/regenerable";
import { removeFile } from "../../remove";
import { MAX_FILE_BYTES, STAGED_PREFIX, type FileMode, type SnapshotCall } from "../environment";
import { cloneFile } from "../large-files";
import { within } from "../paths";
import { copyBudget, filesAtRisk, isRegenerableName, type FoundFile } from "./at-risk";
import { nameFor, type SnapshotCache } from "./cache";
import type { IndexedFiles, ChangeCandidate } from "./indexed-files";
import type { KnownPermissions } from "./known-permissions";
import { entriesOf, isFileOrLink, yieldPeriodically, spaceFor, statsIfAny } from "./safe-fs";

interface Listed {
  path: string;
  stamp: string;
  size: number;
  mode: FileMode;
  /** The name of the file's copy, or a link's target. Both are undefined if it could not be saved. */
  copy?: string;
  target?: Uint8Array;
}

export interface CopiedState {
  files: Listed[];
  /** Files that the command names as written, and that are not there yet. The index would miss an ignored one. */
  expected: string[];
  /**
   * Folders whose files were not listed, each with the reason to report if it is removed. Nothing else is noticed
   * there.
   */
  unlisted: Map<string, string>;
  /** The folders that the command names, and those that it may delete and that have no file to bring them back. */
  folders: RecordedFolder[];
}

/**
 * Each ignored file is checked before and after every command, hence the limit. Files at risk do not count against it.
 */
const MAX_IGNORED_FILES = 20_000;
const MAX_FOLDERS = 2000;
const DEPENDENCIES = /^(node_modules|\.?venv|__pycache__)$/;
const REGENERABLE = "it was deleted, and dependencies and build output are not saved";
const UNLISTED = "it was deleted, and no copy of its files could be kept";

export class CopiedFiles {
  private readonly folder: string;

  constructor(
    private readonly call: SnapshotCall,
    private readonly cache: SnapshotCache,
    private readonly snapshotFolder: string,
    readonly state: CopiedState = { files: [], expected: [], unlisted: new Map(), folders: [] },
  ) {
    this.folder = cache.at(`copies-${nameFor(call.folder)}`);
  }

  /** Saves what is at risk, and then the rest from the smallest up. Returns what is at risk and could not be saved. */
  async take(indexed: IndexedFiles | undefined, permissions: KnownPermissions, home: string): Promise<string[]> {
    const isCovered = (path: string, isFolder?: boolean): boolean => indexed?.covers(path, isFolder) ?? false;
    const risk = await filesAtRisk(this.call.atRisk, (path, stats) => {
      const isFolder = stats.isDirectory();
      if (!isRegenerableName(path, stats) || isCovered(path, isFolder)) return false;
      // A folder named "build" among the user's ignored data is not build output.
      const isAmongData =
        indexed && !isCovered(dirname(path), true) && !this.call.atRisk.some((top) => top.path === path);
      return !isFolder || !isAmongData || DEPENDENCIES.test(basename(path));
    });
    const included = this.call.include.flatMap((path) => {
      const stats = statsIfAny(path);
      return stats ? { path, stats } : [];
    });
    const named = included.filter(({ stats }) => isFileOrLink(stats));
    const namedFolders = included.filter(({ path, stats }) => stats.isDirectory() && !isRegenerableName(path, stats));
    this.state.folders = [...namedFolders, ...risk.bare]
      .slice(0, MAX_FOLDERS)
      .map(({ path, stats }) => ({ path, permissions: stats.mode & 0o7777, madeAt: stats.birthtimeMs }));
    for (const path of risk.unlisted) this.state.unlisted.set(path, UNLISTED);
    this.state.expected = this.call.include.filter((path) => {
      const inner = within(this.call.folder, path);
      return inner && !isRegenerable(inner) && !/(^|\/)\.git\/|\.log$/.test(inner) && !statsIfAny(path);
    });
    const others = indexed ? await this.listIgnored(indexed, home) : [];
    const all = new Map([...risk.files, ...named, ...others].map((file) => [file.path, file]));
    for (const { path, stats } of all.values()) permissions.note(path, stats);

    const atRisk = new Set(risk.files.map(({ path }) => path));
    const uncovered = [...all.values()].filter(({ path }) => !isCovered(path));
    await this.copy(uncovered, atRisk, home);
    const unsaved = this.state.files.filter(({ path, copy, target }) => !copy && !target && atRisk.has(path));
    return [...unsaved.map(({ path }) => path), ...risk.unlisted];
  }

  async compare(): Promise<{ candidates: ChangeCandidate[]; uncovered: Uncovered[]; hasLoss: boolean }> {
    const made = this.state.expected.filter((path) => isFileOrLink(statsIfAny(path)));
    const candidates = made.map((path): ChangeCandidate => ({ path, size: 0, before: { content: null } }));
    const uncovered: Uncovered[] = [];
    for (const [index, { path, stamp, size, mode, copy, target }] of this.state.files.entries()) {
      await yieldPeriodically(index);
      const now = statsIfAny(path);
      if (now && stampOf(now) === stamp) continue;
      if (target) candidates.push({ path, size, before: { content: { bytes: target, mode } } });
      else if (copy) candidates.push({ path, size, before: { copy: join(this.folder, copy), mode } });
      else
        uncovered.push({
          subject: path,
          reason: `it was ${now ? "changed" : "deleted"}, and no copy of it could be kept`,
        });
    }
    for (const [subject, reason] of this.state.unlisted) if (!statsIfAny(subject)) uncovered.push({ subject, reason });
    return {
      candidates,
      uncovered,
      hasLoss: uncovered.some(({ reason }) => reason.startsWith("it was deleted") && reason !== REGENERABLE),
    };
  }

  /** Returns the recorded folders that are gone, or that give others more access than before. */
  changedFolders(): RecordedFolder[] {
    return this.state.folders.filter(({ path, permissions }) => {
      const now = statsIfAny(path);
      return !now || (now.isDirectory() && now.mode & 0o077 & ~permissions);
    });
  }

  /** Lists breadth first, so that a folder of countless files cannot crowd out a `.env` beside it. */
  private async listIgnored(
    { state: { ignored, leftOut, repositories } }: IndexedFiles,
    home: string,
  ): Promise<FoundFile[]> {
    const gitFolders = [".", ...repositories].map((folder) => `${folder}/.git`);
    const paths = [...leftOut, ...ignored, ...gitFolders].map((path) => join(this.call.root, path.replace(/\/$/, "")));
    const files: FoundFile[] = [];
    for (const [index, path] of paths.entries()) {
      await yieldPeriodically(index);
      const name = basename(path);
      const stats = statsIfAny(path);
      if (!stats || path === home || name.startsWith(STAGED_PREFIX)) continue;
      // A folder named "build" is build output if it is ignored itself, and not if it lies among ignored data.
      const isOutermost = index >= leftOut.size && index < leftOut.size + ignored.size;
      const isOutput = isOutermost ? isRegenerableName(path, stats) : DEPENDENCIES.test(name);
      if (isFileOrLink(stats) && !isOutput && name !== ".git") files.push({ path, stats });
      if (!stats.isDirectory()) continue;

      const room = MAX_IGNORED_FILES - paths.length;
      const entries = isOutput || name === ".git" || room <= 0 ? undefined : entriesOf(path);
      paths.push(...(entries?.slice(0, room) ?? []));
      if (isOutput) this.state.unlisted.set(path, REGENERABLE);
      else if ((!entries || entries.length > room) && !this.isAtRisk(path)) this.state.unlisted.set(path, UNLISTED);
    }
    return files.sort((a, b) => a.stats.size - b.stats.size);
  }

  private isAtRisk(folder: string): boolean {
    return this.call.atRisk.some(({ path, pattern }) => !pattern && within(path, folder) !== undefined);
  }

  private async copy(files: FoundFile[], atRisk: Set<string>, home: string): Promise<void> {
    const existing = new Set(fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : []);
    if (!files.length && !existing.size) return;
    fs.mkdirSync(this.folder, { recursive: true });
    const copiedBefore = new Set([...existing].map((name) => name.split("-")[0]));
    let room = copyBudget(home, this.call.maxBytes);
    let added = 0;
    for (const [index, { path, stats }] of files.entries()) {
      await yieldPeriodically(index);
      const { size } = stats;
      const regularMode = stats.mode & 0o100 ? "executable" : "file";
      const mode = stats.isSymbolicLink() ? "link" : regularMode;
      const listed: Listed = { path, stamp: stampOf(stats), size, mode };
      this.state.files.push(listed);
      if (mode === "link") {
        listed.target = await fs.promises.readlink(path, "buffer").catch(() => undefined);
        continue;
      }
      const name = `${nameFor(path)}-${nameFor(listed.stamp)}-${size}`;
      // A large log or database that changes all the time would be copied again for every command.
      const isBusy = size > MAX_FILE_BYTES && copiedBefore.has(nameFor(path)) && Date.now() - stats.mtimeMs < 60_000;
      if (spaceFor(size) > room || (isBusy && !existing.has(name) && !atRisk.has(path))) continue;
      if (!existing.has(name)) {
        if (!(await this.clone(path, name))) continue;
        added += spaceFor(size);
      }
      listed.copy = name;
      room -= spaceFor(size);
    }
    const freed = this.cache.isOnlySnapshotOfFolder(this.snapshotFolder) ? this.dropUnused(existing) : 0;
    if (added !== freed) this.cache.reserve(added - freed, this.call.maxBytes);
  }

  /** False if the file cannot be read, has gone, or does not fit on the disk. */
  private async clone(path: string, name: string): Promise<boolean> {
    const staged = join(this.snapshotFolder, "copy");
    try {
      await cloneFile(path, staged);
      fs.renameSync(staged, join(this.folder, name));
      return true;
    } catch {
      removeFile(staged);
      return false;
    }
  }

  private dropUnused(existing: Set<string>): number {
    for (const { copy = "" } of this.state.files) existing.delete(copy);
    for (const name of existing) removeFile(join(this.folder, name));
    return [...existing].reduce((sum, name) => sum + spaceFor(Number(name.split("-")[2])), 0);
  }
}

function stampOf({ ino, size, mtimeMs, ctimeMs }: fs.Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}
