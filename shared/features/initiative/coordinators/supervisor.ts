// Calls the host's functions, any of which may hang or ignore its signal.

import { describeDuration } from "../../../state/wording";
import { MAX_TIMER_MS } from "../../../util/timers";

export type CallResult<T> =
  | { kind: "returned"; value: T }
  | { kind: "threw"; error: unknown; isCancelled: boolean }
  /** The function was told to stop and has not. It is abandoned, and any later result is ignored. */
  | { kind: "isolated"; error: unknown };

interface Deadline {
  at: number;
  expire: () => void;
}

export class Supervisor {
  private readonly deadlines = new Set<Deadline>();

  constructor(private readonly now: () => number) {}

  /** Expires the time limits that have passed by the host's clock, which may run ahead of real timers. */
  check(): void {
    for (const deadline of [...this.deadlines]) if (this.now() >= deadline.at) deadline.expire();
  }

  run<T>(
    work: (signal: AbortSignal) => T | Promise<T>,
    { timeoutMs, graceMs, signal }: { timeoutMs: number; graceMs: number; signal?: AbortSignal },
  ): Promise<CallResult<T>> {
    if (signal?.aborted) return Promise.resolve({ kind: "threw", error: signal.reason as unknown, isCancelled: true });
    const own = new AbortController();
    const cancel = (): void => own.abort(signal?.reason);
    let clearDeadline = this.after(timeoutMs, () =>
      own.abort(new Error(`Timed out after ${describeDuration(timeoutMs)}.`)),
    );
    signal?.addEventListener("abort", cancel);

    return new Promise<CallResult<T>>((end) => {
      own.signal.addEventListener("abort", () => {
        clearDeadline();
        clearDeadline = this.after(graceMs, () => end({ kind: "isolated", error: own.signal.reason }));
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
      clearDeadline();
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** Calls a function that has no side effects, so it gets no grace period after its timeout. Throws if it fails. */
  async ask<T>(work: (signal: AbortSignal) => T | Promise<T>, timeoutMs: number, signal?: AbortSignal): Promise<T> {
    const guarded = async (own: AbortSignal): Promise<T> => {
      const value = await work(own);
      own.throwIfAborted();
      return value;
    };
    const result = await this.run(guarded, { timeoutMs, graceMs: 0, signal });
    if (result.kind === "returned") return result.value;
    throw result.error;
  }

  private after(ms: number, act: () => void): () => void {
    const stop = (): void => {
      clearTimeout(timer);
      this.deadlines.delete(deadline);
    };
    const deadline = {
      at: this.now() + ms,
      expire: () => {
        stop();
        act();
      },
    };
    const timer = setTimeout(deadline.expire, Math.min(ms, MAX_TIMER_MS));
    this.deadlines.add(deadline);
    return stop;
  }
}
