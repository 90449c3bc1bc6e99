import { TillerError } from "../../shared/protocol/errors";
import { privateFolder, privateHome } from "../platform/installation";
import { localMachine } from "../platform/local-machine";
import { StoreUpkeep } from "../platform/store/backups";
import { storeInHome } from "../platform/store/damage";
import { openDatabase } from "../platform/store/database";
import { joinLocalHosts } from "../platform/store/hosts";
import { loadSqlite } from "../platform/store/sqlite";
import { LOCAL_TENANT, Store } from "../platform/store/store";
import type { Backend } from "./backend";
import type { ServerOptions } from "./server";

/** One person's own machine, with a store in SQLite. */
export async function localBackend(options: ServerOptions): Promise<Backend> {
  const { kind, variables, tenant = LOCAL_TENANT } = options;
  const place = options.store ?? storeInHome(privateHome(variables));
  const { settings: given, warnings } = options.settings
    ? (await import("../platform/settings/formats")).parseSettings(
        "The SDK's options",
        JSON.stringify(options.settings),
      )
    : { settings: {}, warnings: [] };
  if (warnings[0]) throw new TillerError("invalidParams", warnings[0].replace(/, line 1| \S+ is ignored\.$/g, ""));
  const openSqlite = await loadSqlite();
  const database = await openDatabase(openSqlite, place);
  const hosts = joinLocalHosts(openSqlite, place.folder, kind);
  const upkeep = new StoreUpkeep(openSqlite, place, database);
  return {
    ...localMachine({ variables, given, folder: privateFolder(place.folder), needsLoginVariables: kind === "daemon" }),
    hosts,
    upkeep,
    store: new Store(database, tenant),
    async close(afterLeaving) {
      hosts.leave();
      await afterLeaving();
      await upkeep.close();
      await database.close();
    },
  };
}
