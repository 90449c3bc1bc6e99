import { serverLog } from "./server-log";

/** Repeats some work, and never runs it twice at once. The same failure is not logged twice in a row. */
export class PeriodicTask {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private next: NodeJS.Timeout | undefined;
  private lastFailure = "";

  /** `what` completes "Cannot …". */
  constructor(
    private readonly what: string,
    private readonly work: () => Promise<unknown>,
  ) {}

  every(ms: number): void {
    this.timer = setInterval(() => this.run(), ms);
  }

  /** Runs the work once more after `ms`, or later if it is still running then. */
  soon(ms: number): void {
    this.next ??= setTimeout(() => {
      this.next = undefined;
      if (this.running) this.soon(ms);
      else this.run();
    }, ms);
  }

  run(): void {
    this.running ??= this.work()
      .then(
        () => {
          this.lastFailure = "";
        },
        (error: unknown) => {
          if (String(error) !== this.lastFailure) serverLog(`Cannot ${this.what}`, error);
          this.lastFailure = String(error);
        },
      )
      .finally(() => (this.running = undefined));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    clearTimeout(this.next);
    await this.running;
  }
}
