// The entry of the bundle behind `tiller`, and behind the SDK's thread. launcher.ts loads it.

import "./platform/zod-setup";
import { parentPort } from "node:worker_threads";
import { runCli } from "./doors/cli/program";
import { startServer } from "./main";

/** `onWarm` is called once the process has done real work, so that the code it compiled can be kept. */
export async function main(onWarm: () => void): Promise<void> {
  const start: typeof startServer = (options) => startServer({ ...options, onTurnEnded: onWarm });
  if (parentPort) (await import("./doors/rpc/thread")).serveThread(start, parentPort);
  else await runCli(process.argv, start);
}
