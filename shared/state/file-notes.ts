// Wording for the notes that tell the model about the user's changes to its files.

import { firstOf } from "./wording";

const MAX_PATHS = 50;

export const READ_AGAIN = "Read a file again before you rely on it.";

export function listPaths(paths: string[]): string {
  return firstOf(paths, MAX_PATHS).join(", ");
}
