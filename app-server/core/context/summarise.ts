import { tagged } from "../../../shared/state/tagged";
import { truncateMiddle } from "../../../shared/util/truncate";
import type { Endpoint } from "../../platform/models/request";
import { tokensOfText } from "../../platform/models/size";
import { askForCompleteAnswer } from "../agent/call-model";
import type { ConversationEntry } from "../agent/conversation";
import type { Step } from "../agent/step";
import prompt from "./summary-prompt.md";

const MAX_PIECE_CHARACTERS = 8000;
const MIN_PIECE_CHARACTERS = 200;
/**
 * The user's messages and an earlier summary may be this many times longer than other pieces before they are truncated.
 */
const IMPORTANT_WEIGHT = 10;

export async function summarise(
  step: Step,
  endpoint: Endpoint,
  entries: ConversationEntry[],
  maxTokens: number,
  instructions: string,
): Promise<string> {
  const { conversation } = step;
  const uncovered = conversation.withMemory(entries);
  if (conversation.memory && uncovered.length === 1 && !instructions && !step.state.compactionFailures)
    return conversation.memory.notes;
  const { system, text } = summaryRequest(uncovered, maxTokens, instructions);
  return askForCompleteAnswer(step, endpoint, system, text);
}

export function summaryRequest(
  entries: ConversationEntry[],
  maxTokens: number,
  instructions = "",
): { system: string; text: string } {
  const ask = `Summarise the conversation above.${instructions && ` The user adds: ${instructions}`}`;
  return { system: prompt, text: `${tagged("transcript", {}, transcriptOf(entries, maxTokens))}\n\n${ask}` };
}

/**
 * Renders the entries as plain text, which any provider accepts. The longest pieces are truncated first to make it fit.
 */
export function transcriptOf(entries: ConversationEntry[], maxTokens: number): string {
  const pieces = entries
    .filter(({ origin }) => origin !== "note")
    .map((entry) => ({ text: entryText(entry), weight: entry.origin ? IMPORTANT_WEIGHT : 1 }));
  for (let limit = MAX_PIECE_CHARACTERS; ; limit /= 2) {
    const text = pieces.map(({ text, weight }) => truncateMiddle(text, limit * weight)).join("\n\n");
    const excess = tokensOfText(text) / maxTokens;
    if (excess <= 1 || limit < MIN_PIECE_CHARACTERS) return truncateMiddle(text, text.length / excess);
  }
}

export function entryText(entry: ConversationEntry): string {
  if (entry.role === "tool") return tagged(entry.isError ? "tool-error" : "tool-result", {}, entry.text);
  if (entry.role === "user") return entry.origin === "user" ? tagged("user", {}, entry.text) : entry.text;
  const texts = entry.parts.flatMap((part) => {
    if (part.type === "toolCall") return `${part.call.name} ${part.call.arguments}`;
    return part.type === "text" ? part.text : [];
  });
  return tagged("agent", {}, texts.join("\n"));
}
