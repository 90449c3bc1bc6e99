// The SDK's servers run in a thread of the caller's process, so that their timers and sockets keep no finished script alive.

import type { MessagePort } from "node:worker_threads";
import type { Handshake, ThreadOptions } from "../../../shared/client/thread";
import { problemOf } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { serverLog } from "../../platform/server-log";
import { serveMessages } from "./serve";

export function serveThread(startServer: StartServer, parent: MessagePort): void {
  parent.on("message", ({ port, options }: { port: MessagePort; options: ThreadOptions }) => {
    serve(startServer, port, options)
      .catch((error: unknown) => serverLog("The SDK's server did not shut down cleanly", error))
      .finally(() => port.close());
  });
}

async function serve(startServer: StartServer, port: MessagePort, options: ThreadOptions): Promise<void> {
  const sendHandshake = (handshake: Handshake): void => port.postMessage(handshake);
  const server = await startServer({ kind: "oneShot", ...options }).catch((error: unknown) =>
    sendHandshake({ isReady: false, ...problemOf(error) }),
  );
  if (!server) return;
  const connection = serveMessages(server, async (json) => port.postMessage(JSON.parse(json)));
  await new Promise<void>((resolve) => {
    port
      .on("message", (message) => (message ? connection.receive(JSON.stringify(message)) : resolve()))
      .on("close", resolve);
    sendHandshake({ isReady: true });
  });
  await server.close();
  connection.end();
}
