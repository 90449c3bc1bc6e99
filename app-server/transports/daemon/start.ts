import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TillerError } from "../../../shared/protocol/errors";
import type { DaemonAddress } from "../../../shared/protocol/server";
import { build, homeOf } from "../../platform/installation";
import { DAMAGE_MESSAGE_START } from "../../platform/store/damage";
import { hasCode } from "../../platform/system-error";
import type { OpenClient } from "../in-process";
import { connectToSocket } from "../rpc/connect";
import { copyInstallation, newestLauncher } from "./copies";
import { daemonPaths } from "./paths";

const START_TIMEOUT_MS = 30_000;
const POLL_MS = 25;
/** An idle daemon hands over at once. A busy one is not waited for: its clients reconnect when it exits. */
const DRAIN_WAIT_MS = 1000;
const MAX_LOG_BYTES = 5 * 1024 * 1024;

interface Spawned {
  process: ChildProcess;
  failed: boolean;
}

/** Finds the user's daemon, and starts one if there is none. An older one is asked to hand over. */
export async function ensureDaemon(variables: NodeJS.ProcessEnv): Promise<DaemonAddress> {
  const home = homeOf(variables);
  const { socket, log } = daemonPaths(home);
  let child: Spawned | undefined;

  for (const deadline = Date.now() + START_TIMEOUT_MS; Date.now() < deadline && !child?.failed; await sleep(POLL_MS)) {
    const daemon = await connectIfRunning(socket);
    if (!daemon) {
      child ??= spawnDaemon(home, log, variables);
      continue;
    }
    try {
      const { builtAt, pid, version } = (await daemon.client.request("initialize", {})).serverInfo;
      if (builtAt < build.builtAt) {
        copyInstallation(home); // Then any window that starts the next daemon starts this build.
        await daemon.client.request("server/drain", {});
        await Promise.race([daemon.lost, sleep(DRAIN_WAIT_MS)]);
      } else if (child && child.process.pid !== pid) {
        // Our child lost the race. If it kept waiting for the lock, it would take over when the winner is stopped.
        child.process.kill();
      }
      return { socket, log, pid, version };
    } catch {
      // The daemon exited during the request. The next iteration starts a new one.
    } finally {
      await daemon.close();
    }
  }
  const lastLine = readFileSync(log, "utf8").trimEnd().split("\n").at(-1) ?? "";
  if (lastLine.includes(DAMAGE_MESSAGE_START))
    throw new TillerError("storeDamaged", lastLine.slice(lastLine.indexOf(DAMAGE_MESSAGE_START)));
  throw new TillerError("internal", `The daemon did not start. Its log, ${log}, ends: ${lastLine}`);
}

export function connectIfRunning(socket: string): Promise<OpenClient | undefined> {
  return connectToSocket(socket).catch((error: unknown) => {
    if (hasCode(error, "ENOENT", "ECONNREFUSED", "ECONNRESET")) return undefined;
    throw error;
  });
}

function spawnDaemon(home: string, log: string, variables: NodeJS.ProcessEnv): Spawned {
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(log, `${log}.old`);
  const output = openSync(log, "a", 0o600);
  const child = spawn(process.execPath, [newestLauncher(home), "serve", "--daemon"], {
    cwd: home,
    detached: true,
    windowsHide: true,
    stdio: ["ignore", output, output],
    env: { ...variables, TILLER_HOME: home, ELECTRON_RUN_AS_NODE: "1" },
  });
  closeSync(output);
  child.unref();
  // A daemon that lost the race to another window's daemon exits with 0, which is not a failure.
  const status = { process: child, failed: false };
  child.on("exit", (code) => {
    status.failed = code !== 0;
  });
  child.on("error", () => {
    status.failed = true;
  });
  return status;
}
