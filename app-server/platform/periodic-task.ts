import { serverLog } from "./server-log";

/** Work that is done again and again, never twice at once. A failure is logged once, until there is another. */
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

  /** Once more within `ms`, also if it is running now. */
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
        () => void (this.lastFailure = ""),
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
