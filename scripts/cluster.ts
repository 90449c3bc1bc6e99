// `npm run cluster [FOLDER]` runs PostgreSQL, a server and two worker nodes on this machine, with a tenant named "team".

import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { localPostgres } from "./postgres";

const WORKERS = 2;
const TILLER = join(import.meta.dirname, "../dist/server/tiller.cjs");
const port = process.env.PORT ?? "7420";
// If root runs this script, PostgreSQL runs as another user, who cannot enter root's home folder.
const defaultFolder = process.getuid?.() === 0 ? "/var/lib/tiller-cluster" : join(homedir(), ".tiller-cluster");
const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? defaultFolder);

const postgres = await localPostgres(join(folder, "postgres"));
await postgres.start();
const env = { ...process.env, TILLER_DATABASE_URL: postgres.urlOf("postgres"), TILLER_HOME: join(folder, "tiller") };
const tiller = (...args: string[]): string =>
  execFileSync(process.execPath, [TILLER, ...args], { env, encoding: "utf8" });
const children: ChildProcess[] = [];

/** Starts `tiller` with these arguments, and resolves with the line that it prints when it is ready. */
function start(...args: string[]): Promise<unknown> {
  const child = spawn(process.execPath, [TILLER, ...args], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  children.push(child);
  return new Promise((resolve, reject) => {
    child.stdout.once("data", resolve);
    child.once("exit", () => reject(new Error(`tiller ${args.join(" ")} has ended.`)));
  });
}

const terminated = new Promise((resolve) =>
  ["SIGINT", "SIGTERM", "SIGHUP"].forEach((signal) => process.on(signal, resolve)),
);
try {
  tiller("tenant", "add", "team");
  const { token } = JSON.parse(tiller("tenant", "token", "team", "npm run cluster")) as { token: string };
  await Promise.all([
    start("serve", "--ws", "--port", port),
    ...Array.from({ length: WORKERS }, () => start("worker")),
  ]);
  console.log(`
The cluster is running, with its data in ${folder}. Ctrl-C stops it.
In the editor, run "Tiller: Connect to Server" with:
  Address  ws://127.0.0.1:${port}
  Token    ${token}
For tiller tenant and more worker nodes:
  TILLER_DATABASE_URL=${env.TILLER_DATABASE_URL}`);
  await terminated;
} finally {
  const running = children.filter((child) => child.exitCode === null && child.kill());
  await Promise.all(running.map((child) => once(child, "exit")));
  await postgres.stop();
}
