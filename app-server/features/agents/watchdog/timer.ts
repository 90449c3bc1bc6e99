import { fork, type ChildProcess } from "node:child_process";
import { join } from "node:path";
import { installFolder } from "../../../platform/installation";
import { serverLog } from "../../../platform/server-log";
import type { TimerTerms } from "./timer-process";

/** The server's end of timer-process.ts. It runs only while there is something to watch. */
export class Timer {
  private child: ChildProcess | undefined;

  /** `onTick` resolves, soon, with the terms to go on with, or with none to stop. */
  constructor(
    private readonly home: string,
    private readonly variables: NodeJS.ProcessEnv,
    private readonly onTick: () => Promise<TimerTerms | undefined>,
  ) {}

  get isRunning(): boolean {
    return Boolean(this.child);
  }

  start(terms: TimerTerms): void {
    if (this.child) return;
    const child = fork(join(installFolder, "watchdog-timer.cjs"), {
      ...{ cwd: this.home, detached: true, execArgv: [], stdio: "ignore" },
      env: { ...this.variables, ELECTRON_RUN_AS_NODE: "1" },
    });
    const forget = (): void => void (this.child === child && (this.child = undefined));
    const answer = (next: TimerTerms): void => void child.send((terms = next), () => undefined);
    this.child = child.once("exit", forget).on("error", forget);
    child.on("message", () => {
      this.onTick().then(
        (next) => (next ? answer(next) : this.stop()),
        (error: unknown) => {
          // A server that can fail is not hung.
          serverLog("The Watchdog cannot make its round", error);
          answer(terms);
        },
      );
    });
    answer(terms);
  }

  stop(): void {
    if (this.child?.connected) this.child.disconnect();
    this.child = undefined;
  }
}

/** In a cluster, where it is the queue's heartbeat that notices a worker which hangs. */
export class InnerTimer {
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onTick: () => Promise<TimerTerms | undefined>) {}

  get isRunning(): boolean {
    return Boolean(this.timer);
  }

  start({ intervalSeconds }: TimerTerms): void {
    this.timer ??= setInterval(() => {
      this.onTick().then(
        (next) => next ?? this.stop(),
        (error: unknown) => serverLog("The Watchdog cannot make its round", error),
      );
    }, 1000 * intervalSeconds);
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
