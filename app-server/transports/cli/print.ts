import { revealHidden } from "../../../shared/state/wording";

/** To standard error. A model's text, or a file's name, cannot steer the terminal. */
export function note(text: string): void {
  console.error(revealHidden(text));
}

/** Local, as in 2026-03-09 14:05. */
export function describeTime(at: number): string {
  return new Date(at).toLocaleString("sv-SE").slice(0, -3);
}
