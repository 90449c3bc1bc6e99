// What a folder held before a command. A snapshot is a git index of its own, so none ever waits for another's lock.

import * as fs from "node:fs";
import { devNull, homedir } from "node:os";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Uncovered } from "../../../shared/protocol/checkpoint";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import { privateFolder } from "../installation";
import {
  FILE_MODES,
  type ContentChange,
  type FileContent,
  type SnapshotCall,
  type SnapshotChanges,
} from "./environment";
import { isPrivate, readFile } from "./local-files";
import { git, PEG, pegsIn } from "./local-git";
import { within } from "./paths";
import { nameFor, SnapshotCache } from "./snapshot-cache";
import { textOf, versionOf } from "./text";

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 8 * MIB;
const MAX_FILES = 100_000;
const MAX_CHANGES = 5000;
const MAX_CHANGED_BYTES = 128 * MIB;
const LOOK_TIMEOUT_MS = 10_000;
const STORE_TIMEOUT_MS = 60_000;
/** A folder that is over a limit is not looked at again for this long. */
const REST_MS = 10 * 60_000;
/** Writing a large index costs as much as looking at the folder, so it waits until this much differs from it. */
const [MAX_HELD_FILES, MAX_HELD_BYTES] = [64, 2 * MIB];
const DISK_BLOCK = 4096;
const MOVED_IN = "it was moved here, and its earlier state is not stored";

/** Paths from the root. */
interface Look {
  changed: string[];
  deleted: string[];
  added: string[];
  /** What the index has for those that are changed or deleted. */
  entries: { path: string; mode: string; id: string }[];
}

export class Snapshots {
  private readonly open = new Map<string, Snapshot>();
  private readonly overLimit = new Map<string, { until: number; error: TillerError }>();

  constructor(
    private readonly home: string,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  async take(call: SnapshotCall): Promise<string> {
    const refusal = this.overLimit.get(call.folder);
    if (refusal && refusal.until > Date.now()) throw refusal.error;
    if (within(call.folder, fs.realpathSync.native(homedir())) !== undefined)
      throw new TillerError("tooLarge", "It holds your whole home folder.");

    const home = fs.realpathSync.native(this.home);
    const snapshot = new Snapshot(call, home, await this.variables());
    try {
      await snapshot.take();
    } catch (error) {
      snapshot.release();
      if (isKind(error, "tooLarge")) this.overLimit.set(call.folder, { until: Date.now() + REST_MS, error });
      else snapshot.cache.drop();
      throw error;
    }
    this.open.set(snapshot.claim, snapshot);
    return snapshot.claim;
  }

  async changesSince(snapshotId: string): Promise<SnapshotChanges> {
    const snapshot = this.open.get(snapshotId);
    if (!snapshot) throw new TillerError("notFound", "The snapshot is gone.");
    return snapshot.changes().finally(() => this.release(snapshotId));
  }

  release(snapshotId: string): void {
    this.open.get(snapshotId)?.release();
    this.open.delete(snapshotId);
  }
}

class Snapshot {
  readonly cache: SnapshotCache;
  readonly claim: string;
  private readonly indexFile: string;
  /** Files and folders that were there and were not stored. Whatever turns up in them is not known to be new. */
  private readonly unknown = new Set<string>();
  /** Files that the index does not have as they were. */
  private readonly held = new Map<string, FileContent | null>();
  private readonly uncovered = new Map<string, string>();

  constructor(
    private readonly call: SnapshotCall,
    private readonly home: string,
    private readonly inherited: NodeJS.ProcessEnv,
  ) {
    this.cache = new SnapshotCache(join(privateFolder(home, "snapshots"), nameFor(call.project)));
    this.claim = this.cache.claim(call.maxBytes);
    this.indexFile = join(this.claim, "index");
  }

