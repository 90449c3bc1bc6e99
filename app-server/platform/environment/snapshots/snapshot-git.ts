// Runs git on a project's files with a git directory and an index of Tiller's own. Paths are relative to the project's
// root.

import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import { FILE_MODES, type FileContent } from "../environment";
import { foldCase, findCaseAliases } from "../letter-case";
import { listFolder, stamp, statsOf } from "../local-files";
import { git, placeholderEntries } from "../local-git";
import { textOf } from "../text";
import type { SnapshotCache } from "./cache";

const READ_TIMEOUT_MS = 10_000;
const STORE_TIMEOUT_MS = 60_000;
/** A file in the cache that names the objects folder of the project's own repository, once an index relies on it. */
const PROJECT_OBJECTS_FILE = "lender";

export interface IndexEntry {
  path: string;
  mode: string;
  id: string;
}

/** The part of the project that a snapshot is of. An empty `inner` is all of it. */
export interface Scope {
  inner: string;
  /** Tiller's home, if it lies within. */
  except: string | undefined;
}

/** How the files differ from the index. A folder's path ends with a slash. */
export interface IndexDiff {
  /** `changed` and `deleted` hold the index's entries, which describe the files as they were. */
  changed: IndexEntry[];
  deleted: IndexEntry[];
  added: string[];
  ignored: string[];
}

export class SnapshotGit {
  constructor(
    readonly root: string,
    readonly scope: Scope,
    readonly indexFile: string,
    private readonly cache: SnapshotCache,
    private readonly inherited: NodeJS.ProcessEnv,
  ) {}

  /** Compares every file with the index. */
  async walk(withIgnored: boolean, entered = new Set<string>()): Promise<IndexDiff> {
    const { inner, except } = this.scope;
    const scope = ["-z", "--", ...(inner ? [`:(literal)${inner}`] : [])];
    if (except !== undefined) scope.push(`:(exclude,literal)${except}`);
    const others = ["ls-files", "--others", "--exclude-standard"];
    const [raw, added, hidden] = await Promise.all([
      this.list(["diff-files", "--raw", ...scope]),
      this.list([...others, ...scope]),
      withIgnored ? this.list([...others, "--ignored", "--directory", ...scope]) : [],
    ]);
    // A folder that merely holds nothing but ignored files is listed too, and then they follow it.
    const ignored = hidden.filter((path, index) => !path.endsWith("/") || !hidden[index + 1]?.startsWith(path));
    const diff: IndexDiff = { changed: [], deleted: [], added, ignored };
    for (let index = 0; index < raw.length; index += 2) {
      const [mode = "", , id = "", , status] = raw[index]?.slice(1).split(" ") ?? [];
      const path = raw[index + 1] ?? "";
      diff[status === "D" ? "deleted" : "changed"].push({ path, mode, id });
    }

    // Git does not look properly into a nested repository, or into a folder that has the name of an indexed file.
    const nested = added.filter((path) => path.endsWith("/") && !entered.has(path));
    const displaced = [...diff.changed, ...diff.deleted].filter(({ path }) => isFolder(join(this.root, path)));
    displaced.push(...(await this.renamedInCase(added)));
    if (!nested.length && !displaced.length) return diff;
    await this.remove(displaced.map(({ path }) => path));
    await this.run(["update-index", "--add", "--replace", "-z", "--index-info"], placeholderEntries(nested));
    const again = await this.walk(withIgnored, new Set([...entered, ...nested]));
    return { ...again, deleted: [...again.deleted, ...displaced] };
  }

  async caseAliasesAmong(paths: string[]): Promise<Set<string>> {
    const aliases = await findCaseAliases(
      { listFolder, stamp },
      paths.map((path) => join(this.root, path)),
    );
    return new Set(aliases.size ? paths.filter((path) => aliases.has(join(this.root, path))) : []);
  }

  async remove(paths: string[]): Promise<void> {
    if (paths.length) await this.run(["update-index", "--force-remove", "-z", "--stdin"], zeroEnded(paths));
  }

  async store(paths: string[], ...flags: string[]): Promise<void> {
    const args = ["update-index", "--add", "--remove", "--replace", ...flags, "-z", "--stdin"];
    if (paths.length) await this.run(args, zeroEnded(paths), { timeoutMs: STORE_TIMEOUT_MS });
  }

  /** What the project's own repository tracks, if it has one. */
  async tracked(): Promise<Set<string>> {
    const listing = await this.inProject("ls-files", "-z").catch(() => "");
    return new Set(listing.split("\0"));
  }

  /**
   * Indexes files without copying them, if the project's repository has exactly their bytes. Returns the other paths.
   */
  async borrow(paths: string[]): Promise<string[]> {
    if (!paths.length) return [];
    const objects = (await this.inProject("rev-parse", "--git-path", "objects")).trimEnd();
    fs.writeFileSync(this.cache.at(PROJECT_OBJECTS_FILE), resolve(this.root, objects));
    await this.store(paths, "--info-only");
    const wanted = new Set(paths);
    const entries = (await this.entries()).filter(({ path }) => wanted.has(path));
    const answers = textOf(await this.catFile(entries, ["--batch-check", "--buffer"], STORE_TIMEOUT_MS)).split("\n");
    const missing = entries.filter((_, index) => answers[index]?.endsWith("missing")).map(({ path }) => path);
    await this.remove(missing);
    return missing;
  }

  async contents(entries: IndexEntry[]): Promise<Map<string, FileContent>> {
    if (!entries.length) return new Map();
    const contents = blobsIn(await this.catFile(entries, ["--batch"], STORE_TIMEOUT_MS), entries);
    const lost = entries.find(({ path }) => !contents.has(path));
    if (lost) throw new TillerError("notFound", `The snapshot has lost ${lost.path}.`);
    return contents;
  }

