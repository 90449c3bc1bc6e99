/** Whether an error from Node or SQLite carries one of these codes. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as { code?: string } | undefined)?.code ?? "");
}

/** For `.catch`: a path that is not there becomes null, and any other failure stays one. */
export function nullIfMissing(error: unknown): null {
  if (hasCode(error, "ENOENT", "ENOTDIR")) return null;
  throw error;
}
