import type { SessionAgent } from "../../../../shared/protocol/agent";
import type { Services } from "../../../core/services";
import { loadSqlite } from "../../../platform/store/sqlite";
import type { Library } from "./library";
import { placesOf } from "./places";

const MAX_OPEN = 16;

/** One for each set of folders, since a word's weight depends on the texts beside it. */
export class Libraries {
  private readonly open = new Map<string, Promise<Library>>();

  constructor(private readonly services: Services) {}

  /** Up to date. Nothing, at next to no cost, where there are no memories. */
  async of(roots: string[], agent?: SessionAgent | null): Promise<Library | undefined> {
    const { environment } = this.services;
    const all = await placesOf(this.services, roots, agent);
    const kinds = await Promise.all(
      all.map(
        async ({ path }) => (await environment.folderId({ path })) ?? (await environment.listFolder({ path })).length,
      ),
    );
    const places = all.filter((_, index) => kinds[index]);
    if (!places.length) return undefined;

    const key = JSON.stringify(places);
    const library =
      this.open.get(key) ??
      Promise.all([import("./library"), import("../../../platform/store/text-index"), loadSqlite()]).then(
        ([{ Library }, { TextIndex }, open]) => new Library(environment, places, new TextIndex(open)),
      );
    // The latest used goes last. One that is dropped closes when nothing holds it any more.
    this.open.delete(key);
    this.open.set(key, library);
    for (const oldest of [...this.open.keys()].slice(0, -MAX_OPEN)) this.open.delete(oldest);
    return (await library).refresh();
  }
}
