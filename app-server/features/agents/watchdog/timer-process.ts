// A program of its own, so that it goes on when the server hangs. It asks for each round, and expects an answer.

import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export interface TimerTerms {
  intervalSeconds: number;
  /** For the daemon: how long it may be silent, and where to leave word of a restart. */
  restart?: { afterSeconds: number; noteFile: string };
}

const server = process.ppid;
let unanswered = 0;
let timer: NodeJS.Timeout | undefined;
let isRestarting = false;

/** Silence is counted in rounds, so a laptop's sleep is none. */
function tick({ intervalSeconds, restart }: TimerTerms): void {
  const seconds = unanswered++ * intervalSeconds;
  if (!restart || seconds < restart.afterSeconds) return void process.send?.({}, () => undefined);
  isRestarting = true;
  clearInterval(timer);
  writeFileSync(restart.noteFile, String(seconds));
  process.kill(server, "SIGKILL");
}

// Each answer has the terms as they are now.
process.on("message", (terms: TimerTerms) => {
  if (isRestarting) return;
  unanswered = 0;
  clearInterval(timer);
  timer = setInterval(() => tick(terms), 1000 * terms.intervalSeconds);
});

process.on("disconnect", () => {
  clearInterval(timer);
  if (!isRestarting) return;
  const options = { detached: true, windowsHide: true, stdio: "ignore" } as const;
  spawn(process.execPath, [join(__dirname, "tiller.cjs"), "daemon", "start"], options).unref();
});
