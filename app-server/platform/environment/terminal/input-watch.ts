import { spawnSync } from "node:child_process";
import type { Waiting } from "./messages";
import { readersOf, type Readers } from "./readers";

/** Long enough for the kernel to have passed on the last input and output. */
const SETTLE_MS = 50;
/** A program that waits for other things too must have been quiet for this long. */
const QUIET_MS = 400;
/** After this long, a program that keeps drawing, or that the system tells nothing about, may be waiting. */
const DOUBT_MS = 3000;
const MAX_INTERVAL_MS = 500;

interface Watched {
  pid: number;
  /** The terminal's path, and a descriptor that is open on it. Windows has neither. */
  device?: { path: string; fd: number };
}

/** Reports when the program in a terminal waits for input, once for each time that it does. */
export class InputWatch {
  private inputs = 0;
  private inputAt = performance.now();
  private activeAt = performance.now();
  private checkedAt = performance.now();
  private isLineUnfinished = false;
  private hasReportedPossible = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly watched: Watched,
    private readonly report: (waiting: Waiting) => void,
  ) {
    this.checkIn(SETTLE_MS);
  }

  noteInput(): void {
    this.inputs++;
    this.inputAt = this.activeAt = performance.now();
    this.hasReportedPossible = false;
    this.checkIn(SETTLE_MS);
  }

  noteOutput(text: string): void {
    this.activeAt = performance.now();
    this.isLineUnfinished = !text.endsWith("\n");
    // A program that never stops drawing is still looked at now and then.
    if (this.activeAt - this.checkedAt > MAX_INTERVAL_MS) this.check();
    else this.checkIn(SETTLE_MS);
  }

  private checkIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), ms);
  }

  private check(): void {
    const { pid, device } = this.watched;
    const { activeAt } = this;
    this.checkedAt = performance.now();
    const readers = readersOf(pid, device?.path ?? "");
    const certainty = this.certaintyOf(readers);
    const quietMs = this.checkedAt - activeAt;
    this.checkIn(Math.min(Math.max(SETTLE_MS, quietMs / 4), MAX_INTERVAL_MS));
    if (!certainty || (certainty === "possible" && this.hasReportedPossible)) return;
    const waiting = { certainty, inputs: this.inputs, folder: readers.folder, ...this.modes() };
    // The program may have printed its prompt a moment ago, which must reach the server first.
    setImmediate(() => {
      if (this.inputs !== waiting.inputs || (certainty !== "possible" && this.activeAt !== activeAt)) return;
      if (certainty === "possible") this.hasReportedPossible = true;
      else clearTimeout(this.timer);
      this.report(waiting);
    });
  }

  private certaintyOf({ waits, isBusy }: Readers): Waiting["certainty"] | undefined {
    const quietMs = this.checkedAt - this.activeAt;
    if (waits === "no") return undefined;
    if (waits === "unknown") {
      if (quietMs < QUIET_MS || isBusy) return undefined;
      if (this.isLineUnfinished || (!this.hasReportedPossible && !this.modes().readsLines)) return "likely";
      return quietMs >= DOUBT_MS ? "possible" : undefined;
    }
    if (!isBusy && waits === "alone" && quietMs >= SETTLE_MS / 2) return "certain";
    if (!isBusy && quietMs >= QUIET_MS) return "likely";
    return this.checkedAt - this.inputAt >= DOUBT_MS ? "possible" : undefined;
  }

  /** Node cannot read a terminal's settings, but `stty` can. */
  private modes(): Pick<Waiting, "readsLines" | "echoes"> {
    const { device } = this.watched;
    const env = { PATH: `/bin:/usr/bin:${process.env.PATH}` };
    const { stdout } = device ? spawnSync("stty", ["-a"], { stdio: [device.fd, "pipe", "ignore"], env }) : {};
    const settings = String(stdout).split(/\s+/);
    return { readsLines: !settings.includes("-icanon"), echoes: !settings.includes("-echo") };
  }
}
