import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import type { StartServer } from "../../core/server";
import { build, homeOf } from "../../platform/installation";
import { removeFile } from "../../platform/remove";
import { serverLog } from "../../platform/server-log";
import { tryLock } from "../../platform/store/file-lock";
import { loadSqlite } from "../../platform/store/sqlite";
import { terminationRequested } from "../lifetime";
import { serveStreams } from "../rpc/serve";
import { ALREADY_RUNNING, daemonPaths } from "./paths";

/** The daemon exits after this long with nothing to do. That is long enough for a window to reload. */
const IDLE_SECONDS = 60;
/** A daemon that is exiting closes its socket a moment before it releases the lock. */
const HANDOVER_WAIT_MS = 3000;

/** Serves every client of this user until it has had none, and no work, for a while. */
export async function runDaemon(startServer: StartServer, variables: NodeJS.ProcessEnv): Promise<void> {
  // The log is on the same disk as the store, and a full disk must be reported instead of crashing the process.
  process.stderr.on("error", () => undefined);
  const paths = daemonPaths(homeOf(variables));
  const release = tryLock(await loadSqlite(), paths.lock, HANDOVER_WAIT_MS);
  if (!release) return serverLog(ALREADY_RUNNING);

  const server = await startServer({ kind: "daemon", role: "daemon", variables });
  const sockets = new Set<Socket>();
  const listener = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket);
    void serveStreams(server, socket, socket).finally(() => {
      sockets.delete(socket);
      socket.destroySoon();
    });
  });
  // We hold the lock, so a socket that is there belongs to a daemon that died.
  if (process.platform !== "win32") removeFile(paths.socket);
  await once(listener.listen(paths.socket), "listening");
  serverLog(`Tiller ${build.version} is listening, as process ${process.pid}.`);

  const reason = await Promise.race([
    terminationRequested().then(() => "it received a signal to stop"),
    server.drained.then(() => "it has drained"),
    idleFor(IDLE_SECONDS, () => !sockets.size && !server.isBusy()).then(() => "it has no client and no work"),
  ]);
  serverLog(`Exiting, because ${reason}.`);
  listener.close();
  await server.close();
  release();
  for (const socket of sockets) socket.destroySoon();
}

function idleFor(seconds: number, isIdle: () => boolean): Promise<void> {
  let idleSeconds = 0;
  return new Promise((resolve) => {
    setInterval(() => {
      idleSeconds = isIdle() ? idleSeconds + 1 : 0;
      if (idleSeconds >= seconds) resolve();
    }, 1000).unref();
  });
}
