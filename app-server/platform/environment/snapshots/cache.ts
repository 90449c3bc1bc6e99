// The private git directories that snapshots are kept in. They are only a cache: what a checkpoint needs is copied out
// of them, so one that is too big or damaged is thrown away once no snapshot needs it.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { shortHash } from "../../hash";
import { removeFile, removeTree } from "../../remove";
import { serverLog } from "../../server-log";
import type { Hosts } from "../../store/hosts";
import { STAGED_PREFIX, type SnapshotCall } from "../environment";
import { entriesOf } from "./safe-fs";

const FILES = {
  HEAD: "ref: refs/heads/none\n",
  config: `[core]
repositoryformatversion = 0
fsync = none
compression = 1
longpaths = true
precomposeunicode = true
filemode = ${process.platform !== "win32"}
`,
  // A project's .gitattributes would otherwise rewrite line ends, and run filters.
  "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
  "info/exclude": `node_modules/\n.venv/\n__pycache__/\n${STAGED_PREFIX}*\n`,
};
/** A file that records each size before those bytes are written, so that the cache's size is known without a walk. */
const SIZES_FILE = "ledger";
/** A folder with an entry for each session that has used the cache. */
const SESSIONS = "sessions";
/** A file in a snapshot's own folder, which is written once the snapshot is complete. */
export const STATE_FILE = "state";
/** A killed process's snapshot waits this long for its session to be opened again. */
const KEEP_ORPHANS_MS = 7 * 24 * 60 * 60_000;

export function nameFor(path: string): string {
  return shortHash(path, 16);
}

export class SnapshotCache {
  constructor(
    readonly folder: string,
    private readonly hosts: Hosts,
  ) {}

  /**
   * Creates the folder of one snapshot, under `claims`. Its name starts with its host's, which shows whether it is
   * still in use.
   */
  createSnapshotFolder({ folder, maxBytes, sessionId }: SnapshotCall): string {
    if (!this.neededSnapshots().length && this.size() > maxBytes) this.drop();
    if (!fs.existsSync(this.at(SIZES_FILE))) this.create();
    const snapshotFolder = this.at("claims", `${this.hosts.self}-${nameFor(folder)}-${randomUUID()}`);
    fs.mkdirSync(snapshotFolder, { recursive: true });
    fs.mkdirSync(this.at(SESSIONS, nameFor(sessionId)), { recursive: true });
    return snapshotFolder;
  }

  forget(sessionId: string): void {
    const entry = this.at(SESSIONS, nameFor(sessionId));
    if (!fs.existsSync(entry)) return;
    fs.rmdirSync(entry);
    this.removeIfUnused();
  }

  /** Synchronous, as the process may be about to exit, and the copies may hold secrets. */
  removeIfUnused(): void {
    if (entriesOf(this.at(SESSIONS))?.length !== 0 || this.neededSnapshots().length) return;
    const gone = join(dirname(this.folder), `gone-${randomUUID()}`);
    fs.renameSync(this.folder, gone);
    removeTree(gone);
  }

  isOnlySnapshotOfFolder(snapshotFolder: string): boolean {
    const folderOf = (name: string): string | undefined => name.split("-")[1];
    return this.neededSnapshots().filter((name) => folderOf(name) === folderOf(basename(snapshotFolder))).length === 1;
  }

  /** The files from which the next snapshot of `folder` starts. */
  indexOf(folder: string): { index: string; permissions: string } {
    return { index: this.at(`index-${nameFor(folder)}`), permissions: this.at(`permissions-${nameFor(folder)}`) };
  }

  /** Called after git has failed, so that the next snapshot starts from an empty index. */
  dropIndexOf(folder: string): void {
    removeFile(this.indexOf(folder).index);
    this.create();
  }

  /** Makes room for `bytes` by dropping the caches of the projects that were used longest ago. */
  reserve(bytes: number, maxBytes: number): void {
    fs.appendFileSync(this.at(SIZES_FILE), `${bytes}\n`);
    const all = fs
      .readdirSync(dirname(this.folder))
      .map((name) => new SnapshotCache(join(dirname(this.folder), name), this.hosts));
    let total = 0;
    for (const cache of all.sort((a, b) => b.usedAt() - a.usedAt())) {
      total += cache.size();
      if ((total > maxBytes || basename(cache.folder).startsWith("gone")) && !cache.neededSnapshots().length)
        cache.drop();
    }
  }

  drop(): void {
    const gone = join(dirname(this.folder), `gone-${randomUUID()}`);
    if (fs.existsSync(this.folder)) fs.renameSync(this.folder, gone);
    rm(gone, { recursive: true, force: true }).catch((error: unknown) => serverLog(`Cannot remove ${gone}`, error));
  }

  at(...names: string[]): string {
    return join(this.folder, ...names);
  }

  private create(): void {
    for (const name of ["objects", "refs", "info", "claims"]) fs.mkdirSync(this.at(name), { recursive: true });
    for (const [name, text] of Object.entries(FILES)) fs.writeFileSync(this.at(name), text);
    fs.appendFileSync(this.at(SIZES_FILE), "");
  }

  /** Returns the names of the snapshot folders that are still needed, and removes the others. */
  private neededSnapshots(): string[] {
    const names = fs.existsSync(this.at("claims")) ? fs.readdirSync(this.at("claims")) : [];
    return names.filter((name) => {
      if (this.hosts.isAlive(name.replace(/-.*/, ""))) return true;
      const state = fs.statSync(this.at("claims", name, STATE_FILE), { throwIfNoEntry: false });
      if (state && Date.now() - state.mtimeMs < KEEP_ORPHANS_MS) return true;
      removeTree(this.at("claims", name));
      return false;
    });
  }

  private size(): number {
    const lines = fs.existsSync(this.at(SIZES_FILE)) ? fs.readFileSync(this.at(SIZES_FILE), "utf8").split("\n") : [];
    return lines.reduce((sum, line) => sum + Number(line), 0);
  }

  private usedAt(): number {
    return fs.statSync(this.at("claims"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }
}
