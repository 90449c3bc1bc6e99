import { structuredPatch } from "diff";
import type { EditDiff } from "../../../shared/protocol/approval";
import type { FileDiff } from "../../../shared/state/diffs";
import { totalsOf } from "../../../shared/state/wording";
import { splitLines } from "../../platform/environment/text";

/** With more changed lines than this, finding a minimal diff is too slow, so the whole file is shown as replaced. */
const MAX_EDIT_LENGTH = 2000;

export function diffOf(path: string, before: string | null, after: string): EditDiff {
  const patch = structuredPatch("", "", before ?? "", after, "", "", { context: 3, maxEditLength: MAX_EDIT_LENGTH });
  const lines = patch
    ? patch.hunks.flatMap((hunk) => [
        `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
        ...hunk.lines,
      ])
    : replacement(splitLines(before ?? ""), splitLines(after));
  const starting = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { path, created: before === null, added: starting("+"), removed: starting("-"), lines };
}

/** The diff of a whole call. Its `lines` hold every file, so that a client which shows only those hides nothing. */
export function joinDiffs(diffs: [FileDiff, ...FileDiff[]]): EditDiff {
  const [first] = diffs;
  if (diffs.length === 1 && !first.deleted && !first.oldPath) return first;
  return {
    path: first.path,
    created: diffs.every(({ created }) => created),
    ...totalsOf(diffs),
    lines: diffs.flatMap(({ path, oldPath = path, created, deleted, lines }) => [
      `--- ${created ? "/dev/null" : oldPath}`,
      `+++ ${deleted ? "/dev/null" : path}`,
      ...lines,
    ]),
    files: diffs.map(({ lines, ...file }) => ({ ...file, lineCount: lines.length })),
  };
}

function replacement(before: string[], after: string[]): string[] {
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line.replace(/\n$/, ""));
  return [`@@ -1,${before.length} +1,${after.length} @@`, ...signed("-", before), ...signed("+", after)];
}
