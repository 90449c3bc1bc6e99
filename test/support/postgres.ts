// One PostgreSQL server for a run of the cluster's tests, with a database for each world.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { localPostgres, type LocalPostgres } from "../../scripts/postgres";
import type { World } from "./world";

export let postgres: LocalPostgres;
let folder = "";
let databases = 0;

export async function startPostgres() {
  this.timeout(600_000); // It may have to be installed.
  folder = mkdtempSync(join(tmpdir(), "tiller-postgres-"));
  // After a crash PostgreSQL would flush every test's database, which on a busy disk can outlast a request's wait for it.
  // The tests crash only its processes, and that loses no write.
  postgres = await localPostgres(folder, ["fsync=off"]);
  await postgres.start();
}

export async function stopPostgres() {
  await postgres.stop("crash");
  rmSync(folder, { recursive: true });
}

export const mochaHooks = { beforeAll: startPostgres, afterAll: stopPostgres };

export async function query(url: string, sql: string) {
  const client = new pg.Client({ connectionString: url, options: "-c search_path=tiller" });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

export async function addDatabase(world: World) {
  const name = `world${++databases}`;
  await query(postgres.urlOf("postgres"), `create database ${name}`);
  world.env.TILLER_DATABASE_URL = postgres.urlOf(name);
}

/** `log` has its lines as objects. */
export async function startWorker(world: World, ...args: string[]) {
  const child = world.spawn("worker", "--grace", "0", ...args);
  let text = "";
  child.stderr.on("data", (data) => (text += data));
  if (process.env.SHOW_LOGS) child.stderr.pipe(process.stderr, { end: false });
  const failed = once(child, "exit").then(() => Promise.reject(new Error(text)));
  const [line] = await Promise.race([once(child.stdout, "data"), failed]);
  const log = () => text.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
  return { child, port: JSON.parse(line).port, log };
}
