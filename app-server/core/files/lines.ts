// Diffs and merges lines. They are held as strings of bytes, so that any encoding and line ending passes through
// unchanged.

import { diffArrays } from "diff";
import { bytesOf, byteString, splitLines } from "../../platform/environment/text";
import { fromUtf16, inEncodingOf } from "./utf16";

/** Replaces the lines from `start` up to, but not including, `end` with `lines`. */
export interface LineEdit {
  start: number;
  end: number;
  lines: string[];
}

/** A part of a merge's result: lines that merged cleanly, or the two sides of a conflict and its index in ours. */
export type Region = { lines: string[] } | { ours: string[]; theirs: string[]; oursAt: number };

/** Past this many changed lines, all that lies between the first and the last counts as one change. */
const MAX_EDIT_LENGTH = 2000;

export function linesOf(bytes: Uint8Array): string[] {
  return splitLines(byteString(fromUtf16(bytes)));
}

/** `original` is a file that the lines have come from, whose encoding the result gets. */
export function joinLines(lines: string[], original: Uint8Array = new Uint8Array()): Uint8Array {
  return inEncodingOf(original, bytesOf(lines.join("")));
}

export function editsBetween(before: string[], after: string[]): LineEdit[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const old = before.slice(head, before.length - tail);
  const fresh = after.slice(head, after.length - tail);
  if (!old.length && !fresh.length) return [];
  const parts = old.length && fresh.length && diffArrays(old, fresh, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ start: head, end: head + old.length, lines: fresh }];

  const edits: LineEdit[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    const edit = edits.at(-1)?.end === at ? edits.at(-1) : undefined;
    const next = added ? at : at + value.length;
    if (edit && (added || removed))
      Object.assign(edit, { end: next, lines: added ? edit.lines.concat(value) : edit.lines });
    else if (added || removed) edits.push({ start: at, end: next, lines: added ? value : [] });
    at = next;
  }
  return edits;
}

/** Applies `edits`, which must be in order. With `from` and `to`, it returns only that range of `lines`, edited. */
export function withEdits(lines: string[], edits: LineEdit[], from = 0, to = lines.length): string[] {
  const pieces = edits.map((edit, index) => [...lines.slice(edits[index - 1]?.end ?? from, edit.start), ...edit.lines]);
  return [...pieces.flat(), ...lines.slice(edits.at(-1)?.end ?? from, to)];
}

/** A three-way merge. As in git, changes to neighbouring lines conflict, unless `mayTouch` is set. */
export function mergeLines(base: string[], ours: string[], theirs: string[], { mayTouch = false } = {}): Region[] {
  const edits = [ours, theirs]
    .flatMap((side) => editsBetween(base, side).map((edit) => ({ ...edit, side })))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  const groups: (typeof edits)[] = [];
  let reach = -1;
  for (const edit of edits) {
    const last = groups.at(-1)?.at(-1);
    // Two insertions at one place have no order, and nothing can follow a line that has no line ending.
    const cannotFollow =
      (edit.start === edit.end && last?.start === edit.start) || !(last?.lines.at(-1) ?? "\n").endsWith("\n");
    if (edit.start < reach || (edit.start === reach && (!mayTouch || cannotFollow))) groups.at(-1)?.push(edit);
    else groups.push([edit]);
    reach = Math.max(reach, edit.end);
  }

  const regions: Region[] = [];
  let copied = 0;
  let shift = 0;
  for (const group of groups) {
    const start = group[0]?.start ?? 0;
    const end = group.reduce((most, edit) => Math.max(most, edit.end), 0);
    const versionOf = (side: string[]): string[] =>
      withEdits(
        base,
        group.filter((edit) => edit.side === side),
        start,
        end,
      );
    const mine = versionOf(ours);
    const other = versionOf(theirs);
    let agreed: string[] | undefined;
    if (group.every(({ side }) => side === theirs)) agreed = other;
    else if (group.every(({ side }) => side === ours) || mine.join("") === other.join("")) agreed = mine;
    const region = agreed ? { lines: agreed } : { ours: mine, theirs: other, oursAt: start + shift };
    regions.push({ lines: base.slice(copied, start) }, region);
    shift += mine.length - (end - start);
    copied = end;
  }
  return [...regions, { lines: base.slice(copied) }];
}
