import type { Journal } from "./journal";
import type { Supervisor } from "./supervisor";

/** Runs a coordinator's ticks one at a time, and turns an error into a "failed" result. */
export class TickRunner {
  current: Promise<unknown> | undefined;

  constructor(
    private readonly journal: Pick<Journal<{ lastError: null }>, "fail">,
    private readonly supervisor: Supervisor,
  ) {}

  async run<T>(runTick: () => Promise<T>): Promise<T | { status: "busy" } | { status: "failed"; error: string }> {
    this.supervisor.check();
    if (this.current) return { status: "busy" };
    const result = runTick().catch((error: unknown) => this.journal.fail(error));
    this.current = result;
    return result.finally(() => {
      this.current = undefined;
    });
  }
}
