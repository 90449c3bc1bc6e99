import type { SessionAgent } from "../../../../shared/protocol/agent";
import type { Services } from "../../../core/services";
import { loadSqlite } from "../../../platform/store/sqlite";
import type { MemoryLibrary } from "./library";
import { memoryFoldersOf, type MemoryFolder } from "./folders";

const MAX_OPEN = 16;

/**
 * A cache with one library for each set of folders, since a word's weight in a search depends on all the texts in the
 * index.
 */
export class MemoryLibraries {
  private readonly open = new Map<string, Promise<MemoryLibrary>>();

  constructor(private readonly services: Services) {}

  /** Returns an up-to-date library. If there are no memory folders it returns undefined, at almost no cost. */
  async of(roots: string[], agent?: SessionAgent | null): Promise<MemoryLibrary | undefined> {
    return this.ofFolders(await memoryFoldersOf(this.services, roots, agent));
  }

  async ofFolders(all: MemoryFolder[]): Promise<MemoryLibrary | undefined> {
    const { environment } = this.services;
    const exists = await Promise.all(
      all.map(
        async ({ path }) => (await environment.folderId({ path })) ?? (await environment.listFolder({ path })).length,
      ),
    );
    const places = all.filter((_, index) => exists[index]);
    if (!places.length) return undefined;

    const key = JSON.stringify(places);
    const library =
      this.open.get(key) ??
      Promise.all([import("./library"), import("../../../platform/store/text-index"), loadSqlite()]).then(
        ([{ MemoryLibrary }, { TextIndex }, open]) => new MemoryLibrary(environment, places, new TextIndex(open)),
      );
    // The most recently used library goes last. An evicted one closes once nothing refers to it.
    this.open.delete(key);
    this.open.set(key, library);
    for (const oldest of [...this.open.keys()].slice(0, -MAX_OPEN)) this.open.delete(oldest);
    return (await library).refresh();
  }
}