  async take(): Promise<void> {
    const { root, folder, include, maxBytes } = this.call;
    const latest = this.cache.at(`index-${nameFor(folder)}`);
    // Git tells by an index's time which of its entries it must not trust.
    if (fs.existsSync(latest)) fs.cpSync(latest, this.indexFile, { preserveTimestamps: true });

    const { changed, deleted, added, ignored } = await this.look(true);
    const ignoring = new Set(ignored);
    const named = include.flatMap((path) => within(root, path) ?? []).filter((path) => isBeneath(ignoring, path));
    const candidates = [...changed, ...added, ...named.filter((path) => this.statsOf(path)?.isFile())];
    if (candidates.length > MAX_FILES)
      throw new TillerError("tooLarge", `It has over ${MAX_FILES.toLocaleString("en-US")} files.`);
    const { fitting, bytes } = await this.sift(candidates);
    if (bytes > maxBytes / 2)
      throw new TillerError("tooLarge", `Its files take ${Math.ceil(bytes / MIB)} MB, too much for the quota.`);
    for (const path of [...ignored, ...this.uncovered.keys()]) this.unknown.add(path);

    // An index does not know that a file is private. Where most are, new files are so anyway.
    const secret = new Set(fitting.filter((path) => isPrivate(this.statsOf(path))));
    if (secret.size > MAX_HELD_FILES / 2) secret.clear();
    const gone = [...deleted, ...changed.filter((path) => this.uncovered.has(path) || secret.has(path))];
    const isSmall = gone.length + fitting.length <= MAX_HELD_FILES && bytes <= MAX_HELD_BYTES;
    for (const path of isSmall ? fitting : secret) this.held.set(path, await this.contentOf(path));
    if (isSmall) {
      for (const path of deleted) this.held.set(path, null);
      return;
    }
    this.cache.reserve(bytes, maxBytes);
    if (gone.length) await this.git(["update-index", "--force-remove", "-z", "--stdin"], gone);
    const toStore = fitting.filter((path) => !secret.has(path));
    if (toStore.length)
      await this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], toStore, STORE_TIMEOUT_MS);
    if (!fs.existsSync(this.indexFile)) return;
    fs.cpSync(this.indexFile, `${this.indexFile}.copy`, { preserveTimestamps: true });
    fs.renameSync(`${this.indexFile}.copy`, latest);
  }

  async changes(): Promise<SnapshotChanges> {
    const { changed, deleted, added, entries } = await this.look(false);
    const fresh = added.filter((path) => !isBeneath(this.unknown, path));
    const gone = new Set(deleted.filter((path) => !path.endsWith(PEG) && !this.uncovered.has(path)));
    const suspects = [...new Set([...changed, ...fresh, ...this.held.keys()])].filter((path) => !gone.has(path));
    if (suspects.length + gone.size > MAX_CHANGES)
      throw new TillerError("tooLarge", `Over ${MAX_CHANGES.toLocaleString("en-US")} files changed.`);
    const { fitting, bytes } = await this.sift(suspects);
    if (bytes > MAX_CHANGED_BYTES) throw new TillerError("tooLarge", `Over ${MAX_CHANGED_BYTES / MIB} MB changed.`);

    const afters = await Promise.all(fitting.map((path) => this.contentOf(path)));
    const stored = await this.stored(entries.filter(({ path }) => !path.endsWith(PEG) && !this.held.has(path)));
    const befores = new Map([...stored, ...this.held]);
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

  private async look(withIgnored: boolean, entered = new Set<string>()): Promise<Look & { ignored: string[] }> {
    const { root, folder } = this.call;
    const own = within(folder, this.home) === undefined ? [] : [`:(exclude,literal)${within(root, this.home)}`];
    const inner = within(root, folder);
    const scope = ["-z", "--", ...(inner ? [`:(literal)${inner}`] : []), ...own];
    const list = async (...args: string[]): Promise<string[]> =>
      textOf(await this.git([...args, ...scope]))
        .split("\0")
        .slice(0, -1);
    const others = ["ls-files", "--others", "--exclude-standard"];
    const [raw, added, hidden] = await Promise.all([
      list("diff-files", "--raw"),
      list(...others),
      withIgnored ? list(...others, "--ignored", "--directory") : [],
    ]);
    // A folder that merely holds nothing but ignored files is listed too, and then they follow it.
    const ignored = hidden.filter((path, index) => !path.endsWith("/") || !hidden[index + 1]?.startsWith(path));
    const look: Look = { changed: [], deleted: [], added, entries: [] };
    for (let index = 0; index < raw.length; index += 2) {
      const [[mode = "", , id = "", , status] = [], path = ""] = [raw[index]?.slice(1).split(" "), raw[index + 1]];
      look[status === "D" ? "deleted" : "changed"].push(path);
      look.entries.push({ path, mode, id });
    }

    const nested = look.added.filter((path) => path.endsWith("/") && !entered.has(path));
    if (!nested.length) return { ...look, ignored };
    await this.git(["update-index", "--add", "--replace", "-z", "--index-info"], pegsIn(nested));
    return this.look(withIgnored, new Set([...entered, ...nested]));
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

  private async stored(entries: Look["entries"]): Promise<Map<string, FileContent>> {
    const contents = new Map<string, FileContent>();
    if (!entries.length) return contents;
    const batch = Buffer.from(await this.git(["cat-file", "--batch"], entries.map(({ id }) => `${id}\n`).join("")));
    let at = 0;
    for (const { path, mode } of entries) {
      const start = batch.indexOf("\n", at) + 1;
      const size = Number(/ blob (\d+)/.exec(batch.toString("latin1", at, start))?.[1]);
      if (Number.isNaN(size)) throw new TillerError("gitFailed", `The snapshot has lost ${path}.`);
      contents.set(path, { bytes: batch.subarray(start, start + size), mode: FILE_MODES[mode] ?? "file" });
      at = start + size + 1;
    }
    return contents;
  }

  private git(args: string[], lines: string[] | string = "", timeoutMs = LOOK_TIMEOUT_MS): Promise<Uint8Array> {
    const { root: cwd } = this.call;
    const input = Buffer.from(typeof lines === "string" ? lines : lines.map((line) => `${line}\0`).join(""));
    const variables = {
      ...{ GIT_DIR: this.cache.folder, GIT_WORK_TREE: cwd },
      ...{ GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" },
    };
    return git({ cwd, args, input, indexFile: this.indexFile, variables, timeoutMs }, this.inherited);
  }
}

/** A folder in `known` ends with a slash. */
function isBeneath(known: Set<string>, path: string): boolean {
  return known.has(path) || [...path.matchAll(/\//g)].some(({ index }) => known.has(path.slice(0, index + 1)));
}

function isReadable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
