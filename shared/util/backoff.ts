export interface Backoff {
  /** The first delay. Each later one is twice the one before. */
  baseMs: number;
  capMs: number;
  /** The largest share of a delay that is taken off at random, from 0 to 1. */
  jitter?: number;
}

/** This many doublings pass any cap. Without a limit the factor overflows, and a base of 0 gives NaN. */
const MAX_DOUBLINGS = 64;

/** How long to wait before a retry, in milliseconds. The first retry is number 0. */
export function backoffDelay(retry: number, { baseMs, capMs, jitter = 0 }: Backoff): number {
  const delay = Math.min(baseMs * 2 ** Math.min(retry, MAX_DOUBLINGS), capMs);
  return delay * (1 - jitter * Math.random());
}
