// Copies a laptop's store into a space. It only adds rows, one session at a time, so it can be run again after an
// interruption.

import { sql, type Kysely } from "kysely";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import { SessionLog } from "../../core/sessions/log";
import { openDatabase } from "../../platform/store/database";
import { joinLocalHosts } from "../../platform/store/hosts";
import type { Tables } from "../../platform/store/migrations";
import { loadSqlite } from "../../platform/store/sqlite";
import { LOCAL_TENANT, payerOf, Store } from "../../platform/store/store";
import { hostsOf } from "../server/backends";
import { joinCluster } from "./cluster";

const EVENTS_AT_ONCE = 500;
/** The tables to copy besides the logs, each with the number of rows to read at once. */
const SIDE_TABLES = { blobs: 1, file_images: 1, spend: 500, trust: 500, projects: 500, triggers: 500, documents: 50 };

export interface CopyResult {
  copied: number;
  alreadyThere: number;
  /** The sessions for which the target already has a different history. The target's history is kept. */
  different: string[];
}

export async function copyStore(file: string, url: string | undefined, space = LOCAL_TENANT): Promise<CopyResult> {
  if (!existsSync(file)) throw new TillerError("notFound", `There is no store at ${file}.`);
  const cluster = await joinCluster(url, "server");
  const sqlite = await loadSqlite();
  const database = await openDatabase(sqlite, { file, folder: dirname(file) });
  const localHosts = joinLocalHosts(sqlite, dirname(file), "oneShot");
  try {
    const [tenant = "", machine] = space.split("/");
    if (space !== LOCAL_TENANT && !(machine && (await cluster.machinesOf(tenant).get(machine))))
      throw new TillerError("notFound", `"${space}" is not a paired machine. Write TENANT/MACHINE.`);
    const from = new Store(database, LOCAL_TENANT);
    const to = new Store(cluster.postgres, space);
    if ((await from.sessions({ leased: true })).some(({ lease }) => localHosts.isAlive(lease.holder ?? "")))
      throw new TillerError("turnRunning", "A turn is running in that store. Let it end, or run tiller daemon stop.");

    for (const table of Object.keys(SIDE_TABLES) as (keyof typeof SIDE_TABLES)[])
      await copyTable(from.db, to.db, table, table === "spend" ? payerOf(space) : space);
    const outcome: CopyResult = { copied: 0, alreadyThere: 0, different: [] };
    const logs = from.db.selectFrom("events").select("session_id").where("tenant", "=", LOCAL_TENANT);
    for (const { session_id } of await logs.where(sql<boolean>`seq = 1`).execute()) {
      const result = await copyLog(from, to, session_id);
      if (result === "different") outcome.different.push(session_id);
      else outcome[result]++;
    }
    await new SessionLog(to, hostsOf(cluster)).repairIndex();
    return outcome;
  } finally {
    localHosts.leave();
    await Promise.all([database.close(), cluster.leave()]);
  }
}

async function copyTable(
  from: Kysely<Tables>,
  to: Kysely<Tables>,
  table: keyof typeof SIDE_TABLES,
  tenant: string,
): Promise<void> {
  for (let after = 0; ;) {
    // The plus before `tenant` keeps SQLite from using that column's index, so it reads in rowid order.
    const { rows } = await sql<{ at: number; position?: number }>`select rowid as at, * from ${sql.table(table)}
      where +tenant = ${LOCAL_TENANT} and rowid > ${after} order by rowid limit ${SIDE_TABLES[table]}`.execute(from);
    if (!rows.length) return;
    const values = rows.map(({ at: _at, position: _position, ...row }) => ({ ...row, tenant }));
    await to
      .insertInto(table)
      .values(values)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    after = rows.at(-1)?.at ?? after;
  }
}

async function copyLog(from: Store, to: Store, session_id: string): Promise<keyof CopyResult> {
  const events = await from.eventsAfter(session_id, 0);
  const rows = events.map((event) => ({ tenant: to.tenant, session_id, seq: event.seq, body: JSON.stringify(event) }));
  return to.write(async (locked) => {
    const [first] = await locked.eventsAfter(session_id, 0, 1);
    const [last] = await locked.eventsAfter(session_id, events.length - 1, 1);
    if (first) return last?.id === events.at(-1)?.id ? "alreadyThere" : "different";
    for (let at = 0; at < rows.length; at += EVENTS_AT_ONCE)
      await locked.db
        .insertInto("events")
        .values(rows.slice(at, at + EVENTS_AT_ONCE))
        .execute();
    return "copied";
  });
}
