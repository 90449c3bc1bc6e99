import type { ToolCall } from "../../../../shared/protocol/model";
import { asMarkdownText, shortNumber, startOf, subjectOf } from "../../../../shared/state/wording";
import { DROPPED_RESULT, type Conversation, type ConversationEntry } from "../../../core/agent/conversation";
import { pendingContext } from "../../../core/agent/prepare-request";
import type { Step } from "../../../core/agent/step";
import { windowOf } from "../../../platform/models/prices";
import { tokensOfMessages, tokensOfText } from "../../../platform/models/size";

const LISTED_RESULTS = 10;

type ToolEntry = Extract<ConversationEntry, { role: "tool" }>;

export async function runContextCommand(step: Step, args: string): Promise<string> {
  if (!args) return describeContext(step);
  const [, numbers] = /^drop\s+([\d\s,]+)$/i.exec(args) ?? [];
  if (!numbers) return "`/context` lists the largest results, each with the command that drops it.";
  return drop(step, [
    ...new Set(
      numbers
        .split(/[\s,]+/)
        .filter(Boolean)
        .map(Number),
    ),
  ]);
}

async function describeContext(step: Step): Promise<string> {
  const { services, state, conversation } = step;
  const { prompt, notes } = await pendingContext(step);
  const { messages } = conversation;
  const tokensOf = (fits: (entry: ConversationEntry) => boolean): number => tokensOfMessages(messages.filter(fits));
  const toolTokens = (isMcp: boolean): number =>
    prompt.tools.reduce(
      (sum, tool) => sum + (tool.name.startsWith("mcp__") === isMcp ? tokensOfText(JSON.stringify(tool)) : 0),
      0,
    );
  const noteTokens = notes.map(({ key, text }) => [key, tokensOfText(text)] as const);
  const unsent = notes.filter(({ key }) => !conversation.context.has(key));
  const parts = Object.entries({
    "System prompt": tokensOfText(prompt.system),
    Tools: toolTokens(false),
    "MCP tools": toolTokens(true),
    "Instructions and notes":
      tokensOf(({ origin }) => origin === "note") +
      tokensOfMessages(unsent.map(({ text }) => ({ role: "user", text }))),
    Summary: tokensOf(({ origin }) => origin === "summary"),
    Messages: tokensOf(({ role, origin }) => role === "user" && origin !== "note" && origin !== "summary"),
    Replies: tokensOf(({ role }) => role === "assistant"),
    "Tool results": tokensOf(({ role }) => role === "tool"),
  }).filter(([, tokens]) => tokens);
  const total = parts.reduce((sum, [, tokens]) => sum + tokens, 0);
  const endpoint = await services.models
    .endpoint((await services.settings.user()).settings, state.model)
    .catch(() => undefined);
  const window = state.context.window ?? (endpoint && (await windowOf(endpoint)));
  const share = window ? ` of ${shortNumber(window)} (${Math.round((100 * total) / window)}%)` : "";
  const rows = parts.map(([name, tokens]) => `| ${name} | ${shortNumber(tokens)} |`);
  const loaded = noteTokens
    .toSorted((a, b) => b[1] - a[1])
    .map(([key, tokens]) => `${asMarkdownText(key)} (${shortNumber(tokens)})`);
  return [
    `**The context holds about ${shortNumber(total)} tokens${share}.**`,
    ["| Part | Tokens |", "| --- | ---: |", ...rows].join("\n"),
    `Instructions and notes: ${loaded.join(" · ")}`,
    ...largestResults(conversation),
  ].join("\n\n");
}

function largestResults(conversation: Conversation): string[] {
  const calls = callsOf(conversation);
  const lines = droppable(conversation)
    .filter((entry) => tokensOfMessages([entry]) > tokensOfText(DROPPED_RESULT))
    .toSorted((a, b) => tokensOfMessages([b]) - tokensOfMessages([a]))
    .slice(0, LISTED_RESULTS)
    .map(
      (entry) =>
        `- ${labelOf(calls.get(entry.callId))} · ${shortNumber(tokensOfMessages([entry]))} tokens · \`/context drop ${entry.seq}\``,
    );
  return lines.length ? ["The largest results:", lines.join("\n")] : [];
}

async function drop({ runner, conversation }: Step, seqs: number[]): Promise<string> {
  const entries = droppable(conversation).filter(({ seq }) => seqs.includes(seq));
  const missing = seqs.find((seq) => !entries.some((entry) => entry.seq === seq));
  if (missing !== undefined)
    return `The context has no result ${missing}, so nothing was dropped. \`/context\` lists them.`;
  const freed = Math.max(0, tokensOfMessages(entries) - entries.length * tokensOfText(DROPPED_RESULT));
  const callIds = entries.map(({ callId }) => callId);
  await runner.append(({ context }) => [
    { type: "context.resultsDropped", callIds, tokensAfter: Math.max(0, context.tokens - freed) },
  ]);
  const calls = callsOf(conversation);
  const labels = callIds.map((callId) => labelOf(calls.get(callId)));
  return `Dropped the result of ${labels.join(", ")}, which frees about ${shortNumber(freed)} tokens.`;
}

function droppable({ messages }: Conversation): ToolEntry[] {
  return messages.filter((entry): entry is ToolEntry => entry.role === "tool" && !entry.isCleared);
}

function callsOf({ messages }: Conversation): Map<string, ToolCall> {
  const parts = messages.flatMap((entry) => (entry.role === "assistant" ? entry.parts : []));
  return new Map(parts.flatMap((part) => (part.type === "toolCall" ? [[part.call.callId, part.call]] : [])));
}

function labelOf(call: ToolCall | undefined): string {
  return asMarkdownText(call ? startOf(`${call.name} ${subjectOf(call)}`) : "A call");
}
