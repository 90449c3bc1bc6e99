/** The first items that together take at most `maxBytes`. Every request carries them, so names of any length must fit. */
export function fitting(items: string[], maxBytes: number): string[] {
  let size = 0;
  return items.filter((item) => (size += Buffer.byteLength(item) + 2) <= maxBytes);
}
