import { structuredPatch } from "diff";
import type { EditDiff } from "../../../shared/protocol/approval";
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

function replacement(before: string[], after: string[]): string[] {
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line.replace(/\n$/, ""));
  return [`@@ -1,${before.length} +1,${after.length} @@`, ...signed("-", before), ...signed("+", after)];
}
