// A PostgreSQL server in a folder of its own, for `npm run cluster` and the tests.

import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { programAt } from "./programs";

const DEBIAN = "/usr/lib/postgresql";
/** PostgreSQL refuses to run as root, so root runs it as the user `nobody`. */
const NOBODY = 65534;

export interface LocalPostgres {
  urlOf(database: string): string;
  start(): Promise<void>;
  /** `crash` skips the last checkpoint, as a power cut would. */
  stop(how?: "crash"): Promise<void>;
}

export function postgresPrograms(): string {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
  const present = debian.findLast((folder) => existsSync(join(folder, "initdb")));
  return present ?? dirname(programAt("initdb", "postgresql=17", "INITDB"));
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Sets up a server in `folder`. Data from an earlier run is kept. */
export async function localPostgres(folder: string, settings: string[] = []): Promise<LocalPostgres> {
  const programs = postgresPrograms();
  const port = await freePort();
  const data = join(folder, "data");
  const secret = join(folder, "password");
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const options = { ...user, cwd: folder };
  if (!existsSync(data)) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(secret, randomBytes(18).toString("hex"), { mode: 0o600 });
    if (user) for (const path of [folder, secret]) chownSync(path, user.uid, user.gid);
    const flags = [
      "--username=tiller",
      `--pwfile=${secret}`,
      "--auth=scram-sha-256",
      "--encoding=UTF8",
      "--no-locale",
      "--no-sync",
    ];
    execFileSync(join(programs, "initdb"), [data, ...flags], options);
  }
  let child: ChildProcess | undefined;
  return {
    urlOf: (database) => `postgres://tiller:${readFileSync(secret, "utf8")}@127.0.0.1:${port}/${database}`,
    start: () =>
      new Promise((resolve, reject) => {
        const flags = ["-D", data, "-h", "127.0.0.1", "-p", String(port), "-k", "", "-N", "200"];
        let log = "";
        // The process is detached so that Ctrl-C does not stop it before its clients have drained.
        child = spawn(join(programs, "postgres"), [...flags, ...settings.flatMap((one) => ["-c", one])], {
          ...options,
          detached: true,
          stdio: ["ignore", "ignore", "pipe"],
        });
        child.once("exit", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
        child.stderr?.on("data", (text: Buffer) => {
          log = (log + text.toString()).slice(-4000);
          if (log.includes("ready to accept connections")) resolve();
        });
      }),
    async stop(how) {
      if (child?.exitCode !== null) return;
      child.kill(how === "crash" ? "SIGQUIT" : "SIGINT");
      await once(child, "exit");
    },
  };
}
