// How much the seeded tests try. `npm test` takes a sample, and `npm run test:long` all of it.

/** RUNS overrides both numbers. */
export function countOfRuns({ sample, long }: { sample: number; long: number }): number {
  return Number(process.env.RUNS ?? (process.env.LONG ? long : sample));
}
