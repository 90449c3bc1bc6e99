// Calls the host's functions, any of which may hang or ignore its signal.

import { describeDuration } from "../../../state/wording";

/** A timer cannot be set further ahead. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Ending<T> =
  | { kind: "returned"; value: T }
  | { kind: "threw"; error: unknown; isCancelled: boolean }
  /** It was told to stop and has not. Whatever it does from here on is not heard. */
  | { kind: "isolated"; error: unknown };

interface Watch {
  at: number;
  expire: () => void;
}

export class Supervisor {
  private readonly watches = new Set<Watch>();

  constructor(private readonly now: () => number) {}

  /** Time limits go by the host's clock too, which may run ahead of timers. */
  check(): void {
    for (const watch of [...this.watches]) if (this.now() >= watch.at) watch.expire();
  }

  run<T>(
    work: (signal: AbortSignal) => T | Promise<T>,
    { timeoutMs, graceMs, signal }: { timeoutMs: number; graceMs: number; signal?: AbortSignal },
  ): Promise<Ending<T>> {
    if (signal?.aborted) return Promise.resolve({ kind: "threw", error: signal.reason as unknown, isCancelled: true });
    const own = new AbortController();
    const cancel = (): void => own.abort(signal?.reason);
    let stopWatch = this.after(timeoutMs, () => own.abort(new Error(`It took over ${describeDuration(timeoutMs)}.`)));
    signal?.addEventListener("abort", cancel);

    return new Promise<Ending<T>>((end) => {
      own.signal.addEventListener("abort", () => {
        stopWatch();
        stopWatch = this.after(graceMs, () => end({ kind: "isolated", error: own.signal.reason }));
      });
      (async () => work(own.signal))().then(
        (value) => end({ kind: "returned", value }),
        (error: unknown) =>
          end({
            kind: "threw",
            error: own.signal.aborted ? own.signal.reason : error,
            isCancelled: Boolean(signal?.aborted),
          }),
      );
    }).finally(() => {
      stopWatch();
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** For a function with no effect, which is not waited for once its time is up. */
  async ask<T>(work: (signal: AbortSignal) => T | Promise<T>, timeoutMs: number, signal?: AbortSignal): Promise<T> {
    const guarded = async (own: AbortSignal): Promise<T> => {
      const value = await work(own);
      own.throwIfAborted();
      return value;
    };
    const ending = await this.run(guarded, { timeoutMs, graceMs: 0, signal });
    if (ending.kind === "returned") return ending.value;
    throw ending.error;
  }

  private after(ms: number, act: () => void): () => void {
    const stop = (): void => {
      clearTimeout(timer);
      this.watches.delete(watch);
    };
    const watch = { at: this.now() + ms, expire: () => (stop(), act()) };
    const timer = setTimeout(watch.expire, Math.min(ms, MAX_TIMER_MS));
    this.watches.add(watch);
    return stop;
  }
}
