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
}

export interface Separated {
  /** The committed file with the session's changes. */
  content: Side;
  /** The two have changed the same lines, so `content` holds something of the user's too. */
  isMixed: boolean;
}

export function separate(committed: Side, now: Side, steps: Step[]): Separated {
  if (isSame(committed, now)) return { content: committed, isMixed: false };
  const written = linesWrittenBy(steps);

  /** The blocks in which the file differs from `content`, and which hold a line that the session added or removed. */
  function leftOver(content: Side): LineEdit[] {
    if (![content, now].every((side) => !side || haveLines([side]))) return [];
    const taken = linesWrittenBy([{ before: committed, after: content }]);
    const isLeft = (line: string, sign: number): boolean => {
      const count = (written.get(line) ?? 0) * sign;
      return count > 0 && count > (taken.get(line) ?? 0) * sign && /[\w\x80-\xff]/.test(line);
    };
    const old = linesIn(content);
    return editsBetween(old, linesIn(now)).filter(
      ({ start, end, lines }) =>
        lines.some((line) => isLeft(line, 1)) || old.slice(start, end).some((line) => isLeft(line, -1)),
    );
  }

  // The earlier steps may be committed already, and would then conflict with later changes to the same lines.
  const starts = steps.map((_, index) => index).filter((index) => !index || index >= steps.length - MAX_STARTS);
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

/** How many more times the file has each line after the steps than before them. */
function linesWrittenBy(steps: Step[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { before, after } of steps) {
    for (const line of linesIn(before)) counts.set(line, (counts.get(line) ?? 0) - 1);
    for (const line of linesIn(after)) counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  return counts;
}

function linesIn(side: Side): string[] {
  return side && haveLines([side]) ? linesOf(side.bytes) : [];
}
