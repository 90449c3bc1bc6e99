// What a server's process uses, as Linux tells it.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const MIB = 1024 * 1024;
const MS_A_TICK = 10;

/** The variables of a server that `liveMib` can ask. */
export const PROBED = { NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "probe.cjs"))}` };

const proc = (pid: number, name: string) => readFileSync(`/proc/${pid}/${name}`, "utf8");

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const handlesOf = (pid: number) => readdirSync(`/proc/${pid}/fd`).length;
export const residentMib = (pid: number) => Number(/VmRSS:\s*(\d+)/.exec(proc(pid, "status"))[1]) / 1024;

/** Of all its threads, and of the programs that it has waited for, such as git and ripgrep. */
export function cpuMs(pid: number) {
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => parseInt(proc(pid, `task/${id}/schedstat`)) / 1e6);
  const [user, system] = proc(pid, "stat").split(") ")[1].split(" ").slice(13).map(Number);
  return threads.reduce((sum, ms) => sum + ms, MS_A_TICK * (user + system));
}

/** The heap and the buffers that survive a full collection. */
export async function liveMib(pid: number, home: string) {
  const file = join(home, "probe");
  rmSync(file, { force: true });
  process.kill(pid, "SIGUSR2");
  while (!existsSync(file)) await sleep(20);
  return Number(readFileSync(file, "utf8")) / MIB;
}

/** An `id` has the start time too, since a pid is used again. */
export function runningProcesses() {
  const lines = execFileSync("ps", ["-eo", "pid=,ppid=,stat=,lstart=,comm="], { encoding: "utf8" }).trim().split("\n");
  return lines.flatMap((line) => {
    const [pid, parent, state, ...rest] = line.trim().split(/\s+/);
    const id = [pid, ...rest.slice(0, 5)].join(" ");
    return state.startsWith("Z") ? [] : { pid: Number(pid), parent: Number(parent), id, name: rest.slice(5).join(" ") };
  });
}

export function descendantsOf(pid: number, all = runningProcesses()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}
