import { tagged } from "../../../shared/state/tagged";
import { truncateMiddle } from "../../../shared/util/truncate";
import type { Endpoint } from "../../platform/models/request";
import { tokensOfText } from "../../platform/models/size";
import { askAside } from "../agent/call-model";
import type { Entry } from "../agent/conversation";
import type { Step } from "../agent/step";
import prompt from "./summary-prompt.md";

const MAX_PIECE_CHARACTERS = 8000;
const MIN_PIECE_CHARACTERS = 200;
/** What the user said, and an earlier summary, are cut last. */
const PRECIOUS_WEIGHT = 10;

export async function summarise(
  step: Step,
  endpoint: Endpoint,
  entries: Entry[],
  maxTokens: number,
  instructions: string,
): Promise<string> {
  const { conversation } = step;
  const uncovered = conversation.withMemory(entries);
  if (conversation.memory && uncovered.length === 1 && !instructions && !step.state.compactionFailures)
    return conversation.memory.notes;
  const { system, text } = summaryRequest(uncovered, maxTokens, instructions);
  return askAside(step, endpoint, system, text);
}

export function summaryRequest(
  entries: Entry[],
  maxTokens: number,
  instructions = "",
): { system: string; text: string } {
  const ask = `Summarise the conversation above.${instructions && ` The user adds: ${instructions}`}`;
  return { system: prompt, text: `${tagged("transcript", {}, transcriptOf(entries, maxTokens))}\n\n${ask}` };
}

/** Plain text, which any provider takes. It is made to fit by cutting the longest pieces first. */
export function transcriptOf(entries: Entry[], maxTokens: number): string {
  const pieces = entries
    .filter(({ origin }) => origin !== "note")
    .map((entry) => ({ text: textOf(entry), weight: entry.origin ? PRECIOUS_WEIGHT : 1 }));
  for (let limit = MAX_PIECE_CHARACTERS; ; limit /= 2) {
    const text = pieces.map(({ text, weight }) => truncateMiddle(text, limit * weight)).join("\n\n");
    const excess = tokensOfText(text) / maxTokens;
    if (excess <= 1 || limit < MIN_PIECE_CHARACTERS) return truncateMiddle(text, text.length / excess);
  }
}

function textOf(entry: Entry): string {
  if (entry.role === "tool") return tagged(entry.isError ? "tool-error" : "tool-result", {}, entry.text);
  if (entry.role === "user") return entry.origin === "user" ? tagged("user", {}, entry.text) : entry.text;
  const said = entry.parts.flatMap((part) =>
    part.type === "toolCall" ? `${part.call.name} ${part.call.arguments}` : part.type === "text" ? part.text : [],
  );
  return tagged("agent", {}, said.join("\n"));
}
