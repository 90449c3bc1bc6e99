// Finds, weighs and ends the processes of a peer, through /proc.

import { readdirSync, readFileSync } from "node:fs";
import { isIsolated } from "./isolation.mjs";

/** Empty once the process is gone. @param {number} pid @param {string} file */
function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Nothing for a process that has ended, reaped or not. @param {number} pid @returns {number | undefined} */
function parentOf(pid) {
  const stat = read(pid, "stat");
  const [state, parent] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return stat && state !== "Z" ? Number(parent) : undefined;
}

/** @param {number} pid */
export const isAlive = (pid) => parentOf(pid) !== undefined;

/** @param {number} pid */
export const commandOf = (pid) => read(pid, "cmdline").replaceAll("\0", " ").trim();

/**
 * The living among `roots`, and their descendants. One peer runs at a time, so in the rig's own
 * namespace every orphan is that peer's too: a daemon cannot hide from the count.
 * @param {number[]} roots
 * @returns {number[]}
 */
export function treeOf(roots) {
  const pids = readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid && pid !== process.pid);
  const parents = pids.map((pid) => ({ pid, parent: parentOf(pid) }));
  const childrenOf = (/** @type {number} */ of) => parents.filter(({ parent }) => parent === of).map(({ pid }) => pid);
  const tree = new Set([...roots.filter(isAlive), ...(isIsolated() ? childrenOf(1) : [])]);
  for (const pid of tree) for (const child of childrenOf(pid)) tree.add(child);
  return [...tree];
}

/** PSS, which counts a shared page once across the tree; RSS where PSS is unreadable. @param {number[]} pids */
export function weigh(pids) {
  const sizes = pids.map((pid) => ({
    pss: /^Pss:\s+(\d+)/m.exec(read(pid, "smaps_rollup"))?.[1],
    rss: /^VmRSS:\s+(\d+)/m.exec(read(pid, "status"))?.[1],
  }));
  return {
    mebibytes: sizes.reduce((sum, { pss, rss }) => sum + Number(pss ?? rss ?? 0), 0) / 1024,
    isPss: sizes.every(({ pss, rss }) => pss || !rss),
  };
}

/** @param {number} pid */
export function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}
