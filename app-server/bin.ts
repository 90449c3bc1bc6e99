// The entry point of the bundle that `tiller` and the SDK's thread run. launcher.ts loads it.

import "./platform/zod-setup";
import type { StartServer } from "./core/server";
import { exitAfter } from "./transports/lifetime";

/** `onWarm` is called once the process has done real work, so that the code that V8 has compiled can be cached. */
export async function main(onWarm: () => void): Promise<void> {
  const start: StartServer = async (options) =>
    (await import("./main")).startServer({ ...options, onTurnEnded: onWarm });
  const commandLine = process.argv.slice(2).join(" ");
  const port = commandLine ? null : (await import("node:worker_threads")).parentPort;
  if (port) return (await import("./transports/rpc/thread")).serveThread(start, port);
  // An editor is waiting for `tiller acp`, which has no options, so it skips loading the command-line parser.
  if (commandLine === "acp") return exitAfter(async () => (await import("./transports/acp/agent")).serveAcp(start));
  return exitAfter(async () => (await import("./transports/cli/program")).runCli(process.argv, start));
}
