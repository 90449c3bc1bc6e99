import { DatabaseSync } from "@photostructure/sqlite";
import { join } from "node:path";
import { query } from "./postgres";

const open = (home: string) => new DatabaseSync(join(home, "tiller.db"), { timeout: 5000 });

/** Runs SQL on a world's store, behind the server's back. */
export async function execute({ home, env }, sql) {
  if (env.TILLER_DATABASE_URL) return void (await query(env.TILLER_DATABASE_URL, sql));
  const database = open(home);
  database.exec(sql);
  database.close();
}

export function rowsOf({ home }, sql) {
  const database = open(home);
  const rows = database.prepare(sql).all();
  database.close();
  return rows.map((row) => ({ ...row }));
}
