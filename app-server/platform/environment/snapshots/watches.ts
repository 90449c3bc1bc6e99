// Which folders are watched. A watch only saves time: whenever it is in doubt, the folder is walked.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";
import { serverLog } from "../../server-log";
import { folderId, stamp } from "../local-files";
import { foldersUpFrom, within } from "../paths";
import type { Look, Shadow } from "./shadow";
import { LostTrack, WatchedFolder } from "./watched-folder";

const MAX_FOLDERS = 4;
/** The user's editor and tools need the rest. */
const SHARE_OF_WATCHES = 1 / 4;
/** A write through a memory map, or through a hard link elsewhere, is not reported. */
const TRUST_MS = 5 * 60_000;

interface Watch {
  /** None for a folder that cannot be watched. */
  watched?: WatchedFolder;
  basis: string;
  expiry: NodeJS.Timeout;
}

export class Watches {
  private readonly all = new Map<string, Watch>();
  private readonly queue = new KeyedMutex();

  /** How the folder differs from the index named `indexId`, if a watch knows. Only one that `isBefore` a command starts a watch. */
  async look(shadow: Shadow, indexId: string, isBefore: boolean): Promise<Look | undefined> {
    // Elsewhere an event may arrive well after its write.
    if (process.platform !== "linux") return undefined;
    const folder = join(shadow.root, shadow.scope.inner);
    return this.queue.run(folder, async () => {
      const [known, basis] = [this.all.get(folder), await basisOf(shadow.root, folder, indexId)];
      if (known && !known.watched) return undefined;
      const isCurrent = known?.basis === basis;
      const look = isCurrent ? await known.watched?.update(shadow).catch(explain) : undefined;
      if (look) return look;
      if (isCurrent || isBefore) await this.end(folder);
      return isBefore && this.watched().length < MAX_FOLDERS ? this.start(folder, shadow, basis) : undefined;
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.all.keys()].map((folder) => this.queue.run(folder, () => this.end(folder))));
  }

  private async start(folder: string, shadow: Shadow, basis: string): Promise<Look | undefined> {
    const watched = new WatchedFolder(shadow.root, () => this.watchesLeft());
    const expiry = setTimeout(() => void this.queue.run(folder, () => this.end(folder)), TRUST_MS).unref();
    this.all.set(folder, { watched, basis, expiry });
    const look = await watched.start(shadow).catch(explain);
    if (look) return look;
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

/** All that a look rests on, and that no event within the folder tells of. */
async function basisOf(root: string, folder: string, indexId: string): Promise<string> {
  const above = foldersUpFrom(folder).filter((outer) => outer !== folder && within(root, outer) !== undefined);
  const rules = await Promise.all(above.map((outer) => stamp({ path: join(outer, ".gitignore") })));
  return JSON.stringify([indexId, root, await folderId({ path: folder }), rules]);
}

function explain(error: unknown): undefined {
  if (!(error instanceof LostTrack)) serverLog("A folder's watch has failed, so the folder is walked", error);
}
