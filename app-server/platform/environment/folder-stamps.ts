import { randomUUID } from "node:crypto";
import { readdirSync, statSync, watch, type FSWatcher } from "node:fs";
import { join } from "node:path";
import { setImmediate as letEventsArrive } from "node:timers/promises";
import type { FolderStamps } from "./environment";
import { folderId, stamp } from "./local-files";

/**
 * Stamping fewer files than this takes under a millisecond and cannot miss a change, so such a folder is not watched.
 */
const WATCH_FROM_FILES = 200;
/** A watch is trusted only this long. Some file systems report no changes, and none reports a change behind a link. */
const TRUST_MS = 60_000;

/** Stamps a folder's files. A large folder is watched, and is not stamped again until the system reports a change. */
export class FolderStamper {
  private readonly watched = new Map<
    string,
    { token: string; id: string | null; at: number; folders: string[]; watcher: FSWatcher }
  >();

  async stamp({ path, token }: { path: string; token?: string }): Promise<FolderStamps> {
    if (token) await letEventsArrive();
    const known = this.watched.get(path);
    const id = await folderId({ path });
    if (token && known?.token === token && known.id === id && Date.now() - known.at < TRUST_MS)
      return { token, folders: known.folders };
    this.forget(path);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return { files: {}, folders: [] };

    const entries = readdirSync(path, { withFileTypes: true });
    const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    const fresh = entries.length < WATCH_FROM_FILES ? undefined : this.watch(path, id, folders);
    const files = new Map<string, string>();
    for (const { name } of entries) {
      const found = await stamp({ path: join(path, name) }).catch(() => null);
      if (found) files.set(name, found);
    }
    return { token: fresh, files: Object.fromEntries(files), folders };
  }

  close(): void {
    for (const path of this.watched.keys()) this.forget(path);
  }

  /** Returns the new watch's token. Undefined if the system has no watches left. */
  private watch(path: string, id: string | null, folders: string[]): string | undefined {
    try {
      const forget = (): void => this.forget(path);
      const token = randomUUID();
      const watcher = watch(path, { persistent: false }, forget).on("error", forget);
      this.watched.set(path, { token, id, at: Date.now(), folders, watcher });
      return token;
    } catch {
      return undefined;
    }
  }

  private forget(path: string): void {
    this.watched.get(path)?.watcher.close();
    this.watched.delete(path);
  }
}
