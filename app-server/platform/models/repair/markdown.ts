// Tells what a model says from what it only shows, in Markdown's code or quotations.

const CODE = /```[^]*?(?:```|$)|~~~[^]*?(?:~~~|$)|`[^`\n]*`/g;
const MASK = "\0";

/** Covers code blocks and spans, and leaves all else at its position. */
export function withoutCode(text: string): string {
  return text.replace(CODE, (code) => MASK.repeat(code.length));
}

/** Whether a position in the result of `withoutCode` is in code, or on a line that is indented or quoted. */
export function isQuoted(masked: string, position: number): boolean {
  const line = masked.slice(masked.lastIndexOf("\n", position) + 1, position);
  return masked[position] === MASK || /^( {4}|\t| *>)/.test(line);
}
