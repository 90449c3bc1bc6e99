// What a search of a conversation looks at. The chat searches the rows that it has loaded, and the server the rest.

import { withoutResult } from "../checks/wording";
import { isHidden, outputOf, planOf } from "../../state/tool-rows";
import type { ToolItem, TranscriptItem } from "../../state/transcript";
import { subjectOf } from "../../state/wording";

/** A line may break at any space, so one run of white space matches another. */
export function patternOf(query: string): RegExp {
  return new RegExp(
    query
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/\s+/g, "\\s+"),
    "giu",
  );
}

export function countIn(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** The text that a row shows when it is open. */
export function textOfRow(item: TranscriptItem): string {
  return partsOf(item).filter(Boolean).join("\0");
}

function partsOf(item: TranscriptItem): (string | undefined)[] {
  switch (item.type) {
    case "user":
      return [item.message.text, ...item.message.attachments.map(({ comment }) => comment)];
    case "text":
    case "reasoning":
      return [withoutMarkup(item.text)];
    case "mail":
      return [withoutMarkup(item.message.text)];
    case "compaction":
      return [withoutMarkup(item.compaction.summary)];
    case "tool":
      return isHidden(item) ? [] : partsOfTool(item);
    case "notice":
      return [item.text.replaceAll("`", "")];
    case "failure":
      return [item.error.message.replaceAll("`", "")];
    case "check":
      return [item.check.output];
    case "checkpoint":
      return [item.label];
    case "worker":
      return [item.started.title];
    case "report":
      return [item.report.title, withoutMarkup(withoutResult(item.report.text))];
    case "proposal":
      return [item.proposal.status === "pending" ? item.proposal.explanation : item.proposal.title];
    case "memories":
      return item.memories.map(({ title }) => title);
    default:
      return [];
  }
}

function partsOfTool(item: ToolItem): string[] {
  const changed = item.diff?.lines.filter((line) => !line.startsWith("@@")).map((line) => line.slice(1)) ?? [];
  return [subjectOf(item.call), ...changed, withoutMarkup(planOf(item) ?? ""), outputOf(item)];
}

/** Leaves out the marks that a reader does not see, so that "bold words" is found in "**bold** words". */
function withoutMarkup(markdown: string): string {
  return markdown
    .split(/^ *```.*$/m)
    .map((part, index) => (index % 2 ? part : part.replace(/`([^`\n]+)`|\[([^[\]\n]*)\]\([^()\n]*\)|\*\*|~~/g, "$1$2")))
    .join("");
}
