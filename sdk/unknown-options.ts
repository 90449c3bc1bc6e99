/** Plain JavaScript has no types to catch an option that is misspelt, or meant for another call. */
export function warnOfUnknownOptions<T extends object>(options: T, known: readonly (keyof T & string)[]): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || known.some((one) => one === name)) continue;
    process.emitWarning(`The option "${name}" has no effect on a run. It takes: ${known.join(", ")}.`, "TillerWarning");
  }
}
