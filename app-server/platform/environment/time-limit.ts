/** A time limit that does not run while the user is being asked something. */
export class TimeLimit {
  readonly reached: Promise<void>;
  private reach!: () => void;
  private timer: NodeJS.Timeout | undefined;
  private deadline = 0;
  private pauses = 0;
  private isRunning = false;

  constructor(private remainingMs: number) {
    this.reached = new Promise((resolve) => (this.reach = resolve));
  }

  start(): void {
    this.isRunning = true;
    this.resume();
  }

  cancel(): void {
    this.isRunning = false;
    clearTimeout(this.timer);
  }

  async pausedFor<T>(wait: Promise<T>): Promise<T> {
    if (!this.pauses++ && this.isRunning) this.remainingMs = this.deadline - Date.now();
    clearTimeout(this.timer);
    try {
      return await wait;
    } finally {
      this.pauses--;
      this.resume();
    }
  }

  private resume(): void {
    if (this.pauses || !this.isRunning) return;
    this.deadline = Date.now() + this.remainingMs;
    this.timer = setTimeout(this.reach, this.remainingMs);
  }
}
