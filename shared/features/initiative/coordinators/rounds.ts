import type { Journal } from "./journal";
import type { Supervisor } from "./supervisor";

/** A coordinator's ticks: one round at a time, and none rejects. */
export class Rounds {
  current: Promise<unknown> | undefined;

  constructor(
    private readonly journal: Pick<Journal<{ lastError: null }>, "fail">,
    private readonly supervisor: Supervisor,
  ) {}

  async run<T>(round: () => Promise<T>): Promise<T | { status: "busy" } | { status: "failed"; error: string }> {
    this.supervisor.check();
    if (this.current) return { status: "busy" };
    const result = round().catch((error: unknown) => this.journal.fail(error));
    this.current = result;
    return result.finally(() => (this.current = undefined));
  }
}
