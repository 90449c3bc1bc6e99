import { revealHidden } from "../../../shared/state/wording";

/** Prints to standard error. Control characters are escaped, so that a model's text or a file name cannot control the terminal. */
export function note(text: string): void {
  console.error(revealHidden(text));
}

/** Formats a time in the local time zone, as in 2026-03-09 14:05. */
export function describeTime(at: number): string {
  return new Date(at).toLocaleString("sv-SE").slice(0, -3);
}
