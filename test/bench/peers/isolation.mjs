// Runs the rig again inside Linux namespaces: a network with only loopback, and a process table of its own.

import { spawnSync } from "node:child_process";
import { readlinkSync } from "node:fs";

const OUTER = "TILLER_BENCH_OUTER_NAMESPACE";
const namespace = () => readlinkSync("/proc/self/ns/pid");

/** Whether this process is the one `rerunIsolated` started. */
export const isIsolated = () => process.env[OUTER] !== undefined && process.env[OUTER] !== namespace();

/** @returns {number} The exit status of the inner run. */
export function rerunIsolated() {
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  // The shell stays on as process 1, so that it adopts and reaps orphans. They all end with it.
  const init = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?', "sh"];
  const flags = [...asRoot, "--net", "--pid", "--mount-proc", "--kill-child", ...init];

  const probe = spawnSync("unshare", [...flags, "true"], { encoding: "utf8" });
  if (probe.status !== 0) {
    const reason = probe.error?.message ?? probe.stderr.trim();
    throw new Error(`Cannot cut the peers off from the network (${reason}). Pass --no-isolation to run them anyway.`);
  }
  const env = { ...process.env, [OUTER]: namespace() };
  return (
    spawnSync("unshare", [...flags, process.execPath, ...process.argv.slice(1)], { stdio: "inherit", env }).status ?? 1
  );
}
