// The entry of the bundle behind `tiller`, and behind the SDK's thread. launcher.ts loads it.

import "./platform/zod-setup";
import type { StartServer } from "./core/server";
import { exitAfter } from "./transports/lifetime";

/** `onWarm` is called once the process has done real work, so that the code it compiled can be kept. */
export async function main(onWarm: () => void): Promise<void> {
  const start: StartServer = async (options) =>
    (await import("./main")).startServer({ ...options, onTurnEnded: onWarm });
  const words = process.argv.slice(2).join(" ");
  const port = words ? null : (await import("node:worker_threads")).parentPort;
  if (port) return (await import("./transports/rpc/thread")).serveThread(start, port);
  // An editor waits for this one, which has no options to parse.
  if (words === "acp") return exitAfter(async () => (await import("./transports/acp/agent")).serveAcp(start));
  return exitAfter(async () => (await import("./transports/cli/program")).runCli(process.argv, start));
}
