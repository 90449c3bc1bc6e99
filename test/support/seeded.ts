/** Random numbers from 0 up to 1, the same ones for the same seed. */
export function seeded(seed: number) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}
