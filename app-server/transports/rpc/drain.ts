import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../../core/server";
import { serverLog } from "../../platform/server-log";

/** This is less than the 30 seconds that Kubernetes allows before it kills a process. */
export const GRACE_SECONDS = 25;

export async function drainWithin({ cluster }: Server, seconds = GRACE_SECONDS): Promise<void> {
  if (!cluster) return;
  serverLog("Draining.");
  await Promise.race([cluster.drain(), sleep(1000 * seconds, undefined, { ref: false })]);
}
