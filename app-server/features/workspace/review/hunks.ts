import type { ChangedFile, Hunk } from "../../../../shared/features/review/protocol";
import { editsBetween, joinLines, linesOf, withEdits } from "../../../core/files/lines";
import { textOf } from "../../../platform/environment/text";
import { shortHash } from "../../../platform/hash";

export interface BareHunk extends Omit<Hunk, "hunkId"> {
  /** The lines from which the id is made, if not all of them. */
  identity?: string[];
}

/** Past this a file's lines are counted and not sent. `diff/read` still has both sides. */
const MAX_SHOWN_LINES = 5000;

/** Completes a changed file from its hunks. With none, it gets one that stands for the whole change. */
export function withHunkIds(
  file: Omit<ChangedFile, "hunks" | "added" | "removed" | "status">,
  bare: BareHunk[],
): ChangedFile {
  const { path, oldPath, modeChange, before, after } = file;
  const lines = bare.flatMap((hunk) => hunk.lines);
  const counted = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const contents = bare.map((hunk) => (hunk.identity ?? hunk.lines).join("\n"));
  const times = new Map<string, number>();
  for (const content of contents) times.set(content, (times.get(content) ?? 0) + 1);

  // An id stays the same when other hunks are applied or discarded. Only identical hunks need their position in the id.
  const idOf = (...identity: unknown[]): string => shortHash(JSON.stringify([path, ...identity]), 16);
  const isTooLong = lines.length > MAX_SHOWN_LINES;
  const hunks = bare.map(({ oldStart, oldLines, newStart, newLines, lines: own }, index): Hunk => {
    const content = contents[index] ?? "";
    const place = times.get(content) === 1 ? [] : [oldStart, before, after];
    return { hunkId: idOf(content, place), oldStart, oldLines, newStart, newLines, lines: isTooLong ? [] : own };
  });
  const whole = {
    hunkId: idOf(oldPath, modeChange, before, after),
    oldStart: 0,
    oldLines: 0,
    newStart: 0,
    newLines: 0,
    lines: [],
  };
  let status: ChangedFile["status"] = after ? "modified" : "deleted";
  if (!before) status = "added";
  if (oldPath) status = "renamed";
  return {
    ...file,
    status,
    added: counted("+"),
    removed: counted("-"),
    hunks: hunks.length ? hunks : [whole],
  };
}

/** Hunks with no unchanged lines, from the results of `linesOf`. */
export function hunksBetween(old: string[], fresh: string[]): BareHunk[] {
  const signed = (sign: string, lines: string[]): string[] =>
    lines.map((line) => sign + textOf(joinLines([line])).replace(/\n$/, ""));
  let shift = 0;
  return editsBetween(old, fresh).map(({ start, end, lines }): BareHunk => {
    const oldLines = end - start;
    const newLines = lines.length;
    const newAt = start + shift;
    shift += newLines - oldLines;
    return {
      oldStart: start + Math.sign(oldLines),
      oldLines,
      newStart: newAt + Math.sign(newLines),
      newLines,
      lines: [...signed("-", old.slice(start, end)), ...signed("+", lines)],
    };
  });
}

/**
 * Makes one hunk of each block of changed lines. Two blocks share out the unchanged lines between them, so that the
 * hunks do not overlap and are still a patch.
 */
export function splitIntoBlocks(hunk: BareHunk): BareHunk[] {
  // Git's remark on a missing line end belongs to the line before it.
  const rows: string[][] = [];
  for (const line of hunk.lines) {
    if (line.startsWith("\\")) rows.at(-1)?.push(line);
    else rows.push([line]);
  }
  const signs = rows.map(([line = ""]) => line[0]).join("");
  const blocks = [...signs.matchAll(/[+-]+/g)].map(({ index, 0: run }) => ({ start: index, end: index + run.length }));
  let from = 0;
  let oldAt = hunk.oldStart - Math.sign(hunk.oldLines);
  let newAt = hunk.newStart - Math.sign(hunk.newLines);
  return blocks.map(({ start, end }, index) => {
    const next = blocks[index + 1];
    // The earlier block gets the odd line, because git takes a hunk with no lines after it for the end of the file.
    const to = next ? Math.ceil((end + next.start) / 2) : rows.length;
    const own = signs.slice(from, to);
    const oldLines = own.replaceAll("+", "").length;
    const newLines = own.replaceAll("-", "").length;
    const block = {
      oldStart: oldAt + Math.sign(oldLines),
      oldLines,
      newStart: newAt + Math.sign(newLines),
      newLines,
      lines: rows.slice(from, to).flat(),
      // Only the line on each side stays the same whatever becomes of the neighbouring blocks.
      identity: rows.slice(Math.max(0, start - 1), end + 1).flat(),
    };
    from = to;
    oldAt += oldLines;
    newAt += newLines;
    return block;
  });
}

/** `before` with only these hunks of `after`. The lines are taken as bytes from the files, never from a patch. */
export function withHunks(before: Uint8Array, after: Uint8Array, hunks: Hunk[]): Uint8Array {
  const fresh = linesOf(after);
  // An empty range is numbered by the line before it.
  const indexOf = (start: number, length: number): number => (length ? start - 1 : start);
  const edits = hunks.map(({ oldStart, oldLines, newStart, newLines }) => {
    const start = indexOf(oldStart, oldLines);
    const from = indexOf(newStart, newLines);
    return { start, end: start + oldLines, lines: fresh.slice(from, from + newLines) };
  });
  return joinLines(withEdits(linesOf(before), edits), before);
}

export function describeModes(before: string | undefined, after: string | undefined): string | undefined {
  return before && after && before !== after ? `${before} → ${after}` : undefined;
}
