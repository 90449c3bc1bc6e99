import type { SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { addToTranscript, type TranscriptItem } from "../../../../shared/state/transcript";
import { asMarkdownText, startOf, subjectOf } from "../../../../shared/state/wording";

export function markdownOf({ title, createdAt }: SessionState, events: SessionEvent[]): string {
  // A call and its result lie within one turn, so each turn is folded separately, which keeps the cost from growing
  // quadratically.
  const turns: SessionEvent[][] = [[]];
  for (const event of events) {
    if (event.type === "message.delivered") turns.push([]);
    turns.at(-1)?.push(event);
  }
  const shown = turns
    .flatMap((turn) => turn.reduce(addToTranscript, []))
    .map((item) => ({ isUser: item.type === "user", blocks: blocksOf(item) }))
    .filter(({ blocks }) => blocks.length);
  const blocks = shown.flatMap(({ isUser, blocks }, index) =>
    shown[index - 1]?.isUser && !isUser ? ["## Tiller", ...blocks] : blocks,
  );
  return `${[`# ${asMarkdownText(title || "New chat")}`, new Date(createdAt).toISOString(), ...blocks].join("\n\n")}\n`;
}

function blocksOf(item: TranscriptItem): string[] {
  switch (item.type) {
    case "user": {
      const { text, attachments } = item.message;
      const attached = attachments.map(
        ({ path, lines, comment }) => `- ${asMarkdownText([path, lines, comment].filter(Boolean).join(": "))}`,
      );
      return ["## You", `> ${text.replace(/\r\n?|\n/g, "\n> ")}`, ...(attached.length ? [attached.join("\n")] : [])];
    }
    case "text":
      return [item.text];
    case "tool": {
      const heading = `**${item.call.name}** ${asMarkdownText(startOf(subjectOf(item.call)))}${item.status === "ok" ? "" : ` (${item.status})`}`;
      return [heading, item.diff ? fenced(item.diff.lines.join("\n"), "diff") : fenced(item.output)];
    }
    case "mail":
      return [`**From ${asMarkdownText(item.message.from?.name ?? "")}**`, fenced(item.message.text)];
    case "check":
      return [`**The goal's check ${item.check.passed ? "passed" : "failed"}**`, fenced(item.check.output)];
    case "notice":
      return [`_${asMarkdownText(item.text)}_`];
    case "failure":
      return [`_Failed: ${asMarkdownText(item.error.message)}_`];
    default:
      return [];
  }
}

/** The fence is longer than any run of backticks in the text, so the text cannot close it. */
function fenced(text: string, language = ""): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}${language}\n${text}\n${fence}`;
}
