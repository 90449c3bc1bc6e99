// What a folder held before a command: most files in a git index, and the rest as plain copies. It is kept on the disk
// until it is released, so that another process can finish it if this one is killed.

import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { isKind, messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import { privateFolder } from "../../installation";
import { removeTree } from "../../remove";
import type { Hosts } from "../../store/hosts";
import type { SnapshotCall, SnapshotChanges } from "../environment";
import { within } from "../paths";
import { nameFor, SnapshotCache, STATE_FILE } from "./cache";
import { ChangeBatches } from "./change-batches";
import { CopiedFiles, type CopiedState } from "./copied-files";
import { readGitState, stagedSince, type GitState } from "./git-state";
import { IndexedFiles, type IndexedState } from "./indexed-files";
import { KnownPermissions } from "./known-permissions";
import type { Watches } from "./watches";

export interface SnapshotParts {
  home: string;
  variables: NodeJS.ProcessEnv;
  hosts: Hosts;
  watches: Watches;
  /** The folders that were over a limit. Such a folder is not indexed again until the given time. */
  overLimit: Map<string, { until: number; reason: string }>;
}

/** Serialised to the snapshot's state file, so its fields must keep their names. */
interface State {
  call: SnapshotCall;
  takenAt: number;
  /** Undefined if indexing failed. `failure` then says why, and only what the command names is saved. */
  indexed?: IndexedState;
  failure?: string;
  copied?: CopiedState;
  /** By root: the project's repository, and those nested in it. */
  repositories: Map<string, GitState>;
  permissions: Map<string, number>;
}

const MAX_NESTED_REPOSITORIES = 20;
const RETRY_AFTER_MS = 10 * 60_000;
/** The state file is touched this often, so that its time tells when its process died. */
const HEARTBEAT_MS = 1000;

export class Snapshot {
  private readonly cache: SnapshotCache;
  private readonly permissions: KnownPermissions;
  private heartbeat: NodeJS.Timeout | undefined;
  /** When the process that took the snapshot was last alive. Undefined if this process took it. */
  private watchedUntil: number | undefined;
  private batches: ChangeBatches | undefined;

  private constructor(
    readonly snapshotFolder: string,
    private readonly state: State,
    private readonly parts: SnapshotParts,
  ) {
    this.cache = new SnapshotCache(dirname(dirname(snapshotFolder)), parts.hosts);
    this.permissions = new KnownPermissions(state.permissions, join(snapshotFolder, "permissions"));
  }

  /** `unsaved` are the files at risk that could not be saved. */
  static async take(call: SnapshotCall, parts: SnapshotParts): Promise<{ snapshot: Snapshot; unsaved: string[] }> {
    const cache = new SnapshotCache(join(privateFolder(parts.home, "snapshots"), nameFor(call.project)), parts.hosts);
    const state = {
      call,
      takenAt: Date.now(),
      repositories: new Map<string, GitState>(),
      permissions: new Map<string, number>(),
    };
    const snapshot = new Snapshot(cache.createSnapshotFolder(call), state, parts);
    try {
      return { snapshot, unsaved: await snapshot.save() };
    } catch (error) {
      snapshot.release();
      throw error;
    }
  }

  static resume(snapshotFolder: string, parts: SnapshotParts): Snapshot {
    const file = join(snapshotFolder, STATE_FILE);
    if (!within(join(parts.home, "snapshots"), snapshotFolder) || !fs.existsSync(file))
      throw new TillerError("notFound", "The snapshot is gone.");
    const snapshot = new Snapshot(snapshotFolder, deserialize(fs.readFileSync(file)) as State, parts);
    snapshot.watchedUntil = fs.statSync(file).mtimeMs + 2 * HEARTBEAT_MS;
    return snapshot;
  }

  async nextChanges(): Promise<SnapshotChanges> {
    try {
      if (this.batches) return await this.batches.next();
      const { repositories, call, copied } = this.state;
      const [batches, inGit] = await Promise.all([
        this.compare(),
        Promise.all([...repositories].map(([root, git]) => stagedSince(git, root, this.parts.variables))),
      ]);
      this.batches = batches;
      return {
        ...(await batches.next()),
        staged: inGit.flatMap(({ staged = [] }) => staged),
        isBranchChanged: inGit.some(({ isBranchChanged }) => isBranchChanged),
        folders: new CopiedFiles(call, this.cache, this.snapshotFolder, copied).changedFolders(),
      };
    } catch (error) {
      if (isKind(error, "notFound")) this.cache.drop();
      throw error;
    }
  }

  release(keepsFiles = false): void {
    clearInterval(this.heartbeat);
    if (!keepsFiles) removeTree(this.snapshotFolder);
    this.cache.removeIfUnused();
  }

  private async save(): Promise<string[]> {
    const { state } = this;
    const [indexed, git] = await Promise.all([this.index(), readGitState(state.call.root, this.parts.variables)]);
    const copied = new CopiedFiles(state.call, this.cache, this.snapshotFolder);
    const unsaved = await copied.take(indexed, this.permissions, this.parts.home);
    Object.assign(state, { indexed: indexed?.state, copied: copied.state });
    if (git) state.repositories.set(state.call.root, git);
    for (const inner of indexed?.state.repositories.slice(0, MAX_NESTED_REPOSITORIES) ?? []) {
      const root = join(state.call.root, inner);
      const nested = await readGitState(root, this.parts.variables);
      if (nested) state.repositories.set(root, nested);
    }

    const file = join(this.snapshotFolder, STATE_FILE);
    fs.writeFileSync(`${file}.partial`, serialize(state));
    fs.renameSync(`${file}.partial`, file);
    this.heartbeat = setInterval(() => fs.utimes(file, new Date(), new Date(), () => undefined), HEARTBEAT_MS).unref();
    return unsaved;
  }

  private async index(): Promise<IndexedFiles | undefined> {
    const { state } = this;
    const { folder } = state.call;
    const refusal = this.parts.overLimit.get(folder);
    if (refusal && refusal.until > Date.now()) state.failure = refusal.reason;
    if (within(folder, fs.realpathSync.native(homedir())) !== undefined)
      state.failure = "It holds your whole home folder.";
    if (state.failure) return undefined;
    try {
      const indexed = this.indexedFiles();
      await indexed.take(this.permissions);
      return indexed;
    } catch (error) {
      state.failure = messageOf(error);
      if (isKind(error, "tooLarge"))
        this.parts.overLimit.set(folder, { until: Date.now() + RETRY_AFTER_MS, reason: state.failure });
      else this.cache.dropIndexOf(folder);
      return undefined;
    }
  }

  private async compare(): Promise<ChangeBatches> {
    const { call, takenAt, failure, indexed: indexedState, copied: copiedState } = this.state;
    const indexed = indexedState && this.indexedFiles(indexedState);
    const copied = new CopiedFiles(call, this.cache, this.snapshotFolder, copiedState);
    const [inIndex, inCopies] = await Promise.all([indexed?.compare(), copied.compare()]);
    const uncovered: Uncovered[] = [...(inIndex?.uncovered ?? []), ...inCopies.uncovered];
    if (failure) {
      const reason = `what commands changed there is not known. ${failure.replace(/\.$/, "")}`;
      uncovered.push({ subject: call.folder, reason });
    }
    // If both list a file, the index's version wins.
    const candidates = new Map([...inCopies.candidates, ...(inIndex?.candidates ?? [])].map((one) => [one.path, one]));
    const { permissions, watchedUntil, parts } = this;
    const { hasLoss } = inCopies;
    return new ChangeBatches([...candidates.values()], {
      call,
      home: parts.home,
      takenAt,
      watchedUntil,
      indexed,
      permissions,
      uncovered,
      hasLoss,
    });
  }

  private indexedFiles(state?: IndexedState): IndexedFiles {
    return new IndexedFiles(this.state.call, this.cache, this.snapshotFolder, this.parts, state);
  }
}
