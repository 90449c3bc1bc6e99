import { isKind } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { connectInProcess, type OpenClient } from "../in-process";

/** Runs `work` against the daemon, or against a server in this process that ends with it. */
export async function withClient<T>(
  startServer: StartServer,
  { attach }: { attach?: boolean },
  work: (open: OpenClient) => Promise<T>,
): Promise<T> {
  const connect = async (): Promise<OpenClient> =>
    attach ? attachToDaemon() : connectInProcess(await startServer({ kind: "oneShot", variables: process.env }));
  const open = await connect().catch(async (error: unknown) => {
    const canAsk = isKind(error, "storeDamaged") && process.stdin.isTTY && process.stderr.isTTY;
    if (canAsk && (await (await import("./store")).offerRecovery(error))) return connect();
    throw error;
  });
  try {
    return await Promise.race([work(open), open.lost]);
  } finally {
    await open.close();
  }
}

async function attachToDaemon(): Promise<OpenClient> {
  const [{ ensureDaemon }, { connectToSocket }] = await Promise.all([
    import("../daemon/start"),
    import("../rpc/connect"),
  ]);
  return connectToSocket((await ensureDaemon(process.env)).socket);
}
