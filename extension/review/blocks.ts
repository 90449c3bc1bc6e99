import type { Hunk } from "../../shared/features/review/protocol";

/** A hunk's changed lines, without the unchanged ones around them. Lines are numbered from zero. */
export interface Block {
  /** Where each side's lines start, or would start if it had any. */
  start: { before: number; after: number };
  length: { before: number; after: number };
  /** These are empty if the file's changes are too long to be sent. */
  removed: string[];
  added: string[];
}

/** The part of a line that has changed. */
export interface WordEdit {
  line: number;
  /** The columns of the new text. */
  start: number;
  end: number;
  old: string;
}

const MAX_EDITED_LINES = 8;
const MAX_OLD_CHARACTERS = 40;
/** Text beyond this column may be out of sight. */
const MAX_COLUMN = 90;

export function blockOf({ oldStart, oldLines, newStart, newLines, lines }: Hunk): Block {
  const unchanged = lines.filter((line) => line.startsWith(" ")).length;
  const leading = Math.max(
    0,
    lines.findIndex((line) => !line.startsWith(" ")),
  );
  const withSign = (sign: string): string[] =>
    lines.flatMap((line) => (line.startsWith(sign) ? line.slice(1).replace(/\r$/, "") : []));
  // An empty range is numbered by the line before it.
  return {
    start: { before: oldStart - Math.sign(oldLines) + leading, after: newStart - Math.sign(newLines) + leading },
    length: { before: oldLines - unchanged, after: newLines - unchanged },
    removed: withSign("-"),
    added: withSign("+"),
  };
}

/** Undefined unless each line has only had a few words changed, which can then be shown within the line. */
export function wordEditsOf({ start, removed, added }: Block): WordEdit[] | undefined {
  if (!removed.length || removed.length !== added.length || removed.length > MAX_EDITED_LINES) return undefined;
  const edits = removed.map((old, index) => ({ line: start.after + index, ...editBetween(old, added[index] ?? "") }));
  // A change of white space or of a line's end alone would not be seen.
  const fits = ({ start, end, old }: WordEdit): boolean =>
    old.length <= MAX_OLD_CHARACTERS && start + old.length <= MAX_COLUMN && (old ? /\S/.test(old) : end > start);
  return edits.every(fits) ? edits : undefined;
}

function editBetween(oldLine: string, newLine: string): Omit<WordEdit, "line"> {
  const wordsOf = (line: string): string[] => line.match(/\d+\.\d+|[\p{L}\p{M}\p{N}_]+|[^]/gu) ?? [];
  const old = wordsOf(oldLine);
  const fresh = wordsOf(newLine);
  const shorter = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === fresh[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  return {
    start: fresh.slice(0, head).join("").length,
    end: fresh.slice(0, fresh.length - tail).join("").length,
    old: old.slice(head, old.length - tail).join(""),
  };
}
