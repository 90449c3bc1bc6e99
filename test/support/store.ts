import { createRequire } from "node:module";
import { join } from "node:path";
import { query } from "./postgres";

const Database = createRequire(import.meta.url)(
  Number(process.versions.napi) >= 10 ? "better-sqlite3" : "better-sqlite3-node20",
);

/** Runs SQL on a world's store, behind the server's back. */
export async function execute({ home, env }, sql) {
  if (env.TILLER_DATABASE_URL) return void (await query(env.TILLER_DATABASE_URL, sql));
  const database = new Database(join(home, "tiller.db"));
  database.exec(sql);
  database.close();
}

export function rowsOf({ home }, sql) {
  const database = new Database(join(home, "tiller.db"));
  const rows = database.prepare(sql).all();
  database.close();
  return rows;
}
