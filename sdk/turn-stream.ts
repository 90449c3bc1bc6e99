import { AsyncLocalStorage } from "node:async_hooks";
import { Readable } from "node:stream";
import type { TurnWatch } from "../shared/client/run-turn";
import type { TurnResult } from "../shared/client/turn-collector";
import { TillerError } from "../shared/protocol/errors";
import type { SessionEvent } from "../shared/protocol/events";
import { NO_USAGE } from "../shared/state/session";

/** Text as it streams, and the session's own events. */
export type RunEvent = { type: "response.text.delta" | "response.reasoning.delta"; delta: string } | SessionEvent;

/** The signal of the enclosing task or tool call. Any run that starts inside it is cancelled with it. */
export const taskSignal = new AsyncLocalStorage<AbortSignal>();

export type Watching = Required<Pick<TurnWatch, "onText" | "onEvent" | "signal">>;

/** A turn under way. It runs whether or not its events are read, and goes on if the reader breaks off. */
export class TurnStream<Result> implements AsyncIterable<RunEvent> {
  readonly result: Promise<Result>;
  private readonly events = new Readable({ objectMode: true, read: () => undefined });
  private readonly stop = new AbortController();

  constructor(run: (watching: Watching) => Promise<Result>, signal?: AbortSignal) {
    // A run can be abandoned, as when the SDK closes, while its events are still arriving.
    let isOver = false;
    const emit = (event: RunEvent): void => {
      if (!isOver) this.events.push(event);
    };
    this.result = run({
      signal: AbortSignal.any([this.stop.signal, signal, taskSignal.getStore()].filter((one) => one !== undefined)),
      onText: (delta, kind) => emit({ type: `response.${kind}.delta`, delta }),
      onEvent: emit,
    }).finally(() => {
      isOver = true;
      this.events.push(null);
    });
    // A caller that only iterates over the events gets the error there, so it is not an unhandled rejection.
    this.result.catch(() => undefined);
  }

  /** The result then has the status `cancelled`. */
  cancel(): void {
    this.stop.abort();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    yield* this.events as AsyncIterable<RunEvent>;
    await this.result;
  }
}

export function throwIfFailed(result: TurnResult): TurnResult {
  if (result.error) throw Object.assign(new TillerError(result.error.kind, result.error.message), { result });
  return result;
}

export function cancelledResult(sessionId: string): TurnResult {
  return { sessionId, status: "cancelled", text: "", toolCalls: [], usage: NO_USAGE };
}

/**
 * Queues `work`, and resolves to undefined if `signal` aborts before it starts. Once started, `work` must handle the
 * signal itself.
 */
export function runQueued<T>(
  enqueue: (work: () => Promise<void>) => Promise<unknown>,
  work: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    if (signal?.aborted) return giveUp();
    signal?.addEventListener("abort", giveUp);
    void enqueue(async () => {
      signal?.removeEventListener("abort", giveUp);
      if (!signal?.aborted) await work().then(resolve, reject);
    });
  });
}
