// Reads and searches that follow each other share one row.

import { isHidden } from "../../../../shared/state/tool-rows";
import type { ToolItem, TranscriptItem } from "../../../../shared/state/transcript";
import { subjectOf } from "../../../../shared/state/wording";
import { tCount } from "../../../page/webview/l10n";

const READS = ["Read", "ReadOutput"];
const SEARCHES = ["Grep", "Glob", "LookUp"];

export function isExploring(name: string): boolean {
  return READS.includes(name) || SEARCHES.includes(name);
}

/** A run has at least two calls, and the reasoning between them. A call that fails or shows an image keeps its row. */
export function groupRuns(items: TranscriptItem[]): (TranscriptItem | TranscriptItem[])[] {
  const rows: (TranscriptItem | TranscriptItem[])[] = [];
  let run: TranscriptItem[] = [];
  function endRun(): void {
    const end = run.filter(isLook).length > 1 ? run.findLastIndex(isLook) + 1 : 0;
    if (end) rows.push(run.slice(0, end));
    for (const item of run.slice(end)) rows.push(item);
    run = [];
  }
  for (const item of items) {
    const isBetween = item.type === "reasoning" || (item.type === "tool" && isHidden(item));
    if (isLook(item) || (isBetween && run.length)) run.push(item);
    else {
      endRun();
      rows.push(item);
    }
  }
  endRun();
  return rows;
}

/** Returns text such as "Read 3 files · 2 searches". */
export function describeRun(run: TranscriptItem[]): string {
  const calls = run.filter(isLook).map(({ call }) => call);
  const files = new Set(calls.filter(({ name }) => READS.includes(name)).map((call) => subjectOf(call))).size;
  const searches = calls.filter(({ name }) => SEARCHES.includes(name)).length;
  return [
    files && tCount(files, "Read {0} file", "Read {0} files"),
    searches && tCount(searches, "{0} search", "{0} searches"),
  ]
    .filter(Boolean)
    .join(" · ");
}

function isLook(item: TranscriptItem): item is ToolItem {
  if (item.type !== "tool" || item.diff || item.images?.length) return false;
  return isExploring(item.call.name) && (item.status === "ok" || item.status === "running");
}
