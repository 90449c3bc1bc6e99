import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, fstatSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TillerError } from "../../../shared/protocol/errors";
import type { DaemonAddress } from "../../../shared/protocol/server";
import { build, privateHome } from "../../platform/installation";
import { DAMAGE_MESSAGE_START } from "../../platform/store/damage";
import { hasCode } from "../../platform/system-error";
import type { OpenClient } from "../in-process";
import { connectToSocket } from "../rpc/connect";
import { copyInstallation, newestLauncher } from "./copies";
import { ALREADY_RUNNING, daemonPaths } from "./paths";

const START_TIMEOUT_MS = 30_000;
const POLL_MS = 25;
/** An idle daemon hands over at once. A busy one is not waited for: its clients reconnect when it exits. */
const DRAIN_WAIT_MS = 1000;
const MAX_LOG_BYTES = 5 * 1024 * 1024;
/** The line with which a command reports its own failure. */
const OWN_ERROR = /^tiller: (.*)/m;

interface Spawned {
  process: ChildProcess;
  failed: boolean;
  /** The size of the log when the process started. */
  logOffset: number;
}

/** Finds the user's daemon, and starts one if there is none. An older one is asked to hand over. */
export async function ensureDaemon(variables: NodeJS.ProcessEnv): Promise<DaemonAddress> {
  const home = privateHome(variables);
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
  const output = readFileSync(log).subarray(child?.logOffset).toString().trimEnd();
  // An option such as `--require ./setup.js` belongs to one project, and stops Node in the daemon's own folder.
  if (child?.failed && variables.NODE_OPTIONS && !OWN_ERROR.test(output))
    return ensureDaemon({ ...variables, NODE_OPTIONS: undefined });
  throw startFailure(output, log, child?.process.signalCode);
}

/** `output` is what the daemon has logged since it was started. */
function startFailure(output: string, log: string, signal: string | null | undefined): TillerError {
  const [, reason] = OWN_ERROR.exec(output) ?? [];
  if (reason?.includes(DAMAGE_MESSAGE_START))
    return new TillerError("storeDamaged", reason.slice(reason.indexOf(DAMAGE_MESSAGE_START)));
  if (reason) return new TillerError("internal", reason);
  if (output.includes(ALREADY_RUNNING))
    return new TillerError(
      "internal",
      "Another daemon uses this TILLER_HOME and cannot be reached. If machines or containers share your home folder, set TILLER_HOME to a local folder on each.",
    );
  // Node's report of a crash ends with a stack and its version, which do not say what went wrong.
  const line = /^\w*Error\b.*/m.exec(output)?.[0] ?? output.split("\n").at(-1);
  const cause = signal ? `it was ended by ${signal}` : line || "it gave no reason";
  return new TillerError("internal", `The daemon did not start (${cause}). See ${log}, and try again.`);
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
  const logOffset = fstatSync(output).size;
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
  const status = { process: child, failed: false, logOffset };
  child.on("exit", (code) => {
    status.failed = code !== 0;
  });
  child.on("error", () => {
    status.failed = true;
  });
  return status;
}
