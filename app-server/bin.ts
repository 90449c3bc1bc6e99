// The entry of the bundle behind `tiller`. launcher.ts loads it.

import "./platform/zod-setup";
import { runCli } from "./doors/cli/program";
import { startServer } from "./main";

/** `onWarm` is called once the process has done real work, so that the code it compiled can be kept. */
export function main(onWarm: () => void): Promise<void> {
  return runCli(process.argv, (options) => startServer({ ...options, onTurnEnded: onWarm }));
}
