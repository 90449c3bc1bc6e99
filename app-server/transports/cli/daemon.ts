import { problemOf } from "../../../shared/protocol/errors";
import { homeOf } from "../../platform/installation";
import { daemonPaths } from "../daemon/paths";
import { connectIfRunning, ensureDaemon } from "../daemon/start";

export async function start(): Promise<void> {
  try {
    console.log(JSON.stringify(await ensureDaemon(process.env)));
  } catch (error) {
    // An editor reads the error's kind to decide which actions to offer.
    console.log(JSON.stringify({ error: problemOf(error) }));
    throw error;
  }
}

export async function stop(): Promise<void> {
  const daemon = await connectIfRunning(daemonPaths(homeOf(process.env)).socket);
  if (!daemon) return console.log("No daemon is running.");
  await Promise.allSettled([daemon.client.request("server/drain", {}), daemon.lost]);
  console.log("The daemon has stopped.");
}