  async sizesOf(entries: IndexEntry[]): Promise<number[]> {
    const sizes = await this.catFile(entries, ["--batch-check=%(objectsize)", "--buffer"], STORE_TIMEOUT_MS);
    return textOf(sizes)
      .split("\n")
      .map((size) => Number(size) || 0);
  }

  /** Writes the index as a tree, so that a part of it can be read without the rest. */
  async writeTree(): Promise<string> {
    return textOf(await this.run(["write-tree", "--missing-ok"], "", { timeoutMs: STORE_TIMEOUT_MS })).trim();
  }

  async foldersOf(tree: string): Promise<string[]> {
    return (await this.list(["ls-tree", "-r", "-d", "--name-only", "-z", tree])).map((path) => `${path}/`);
  }

  async filesUnder(tree: string, paths: string[]): Promise<IndexEntry[]> {
    const names = paths.map((path) => `:(literal)${path}`);
    return (await this.list(["ls-tree", "-r", "-z", tree, "--", ...names])).map(entryOf);
  }

  async ignoredAmong(paths: string[]): Promise<Set<string>> {
    if (!paths.length) return new Set();
    // Git would read a leading colon as pathspec magic, and a final slash as an empty name in the folder.
    const byName = new Map(paths.map((path) => [`./${path.replace(/\/$/, "")}`, path]));
    const args = ["check-ignore", "--no-index", "-z", "--stdin"];
    const names = await this.list(args, zeroEnded([...byName.keys()]), { mayFindNothing: true });
    return new Set(names.flatMap((name) => byName.get(name) ?? []));
  }

  /**
   * Returns the entries that git still finds, though their files were renamed to one of `added` in another letter case.
   */
  private async renamedInCase(added: string[]): Promise<IndexEntry[]> {
    const swapped = added[0]?.replace(/([a-z])|[A-Z]/g, (one, lower) =>
      lower ? one.toUpperCase() : one.toLowerCase(),
    );
    if (!swapped || !statsOf(join(this.root, swapped))) return [];
    const names = new Set(added.map(foldCase));
    const twins = (await this.entries()).filter(({ path }) => names.has(foldCase(path)));
    const aliases = await this.caseAliasesAmong(twins.length ? [...twins.map(({ path }) => path), ...added] : []);
    return twins.filter(({ path }) => aliases.has(path));
  }

  private async entries(): Promise<IndexEntry[]> {
    return (await this.list(["ls-files", "--stage", "-z"])).map(entryOf);
  }

  /**
   * Only `cat-file` is shown the project's own objects, because git would touch the files of any that it is asked to
   * write again.
   */
  private catFile(entries: IndexEntry[], flags: string[], timeoutMs: number): Promise<Uint8Array> {
    const projectObjects =
      fs.existsSync(this.cache.at(PROJECT_OBJECTS_FILE)) &&
      fs.readFileSync(this.cache.at(PROJECT_OBJECTS_FILE), "utf8");
    const variables = projectObjects ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(projectObjects) } : {};
    const ids = entries.map(({ id }) => `${id}\n`).join("");
    return this.run(["cat-file", ...flags], ids, { variables, timeoutMs });
  }

  private async inProject(...args: string[]): Promise<string> {
    const call = { cwd: this.root, args: ["-c", "core.fsmonitor=", ...args], timeoutMs: READ_TIMEOUT_MS };
    return textOf(await git(call, this.inherited));
  }

  private async list(...call: Parameters<SnapshotGit["run"]>): Promise<string[]> {
    return textOf(await this.run(...call))
      .split("\0")
      .slice(0, -1);
  }

  private run(args: string[], input = "", more: Partial<Parameters<typeof git>[0]> = {}): Promise<Uint8Array> {
    const { root: cwd, indexFile } = this;
    const variables = {
      GIT_DIR: this.cache.folder,
      GIT_WORK_TREE: cwd,
      // Git takes this name on Windows too, and refuses Node's `devNull` there.
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      ...more.variables,
    };
    const call = { cwd, args, input: Buffer.from(input), indexFile, timeoutMs: READ_TIMEOUT_MS, ...more, variables };
    return git(call, this.inherited);
  }
}

/** The answer of `cat-file --batch`, by path. An object that git does not have is left out. */
export function blobsIn(output: Uint8Array, entries: IndexEntry[]): Map<string, FileContent> {
  const batch = Buffer.from(output.buffer, output.byteOffset, output.length);
  const contents = new Map<string, FileContent>();
  let at = 0;
  for (const { path, mode } of entries) {
    const start = batch.indexOf("\n", at) + 1;
    const size = Number(/ blob (\d+)/.exec(batch.toString("latin1", at, start))?.[1]);
    at = Number.isNaN(size) ? start : start + size + 1;
    if (at > start)
      contents.set(path, { bytes: batch.subarray(start, start + size), mode: FILE_MODES[mode] ?? "file" });
  }
  return contents;
}

/** Whether `known` has the path, or a folder above it. */
export function isBeneath(known: Set<string>, path: string): boolean {
  return known.has(path) || [...path.matchAll(/\//g)].some(({ index }) => known.has(path.slice(0, index + 1)));
}

function isFolder(path: string): boolean {
  return Boolean(statsOf(path)?.isDirectory());
}

/** A line of `ls-files --stage` or of `ls-tree`. */
function entryOf(line: string): IndexEntry {
  const [, mode = "", id = "", path = ""] = /^(\d+) (?:blob )?(\w+).*?\t(.*)$/s.exec(line) ?? [];
  return { path, mode, id };
}

function zeroEnded(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}
