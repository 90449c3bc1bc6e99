import type { TrashEntry } from "../../../shared/features/worktrees/trash";
import type { EditorRequest } from "../../../shared/protocol/editor";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { RecordedFolder, Uncovered } from "../../../shared/protocol/file-changes";
import type { EditorAnswers, EditorCall } from "./editors";

export type FileMode = "file" | "executable" | "link";

/** By git's numbers for them. */
export const FILE_MODES: Record<string, FileMode | undefined> = {
  "100644": "file",
  "100755": "executable",
  "120000": "link",
};

/** For a link, `bytes` is its target. */
export interface FileContent {
  bytes: Uint8Array;
  mode: FileMode;
  /** The mode bits, where they are known. Without them a write keeps those of the file that it replaces. */
  permissions?: number;
  /** The same for each folder above it, nearest first, in case a write has to make them again. */
  folderPermissions?: number[];
  /** Of a file over `MAX_FILE_BYTES`, whose `bytes` only describe it. It can be written only from its `copy`. */
  large?: { size: number; copy?: string };
}

export interface VersionedFile extends FileContent {
  version: string;
}

export interface ReadFileCall {
  path: string;
  maxBytes?: number;
  /** A file over the limit is described, and not refused. */
  describeLarge?: boolean;
}

export interface SaveLargeFilesCall {
  paths: string[];
  /** The copies go when this session is deleted. */
  sessionId: string;
  /** For the copies of all sessions together. */
  maxBytes: number;
  /** Earlier copies that are about to be used, and must not make room for these. */
  needed?: string[];
}

export interface FileWrite {
  path: string;
  /** The version that must still be there. Null: nothing may be there, once the same call's deletions are done. */
  ifVersion: string | null;
  /** Null deletes the file. */
  content: FileContent | null;
}

export interface ContentChange {
  path: string;
  before: FileContent | null;
  after: FileContent | null;
}

/** Something that a command is known to delete or overwrite. */
export interface AtRisk {
  path: string;
  /** If it is a folder, so is all that is in it. */
  isTree: boolean;
  /** A regular expression that the path of a file in it must match. */
  pattern?: string;
}

export interface SnapshotCall {
  folder: string;
  /** At or above `folder`: where ignore files begin to count. */
  root: string;
  /** Folders of one project share what is stored. */
  project: string;
  /** Both are taken wherever they are, before any other ignored file. */
  include: string[];
  atRisk: AtRisk[];
  /** Whose checkpoints get the copies of large files that change. */
  sessionId: string;
  /** For the snapshots of all projects together. */
  maxBytes: number;
}

export interface TakenSnapshot {
  snapshotId: string;
  /** The files at risk that could not be saved. */
  unsaved: string[];
}

export interface ObservedChange extends ContentChange {
  /** It changed after the process that took the snapshot had died. */
  isLate?: boolean;
}

/** A change to what git's index has for a file. */
export interface StagedVersion {
  path: string;
  /** What was staged, unless that was nothing or has been committed. */
  before: FileContent | null;
  /** The id of the blob that is staged now. */
  after: string | null;
}

export interface SnapshotChanges {
  changes: ObservedChange[];
  uncovered: Uncovered[];
  /** Something was deleted of which there is no copy. */
  hasLoss: boolean;
  /** Ask again for the next batch. */
  hasMore: boolean;
  /** These three come with the first batch. */
  folders?: RecordedFolder[];
  staged?: StagedVersion[];
  isBranchChanged?: boolean;
}

/** Which files of a folder need no trash. */
export interface TrashPlan {
  /** Relative paths. A folder's ends with a slash. */
  disposable: string[];
  /** A disposable file that has changed since this time is kept after all. */
  madeAt: number;
  /** The user's checkout. A file that is the same there is not kept. */
  repository: string;
}

export interface TrashCall {
  /** Within one of Tiller's own folders. It may be missing. */
  path: string;
  title: string;
  plan: TrashPlan;
  /** Versions that only git's index had. */
  staged: { path: string; bytes: Uint8Array }[];
  bundles: (TrashEntry["bundles"][number] & { bytes: Uint8Array })[];
}

