import type { StartServer } from "../../core/server";
import { terminationRequested } from "../lifetime";
import { serveStreams } from "../rpc/serve";

export async function serveStdio(startServer: StartServer): Promise<void> {
  const server = await startServer({ kind: "oneShot", role: "serve", variables: process.env });
  await Promise.race([serveStreams(server, process.stdin, process.stdout), terminationRequested(), server.drained]);
  await server.close();
}
