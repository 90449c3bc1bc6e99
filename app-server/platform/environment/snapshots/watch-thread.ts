// A thread that records which paths of one folder are touched. Linux drops events when its inotify queue is full, and
// Node does not report that. A thread has a queue of its own, so it can detect an overflow by counting events.

import { readdirSync, readFileSync, statfsSync, watch, type FSWatcher } from "node:fs";
import { join } from "node:path";
import { setImmediate as letEventsArrive } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { hasCode } from "../../system-error";

/**
 * `enter` watches folders and lists them, and "touched" takes the paths touched so far. Paths are relative to the root,
 * and a folder's ends with a slash. Each answer is a list of paths, or null once a change may have been missed.
 */
export type WatchRequest = { enter: string[]; withFiles: boolean } | "touched";

/** ext4, XFS, Btrfs, tmpfs, F2FS, ZFS and overlayfs. On a shared file system, others' changes are not reported. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0xf2f52010, 0x2fc12fc1, 0x794c7630];
const MAX_AT_ONCE = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8")) / 4;

const { root, maxTouched } = workerData as { root: string; maxTouched: number };
const watchers = new Map<string, FSWatcher>();
const touched = new Set<string>();
let isLost = false;
let atOnce = 0;

function count(): void {
  if (!atOnce) setImmediate(() => (atOnce = 0));
  atOnce++;
  isLost ||= atOnce > MAX_AT_ONCE || touched.size > maxTouched;
}

function note(folder: string, name: string | null): void {
  count();
  isLost ||= name === null || name.includes("\uFFFD");
  if (!isLost && name !== ".git") touched.add(folder + name);
}

/** Watches a folder and then lists it. That order lets no change fall between the two. */
function enter(folder: string, withFiles: boolean): string[] {
  const path = join(root, folder);
  try {
    isLost ||= !LOCAL_FILE_SYSTEMS.includes(statfsSync(path).type);
    const watcher = watch(path, (_, name) => note(folder, name)).on("error", () => (isLost = true));
    watchers.set(folder, watcher);
    const entries = readdirSync(path, { withFileTypes: true }).filter(({ name }) => name !== ".git");
    isLost ||= entries.some(({ name }) => name.includes("\uFFFD"));
    return entries.flatMap((entry) => {
      if (entry.isDirectory()) return `${folder}${entry.name}/`;
      return withFiles && (entry.isFile() || entry.isSymbolicLink()) ? folder + entry.name : [];
    });
  } catch (error) {
    // If the folder has gone, the watch on the folder above reports that.
    isLost ||= !hasCode(error, "ENOENT", "ENOTDIR");
    return [];
  }
}

/** A touched folder stands for all that is in it. It may be another folder by now, and must be entered again. */
async function takeTouched(): Promise<string[]> {
  // The event loop polls the kernel between these two waits. The kernel queues a write's event before that write
  // returns, so the events of all finished writes arrive.
  await letEventsArrive();
  await letEventsArrive();
  const folders = [...touched].map((path) => `${path}/`).filter((folder) => watchers.has(folder));
  for (const [folder, watcher] of folders.length ? watchers : []) {
    if (!folders.some((outer) => folder.startsWith(outer))) continue;
    count(); // Closing queues an event too.
    watcher.close();
    watchers.delete(folder);
  }
  const outermost = [...touched].filter((path) => watchers.has(path.slice(0, path.lastIndexOf("/") + 1)));
  touched.clear();
  return outermost;
}

async function answer(request: WatchRequest): Promise<void> {
  const paths =
    request === "touched" ? await takeTouched() : request.enter.flatMap((path) => enter(path, request.withFiles));
  parentPort?.postMessage(isLost ? null : paths);
}

parentPort?.on("message", (request: WatchRequest) => void answer(request));