export interface RestoredFiles {
  restored: string[];
  skipped: string[];
}

export interface FolderStamps {
  token?: string;
  files?: Record<string, string>;
  folders: string[];
}

export interface ResolvedPath {
  /** Absolute, with every link followed, also where the end of it does not exist yet. */
  path: string;
  kind: "file" | "folder" | "other" | "missing";
  /** Why it counts as missing, on a machine that lends only some folders. */
  refusal?: string;
}

export type Ending =
  { kind: "exit"; code: number } | { kind: "signal"; signal: string } | { kind: "timeout" | "aborted" };

/** A sandboxed command has no network, and reads all but `hidden`. */
export interface Confinement {
  writable: string[];
  readOnly: string[];
  hidden: string[];
}

export interface CommandCall {
  callId: string;
  /** Tells apart calls that got one id, as after a rewind. A machine runs each pair once. */
  round?: string;
  /** A line for bash, or the arguments of git commands. Those run in order until one fails, and the last gets `input`. */
  command: string | { git: string[][] };
  cwd: string;
  input?: string;
  timeoutMs: number;
  /** Past it, the middle of the output is left out. */
  maxCharacters: number;
  /** What the shell leaves running goes on in the background. Otherwise it ends with the shell. */
  mayLinger?: boolean;
  /** At the timeout the call returns, and the command goes on. */
  isBackground?: boolean;
  confinement?: Confinement;
}

export interface CommandResult {
  /** None while the shell is running. */
  ending?: Ending;
  /** Both streams. */
  output: string;
  isInBackground?: boolean;
}

/** What cannot be serialised travels beside a call's arguments. */
export interface CallControl {
  signal?: AbortSignal;
  /** Moves a command that has run for a while to the background. */
  detach?: AbortSignal;
  onOutput?: (text: string) => void;
  onBackgroundEnd?: (ending: Ending) => void;
}

export const MAX_FILE_BYTES = 32 * 1024 * 1024;

/** In Tiller's own folder: the journals of writes, and the checkpoints' copies of large files. */
export const JOURNAL_FOLDER = "writes";
export const LARGE_FILES_FOLDER = "checkpoints";
/** Starts the names of the files that a write stages beside their targets. */
export const STAGED_PREFIX = ".tiller-write-";

/** The reason of a conflict that may go away if the change is worked out again. */
const STALE = "changed since it was read";

export function isStaleError(error: unknown): boolean {
  return isKind(error, "conflict") && Boolean(error.conflicts?.some(({ reason }) => reason === STALE));
}

export function staleFiles(paths: string[]): TillerError {
  const conflicts = paths.map((path) => ({ path, reason: STALE }));
  return new TillerError("conflict", `${paths.join(", ")} ${STALE}. Nothing was written.`, conflicts);
}

/**
 * The one way to a workspace. Arguments and results are plain data, and a call that changes something carries
 * an id, so that the other side can be another machine.
 */
export interface Environment {
  describe(): Promise<{ platform: string; shell: string; hasLanguageServers: boolean }>;

  resolve(args: { from: string; path: string }): Promise<ResolvedPath>;

  /** Changes whenever the file does, and costs far less than reading it. Null if no file is there. */
  stamp(args: { path: string }): Promise<string | null>;

  /** Stays the same when the folder is renamed. Null if the file system cannot tell. */
  folderId(args: { path: string }): Promise<string | null>;

  /** The names in a folder, sorted. None if it is not there. */
  listFolder(args: { path: string }): Promise<string[]>;

  /** The stamp of each file in a folder, and its subfolders. Without `files` if none has changed since the answer with this `token`. */
  stampFolder(args: { path: string; token?: string }): Promise<FolderStamps>;

  askEditors<R extends EditorRequest>(args: EditorCall<R>): Promise<EditorAnswers<R>>;

  /** Null if nothing is there. Does not follow a link at the end of `path`; `resolve` does. */
  readFile(args: ReadFileCall): Promise<VersionedFile | null>;

