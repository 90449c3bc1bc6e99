// The Watchdog's timer is a separate process, so that it keeps running when the server hangs. It asks the server for
// each round, and expects an answer.

import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export interface TimerConfig {
  intervalSeconds: number;
  /** Set for the daemon only: how long it may be silent, and the file in which to record a restart. */
  restart?: { afterSeconds: number; noteFile: string };
}

const serverPid = process.ppid;
let unanswered = 0;
let timer: NodeJS.Timeout | undefined;
let isRestarting = false;

/** Silence is counted in rounds, so the time that a laptop sleeps does not count. */
function tick({ intervalSeconds, restart }: TimerConfig): void {
  const seconds = unanswered * intervalSeconds;
  unanswered++;
  if (!restart || seconds < restart.afterSeconds) {
    process.send?.({}, () => undefined);
    return;
  }
  isRestarting = true;
  clearInterval(timer);
  writeFileSync(restart.noteFile, String(seconds));
  process.kill(serverPid, "SIGKILL");
}

// Each answer from the server carries the current configuration.
process.on("message", (config: TimerConfig) => {
  if (isRestarting) return;
  unanswered = 0;
  clearInterval(timer);
  timer = setInterval(() => tick(config), 1000 * config.intervalSeconds);
});

process.on("disconnect", () => {
  clearInterval(timer);
  if (!isRestarting) return;
  const options = { detached: true, windowsHide: true, stdio: "ignore" } as const;
  spawn(process.execPath, [join(__dirname, "tiller.cjs"), "daemon", "start"], options).unref();
});
