// The values of a session's shell state may be secrets, so they are kept in private files and not in the log. A file
// never changes, so that a rewind finds the values of its time.

import { join } from "node:path";
import { shortHash } from "../../hash";

/** The folder under Tiller's home. */
export const SHELLS_FOLDER = "shells";

/** By name, with `NAME()` for a function. Null means that it has been unset. */
export type ChangedValues = Record<string, string | null>;

export interface ValuesFile {
  /** The workspace's folder at the time, to which paths in the values may point. */
  root: string;
  /** What commands outside the sandbox have changed. */
  unconfined: ChangedValues;
  /** What commands in the sandbox have changed on top of that. It never leaves the sandbox. */
  confined: ChangedValues;
}

export function valuesFolderOf(shellsFolder: string, sessionId: string): string {
  return join(shellsFolder, shortHash(sessionId, 16));
}

export function valuesFileName(valuesId: string): string {
  return `${valuesId}.json`;
}