  /** Keeps copies of files that are too large to pass as bytes, within a quota. Fails with `tooLarge` past it. */
  saveLargeFiles(args: SaveLargeFilesCall): Promise<Pick<FileContent, "bytes" | "large">[]>;

  /**
   * All or nothing, with every byte flushed. Fails with `conflict` if any file is not at its version. Returns the new
   * versions. Any call, also one without writes, first takes back what a killed process had half written.
   */
  writeFiles(args: {
    callId: string;
    writes: FileWrite[];
    /** A folder that a deletion leaves empty goes too, if it was made after `since` and lies beneath one of `roots`. */
    dropFolders?: { since: number; roots: string[] };
    /** Afterwards each is made if it is missing, and is no more open to others than its `permissions` say. */
    folders?: Pick<RecordedFolder, "path" | "permissions">[];
  }): Promise<(string | null)[]>;

  /** Gives `to` these files of `from`, and takes away those that `from` lacks. `to` is one of Tiller's own folders. */
  copyFiles(args: { from: string; to: string; paths: string[] }): Promise<void>;

  /** Removes a folder within one of Tiller's own. It never follows a link. */
  removeFolder(args: { path: string }): Promise<void>;

  /** How many bytes `trashFolder` would keep. */
  measureTrash(args: Pick<TrashCall, "path" | "plan">): Promise<number>;

  /** Takes a folder away in one step, and keeps what exists nowhere else for 30 days. Null if that was nothing. */
  trashFolder(args: TrashCall): Promise<TrashEntry | null>;

  /** Newest first. */
  listTrash(): Promise<TrashEntry[]>;

  /** Copies files out of the trash, and never overwrites one. Default: all of the entry's. */
  restoreTrash(args: { trashId: string; to: string; paths?: string[] }): Promise<RestoredFiles>;

  /** Which of these files a snapshot could not save, largest first. It changes nothing. */
  findUnsaved(args: Pick<SnapshotCall, "atRisk" | "maxBytes">): Promise<string[]>;

  /** Saves what a folder holds, but for dependencies and build output. It outlives the process until it is dropped. */
  takeSnapshot(args: SnapshotCall): Promise<TakenSnapshot>;

  changesSince(args: { snapshotId: string }): Promise<SnapshotChanges>;

  /** With `keepsFiles` it is left as a killed process would leave it, for a later `changesSince` to start over. */
  dropSnapshot(args: { snapshotId: string; keepsFiles?: boolean }): Promise<void>;

  /** For a session that is deleted. A project's cached copies go with the last session that has used them. */
  forgetSnapshots(args: { sessionId: string }): Promise<void>;

  runCommand(args: CommandCall, control?: CallControl): Promise<CommandResult>;

  /** Why commands in this folder cannot be confined, or null if they can. */
  checkSandbox(args: { cwd: string }): Promise<string | null>;

  /** What a background command has written since it was last read. A look at the `latest` does not count as reading. */
  readCommand(args: { callId: string; latest?: boolean }): Promise<CommandResult>;

  /** Ends a background command with all its processes, if it is running here. */
  stopCommand(args: { callId: string }): Promise<void>;

  /** Runs ripgrep, and stops it after `maxLines`. */
  search(
    args: { cwd: string; args: string[]; maxLines: number },
    control?: CallControl,
  ): Promise<{ lines: string[]; truncated: boolean }>;

  /** Runs git, and returns its standard output. Any exit code but 0 fails with `gitFailed`. */
  git(args: { cwd: string; args: string[]; input?: Uint8Array; indexFile?: string }): Promise<Uint8Array>;

  /** Keeps these git objects from `git gc` without a ref, with all that they reach and the commits `except` do not. */
  holdObjects(args: { cwd: string; holder: string; ids: string[]; except: string[] }): Promise<void>;

  releaseObjects(args: { cwd: string; holder: string }): Promise<void>;

  /** A folder of Tiller's own on that machine, for worktrees and scratch work. */
  ownFolder(args: { name: string }): Promise<string>;

  /** Ends the background commands. */
  close(): Promise<void>;
}
