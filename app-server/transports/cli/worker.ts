import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { StartServer } from "../../core/server";
import { serverLog } from "../../platform/server-log";
import { terminationRequested } from "../lifetime";
import { drainWithin } from "../rpc/drain";
import { answerHealth } from "../rpc/health";

export interface WorkerOptions {
  jobs?: number;
  grace?: number;
  port?: number;
  host: string;
}

export async function runWorker(startServer: StartServer, { jobs, grace, port, host }: WorkerOptions): Promise<void> {
  const ending = terminationRequested();
  const server = await startServer({ kind: "daemon", role: "worker", variables: process.env, jobs });
  const listener = createServer((request, response) => {
    if (!answerHealth(server, request, response)) response.writeHead(404).end();
  });
  try {
    if (port !== undefined) await once(listener.listen(port, host), "listening");
    serverLog("The worker node is ready.");
    console.log(JSON.stringify({ pid: process.pid, port: (listener.address() as AddressInfo | null)?.port }));
    await ending;
    await drainWithin(server, grace);
  } finally {
    listener.close();
    await server.close();
  }
}
