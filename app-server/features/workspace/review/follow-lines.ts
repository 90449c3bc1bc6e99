// Finds a range of lines again after its file has been edited.

import { editsBetween } from "../../../core/files/lines";

/** Indexes from `start` up to, but not including, `end`. */
export interface LineRange {
  start: number;
  end: number;
}

/** Where the lines are in `now`. The range is empty if they are gone, and then says where they were. */
export function followLines(then: string[], range: LineRange, now: string[]): LineRange {
  // Indentation and line ends may change without making it another line.
  const old = then.map((line) => line.trim());
  const fresh = now.map((line) => line.trim());
  const { start, end } = range;
  const edits = editsBetween(old, fresh);

  let shift = 0;
  let place: number | undefined;
  let next = 0;
  const kept: number[] = [];
  const replaced: number[] = [];
  for (let line = start; line < end; line++) {
    let edit = edits[next];
    for (; edit && edit.end <= line; edit = edits[++next]) shift += edit.lines.length - (edit.end - edit.start);
    place ??= Math.min(edit?.start ?? line, line) + shift;
    if (!edit || edit.start > line) kept.push(line + shift);
    else if (edit.lines.length === edit.end - edit.start) replaced.push(line + shift);
  }

  // A diff shows lines that were moved as removed in one place and added in another.
  const wanted = old.slice(start, end);
  const moved = kept.length < end - start && findLines(old, wanted) && findLines(fresh, wanted);
  if (moved) return moved;
  const found = [...kept, ...replaced].sort((a, b) => a - b);
  const [first = place ?? 0] = found;
  return { start: first, end: (found.at(-1) ?? first - 1) + 1 };
}

/** The one place in `lines` that has these. Undefined if there are none or several, or if they say too little. */
export function findLines(lines: string[], wanted: string[]): LineRange | undefined {
  if (!/[\p{L}\p{N}]/u.test(wanted.join(""))) return undefined;
  const textOf = (some: string[]): string => `\n${some.map((line) => line.trim()).join("\n")}\n`;
  const text = textOf(lines);
  const part = textOf(wanted);
  const at = text.indexOf(part);
  if (at < 0 || text.includes(part, at + 1)) return undefined;
  const start = text.slice(0, at).split("\n").length - 1;
  return { start, end: start + wanted.length };
}
