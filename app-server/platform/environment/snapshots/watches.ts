// Manages the watches on snapshot folders. A watch only saves time: whenever it is in doubt, the folder is walked.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";
import { serverLog } from "../../server-log";
import { folderId, stamp } from "../local-files";
import { foldersUpFrom, within } from "../paths";
import type { IndexDiff, SnapshotGit } from "./snapshot-git";
import { WatchUnreliable, WatchedFolder } from "./watched-folder";

const MAX_FOLDERS = 4;
/** Tiller takes only this share of the system's watches, because the user's editor and tools need the rest. */
const SHARE_OF_WATCHES = 1 / 4;
/** A watch ends after this long, because a write through a memory map or a hard link elsewhere is not reported. */
const TRUST_MS = 5 * 60_000;

interface Watch {
  /** Undefined for a folder that cannot be watched. */
  watched?: WatchedFolder;
  basis: string;
  expiry: NodeJS.Timeout;
}

export class Watches {
  private readonly all = new Map<string, Watch>();
  private readonly queue = new KeyedMutex();

  /**
   * Returns how the folder differs from the index named `indexId`, or undefined if no watch knows. A watch is started
   * only by a call that comes before a command (`isBefore`).
   */
  async diff(snapshotGit: SnapshotGit, indexId: string, isBefore: boolean): Promise<IndexDiff | undefined> {
    // On other systems, an event may arrive well after its write.
    if (process.platform !== "linux") return undefined;
    const folder = join(snapshotGit.root, snapshotGit.scope.inner);
    return this.queue.run(folder, async () => {
      const known = this.all.get(folder);
      const basis = await basisOf(snapshotGit.root, folder, indexId);
      if (known && !known.watched) return undefined;
      const isCurrent = known?.basis === basis;
      const diff = isCurrent ? await known.watched?.update(snapshotGit).catch(logWatchFailure) : undefined;
      if (diff) return diff;
      if (isCurrent || isBefore) await this.end(folder);
      return isBefore && this.watched().length < MAX_FOLDERS ? this.start(folder, snapshotGit, basis) : undefined;
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.all.keys()].map((folder) => this.queue.run(folder, () => this.end(folder))));
  }

  private async start(folder: string, snapshotGit: SnapshotGit, basis: string): Promise<IndexDiff | undefined> {
    const watched = new WatchedFolder(snapshotGit.root, () => this.watchesLeft());
    const expiry = setTimeout(() => void this.queue.run(folder, () => this.end(folder)), TRUST_MS).unref();
    this.all.set(folder, { watched, basis, expiry });
    const diff = await watched.start(snapshotGit).catch(logWatchFailure);
    if (diff) return diff;
    this.all.set(folder, { basis, expiry });
    await watched.close();
    return undefined;
  }

  private async end(folder: string): Promise<void> {
    const watch = this.all.get(folder);
    this.all.delete(folder);
    clearTimeout(watch?.expiry);
    await watch?.watched?.close();
  }

  private watched(): WatchedFolder[] {
    return [...this.all.values()].flatMap(({ watched }) => watched ?? []);
  }

  private watchesLeft(): number {
    const allowed = Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) * SHARE_OF_WATCHES;
    return this.watched().reduce((left, { watches }) => left - watches, allowed);
  }
}

/**
 * Identifies everything that a diff depends on and that no event within the folder reports. If it changes, the watch is
 * stale.
 */
async function basisOf(root: string, folder: string, indexId: string): Promise<string> {
  const above = foldersUpFrom(folder).filter((outer) => outer !== folder && within(root, outer) !== undefined);
  const rules = await Promise.all(above.map((outer) => stamp({ path: join(outer, ".gitignore") })));
  return JSON.stringify([indexId, root, await folderId({ path: folder }), rules]);
}

function logWatchFailure(error: unknown): undefined {
  if (!(error instanceof WatchUnreliable)) serverLog("A folder's watch has failed, so the folder is walked", error);
}
