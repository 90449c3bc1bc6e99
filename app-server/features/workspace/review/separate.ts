// Separates a session's changes to a file from the user's own, so that only the session's are committed.

import { editsBetween, joinLines, linesOf, withEdits, type LineEdit } from "../../../core/files/lines";
import { haveLines, isSame, mergeFile, mergeInFavourOf, type Side } from "../../../core/files/merge";
import { withUserEdits } from "./in-place-review";

/** How far back to look for the point at which the file was last committed. */
const MAX_STARTS = 30;

/** One write by the session. The user may have edited the file between two of them. */
export interface Step {
  before: Side;
  after: Side;
  /** The steps before this one may have been committed. */
  mayFollowCommit?: boolean;
}

export interface Separated {
  /** The committed file with the session's changes. */
  content: Side;
  /** The two have changed the same lines, so `content` holds something of the user's too. */
  isMixed: boolean;
}

export function separate(committed: Side, now: Side, steps: Step[]): Separated {
  if (isSame(committed, now)) return { content: committed, isMixed: false };
  // Steps that are committed already would cancel, or conflict with, later changes to the same lines.
  const later = steps.flatMap(({ mayFollowCommit }, index) => (index && mayFollowCommit ? index : []));
  const starts = [0, ...later.slice(-MAX_STARTS)];
  const written = linesWrittenFrom(starts, steps);

  /** The blocks in which the file differs from `content`, and which hold a line that the session added or removed. */
  function leftOver(content: Side): LineEdit[] {
    if (![content, now].every((side) => !side || haveLines([side]))) return [];
    const taken = countLines(new Map(), { before: committed, after: content });
    const isLeft = (line: string, sign: number): boolean =>
      /[\w\x80-\xff]/.test(line) &&
      written.some((counts) => (counts.get(line) ?? 0) * sign > Math.max(0, (taken.get(line) ?? 0) * sign));
    const old = linesIn(content);
    return editsBetween(old, linesIn(now)).filter(
      ({ start, end, lines }) =>
        lines.some((line) => isLeft(line, 1)) || old.slice(start, end).some((line) => isLeft(line, -1)),
    );
  }

  for (const start of starts) {
    const base = without(steps.slice(start), now);
    const merge = isSame(base, now) ? { content: committed } : mergeFile(base, now, committed, { mayTouch: true });
    if ("content" in merge && !leftOver(merge.content).length) return { content: merge.content, isMixed: false };
  }

  const merged = mergeInFavourOf("agent", without(steps, now), now, committed, { mayTouch: true });
  if (!merged || !now || !haveLines([merged, now])) return { content: now, isMixed: true };
  const bytes = joinLines(withEdits(linesOf(merged.bytes), leftOver(merged)), now.bytes);
  return { content: { ...merged, bytes }, isMixed: true };
}

/** The file as it would be now if these steps had not been taken. */
function without(steps: Step[], now: Side): Side {
  let base = steps[0]?.before ?? null;
  for (const [index, { after }] of steps.entries()) {
    const next = steps[index + 1];
    base = withUserEdits({ base, head: after }, next ? next.before : now);
  }
  return base;
}

/** For each start, how many more times the file has each line after the steps from there on than before them. */
function linesWrittenFrom(starts: number[], steps: Step[]): Map<string, number>[] {
  const counts = new Map<string, number>();
  const written = [];
  for (const [index, step] of [...steps.entries()].reverse()) {
    countLines(counts, step);
    if (starts.includes(index)) written.push(new Map([...counts].filter(([, count]) => count)));
  }
  return written;
}

function countLines(counts: Map<string, number>, { before, after }: Step): Map<string, number> {
  for (const line of linesIn(before)) counts.set(line, (counts.get(line) ?? 0) - 1);
  for (const line of linesIn(after)) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

function linesIn(side: Side): string[] {
  return side && haveLines([side]) ? linesOf(side.bytes) : [];
}
