// A write's plan is on the disk before any of it is done, so the next Tiller can roll back what a killed one began.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import { flushFile, flushFolder } from "../../durable-file";
import { removeFile } from "../../remove";
import { serverLog } from "../../server-log";
import { readFile, statsOf } from "../local-files";
import { undoOverwrite } from "./in-place";

export interface Step {
  path: string;
  /** The version that the file will have. Null for a deletion. */
  version: string | null;
  /** Where the new content waits, and where the old file stays until the end. */
  staged: string;
  backup: string;
  /** The same two files, for a target that has to be overwritten in place. */
  inPlace: { staged: string; backup: string };
  /** The folders that have to be made for it, innermost first. */
  newFolders: string[];
}

/** The journal's extension says whether targets are being changed. Otherwise only staged files are left to remove. */
const AT_REST = ".staged";
const COMMITTING = ".committing";

export class Journal {
  constructor(
    private readonly name: string,
    private readonly steps: Step[],
    private isCommitting = false,
  ) {}

  begin(): void {
    fs.writeFileSync(this.name + AT_REST, JSON.stringify(this.steps), { mode: 0o600 });
  }

  /** A single rename is atomic, so only a write of several steps needs `isFlushed` to survive a power cut. */
  async startCommit(isFlushed: boolean): Promise<void> {
    if (isFlushed) await flushFile(this.name + AT_REST);
    fs.renameSync(this.name + AT_REST, this.name + COMMITTING);
    this.isCommitting = true;
    if (isFlushed) await flushFolder(dirname(this.name));
  }

  endCommit(): void {
    fs.renameSync(this.name + COMMITTING, this.name + AT_REST);
    this.isCommitting = false;
  }

  /** If this fails the journal stays, with the old files, and the next write tries again. */
  async rollBack(): Promise<void> {
    for (const step of this.isCommitting ? this.steps.toReversed() : []) {
      await undo(step).catch((error: unknown) => {
        const old = [step.backup, step.inPlace.backup].find((file) => statsOf(file));
        const message = `A write failed, and ${step.path} could not be put back: ${messageOf(error)}.`;
        throw new TillerError("storageFailed", old ? `${message} Its earlier content is in ${old}.` : message);
      });
    }
    if (this.isCommitting) this.endCommit();
    this.remove();
  }

  /**
   * Never throws, because the write's outcome is already settled and must be reported as it is. The next write removes
   * any leftovers.
   */
  remove(): void {
    try {
      for (const { staged, backup, inPlace } of this.steps)
        for (const file of [staged, backup, inPlace.staged, inPlace.backup]) if (statsOf(file)) fs.unlinkSync(file);
      removeFile(this.name + AT_REST);
    } catch (error) {
      serverLog("Cannot remove the files that a write had staged", error);
    }
  }
}

/** The caller holds the write lock, so any journal that it finds was left by a write that did not end. */
export async function recoverJournals(folder: string): Promise<void> {
  for (const name of fs.readdirSync(folder)) {
    const extension = [AT_REST, COMMITTING].find((ending) => name.endsWith(ending));
    if (!extension) continue;
    const file = join(folder, name);
    try {
      const steps = JSON.parse(fs.readFileSync(file, "utf8")) as Step[];
      await new Journal(file.slice(0, -extension.length), steps, extension === COMMITTING).rollBack();
    } catch (error) {
      // An incomplete journal can be deleted, because nothing is staged until the journal is fully written.
      if (error instanceof SyntaxError) removeFile(file);
      else serverLog("Cannot roll back an interrupted write", error);
    }
  }
}

/** A file that someone has changed since the step is left as it is. */
async function undo({ path, version, staged, backup, inPlace, newFolders }: Step): Promise<void> {
  const now = statsOf(path);
  if (statsOf(inPlace.staged)) {
    if (now?.isFile()) undoOverwrite(path, fs.readFileSync(inPlace.backup), fs.readFileSync(inPlace.staged));
    return;
  }
  const found = now?.isDirectory() ? null : await readFile({ path, describeLarge: true });
  if (!statsOf(staged) && (found?.version ?? null) === version) {
    if (statsOf(backup)) {
      if (now?.isDirectory()) removeEmptyTree(path);
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.renameSync(backup, path);
    } else if (found) fs.unlinkSync(path);
  }
  for (const folder of newFolders)
    if (statsOf(folder)?.isDirectory() && !fs.readdirSync(folder).length) fs.rmdirSync(folder);
}

/** Fails at any file that is left in it. */
export function removeEmptyTree(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeEmptyTree(join(folder, entry.name));
  fs.rmdirSync(folder);
}
