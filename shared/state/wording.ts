// Formats values as text for the user, so that every client words the same thing in the same way.

import type { Branch } from "../features/tree/protocol";
import type { Approval } from "../protocol/approval";
import type { ReplyPart, ToolCall } from "../protocol/model";
import type { PermissionMode, Rule } from "../protocol/permissions";
import { textHead, truncate } from "../util/truncate";
import { t } from "./language";
import { pathsInPatch } from "./diffs";

/** Returns text such as "2 files". It is always English, for the server and the command line. A view uses `tCount`. */
export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function describeRule({ toolName, pattern }: Rule): string {
  return pattern ? `${toolName}(${pattern})` : toolName;
}

export const MODES: Record<PermissionMode, [short: string, long: string]> = {
  default: ["Ask", "Ask before edits and commands"],
  acceptEdits: ["Edit", "Accept edits, ask before commands"],
  auto: ["Auto", "Auto: edit, and run commands in a sandbox"],
  plan: ["Plan", "Plan: read only"],
  bypassPermissions: ["Bypass", "Bypass: never ask"],
};

export function describeRequest(
  { access, subject, asker, toolName }: Pick<Approval, "access" | "subject" | "asker"> & { toolName?: string },
  who = asker ? t("The agent {0}", asker.name) : "Tiller",
): string {
  const what = revealHidden(subject);
  return {
    read: t("{0} wants to read {1}", who, what),
    write: t("{0} wants to change {1}", who, what),
    execute: t("{0} wants to run {1}", who, what),
    fetch:
      toolName === "WebSearch"
        ? t("{0} wants to search the web for {1}", who, what)
        : t("{0} wants to fetch {1}", who, what),
    network: t("{0} wants to connect to {1}", who, what),
    call: t("{0} wants to call {1}", who, what),
    answer: t("{0} wants to ask you: {1}", who, what),
  }[access];
}

/** Spells out control and direction characters, with which a command could look like another. */
export function revealHidden(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2060]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** Parses a call's arguments. The result is empty if the model wrote something other than a JSON object. */
export function inputOf(call: ToolCall): Record<string, unknown> {
  try {
    const input: unknown = JSON.parse(call.arguments);
    return input && typeof input === "object" && !Array.isArray(input) ? (input as Record<string, unknown>) : {};
  } catch {
    return {};
  }
}

const SUBJECTS = [
  "command",
  "symbol",
  "file_path",
  "notebook_path",
  "pattern",
  "url",
  "query",
  "skill",
  "description",
  "to",
  "task_id",
  "path",
  "bash_id",
];

/** What a call is about, in one line, such as its command, file or pattern. */
export function subjectOf(call: ToolCall, names = SUBJECTS): string {
  const input = inputOf(call);
  if (call.name === "apply_patch") return pathsInPatch(input.input).join(", ");
  if (call.name === "Browser") {
    const words = ["action", "url", "ref", "text", "key", "size"].map((name) => input[name]);
    return words.filter((word) => typeof word === "string").join(" ");
  }
  return names.map((name) => input[name]).find((value) => typeof value === "string") ?? "";
}

export interface Totals {
  added: number;
  removed: number;
}

/** Makes a path inside `folder` relative. A webview has no `node:path`, and may show the paths of another system. */
export function shortPath(folder: string, path: string): string {
  const slashed = (text: string): string => text.replaceAll("\\", "/");
  return slashed(path).startsWith(`${slashed(folder)}/`) ? path.slice(folder.length + 1) : path;
}

export function totalsOf(files: Totals[]): Totals {
  const sum = (key: keyof Totals): number => files.reduce((total, file) => total + file[key], 0);
  return { added: sum("added"), removed: sum("removed") };
}

export function describeLines({ added, removed }: Totals): string {
  return `+${added} −${removed}`;
}

/** The name of the slash command that a message seems to be. A path such as `/usr/bin` is none. */
export function commandNameIn(text: string): string | undefined {
  return /^\s*\/(\p{L}[\p{L}\p{M}\p{N}_:.-]{0,99})(?:\s|$)/u.exec(text)?.[1];
}

export function describeRange({ startLine, endLine }: { startLine: number; endLine: number }): string {
  return startLine === endLine ? String(startLine) : `${startLine}-${endLine}`;
}

export function secondsUntil(time: number, now = Date.now()): number {
  return Math.max(0, Math.ceil((time - now) / 1000));
}

/** Returns "search (github)" for `mcp__github__search`. Any other name stays as it is. */
export function describeMcpTool(name: string): string {
  return name.replace(/^mcp__(.+?)__(.+)/, "$2 ($1)");
}

export function shortNumber(amount: number): string {
  return amount.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

const START_LENGTH = 80;

/** The start of a text, on one line. */
export function startOf(text: string): string {
  const line = textHead(text.trim(), 4 * START_LENGTH).replace(/\s+/g, " ");
  // The limit is in code points, so that a title of emoji is as long as any other.
  const length = Array.from(line).slice(0, START_LENGTH).join("").length;
  return truncate(line, length);
}

export function textOfParts(parts: ReplyPart[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** A reply's text, after that of any replies that were cut off and that it continues. */
export function wholeTextOf({ parts, continues = "" }: { parts: ReplyPart[]; continues?: string }): string {
  return continues + textOfParts(parts);
}

/** Says what a turn waits for after `turn.waitingForKey`. */
export function describeMissingKey(provider: string): string {
  return provider === "editor"
    ? t("No editor window offers this model. This turn continues when one does.")
    : t("There is no API key for {0}. This turn continues once you enter one in the editor.", provider);
}

/** Returns the first `limit` items, followed by "and N more" if any were left out. */
export function firstOf(items: string[], limit = 10): string[] {
  return items.length > limit ? [...items.slice(0, limit), t("and {0} more", items.length - limit)] : items;
}

/** Puts text on one line, and escapes everything that Markdown would interpret. */
export function asMarkdownText(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>#!|~&]/g, "\\$&");
}

export function nameOfBranch({ kind, label, title, parentId }: Branch): string {
  if (label) return label;
  if (kind === "rewound") return t("Rewound");
  if (parentId) return t("Fork");
  return title || t("New chat");
}

/** Returns the depth of each branch in the tree. A branch must come after its parent. */
export function depthsOf(branches: Branch[]): number[] {
  const depths = new Map<string | null, number>();
  for (const { branchId, parentId } of branches) depths.set(branchId, (depths.get(parentId) ?? -1) + 1);
  return [...depths.values()];
}

export function describeDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return t("{0} s", seconds);
  return seconds < 7200 ? t("{0} min", Math.round(seconds / 60)) : t("{0} h", (seconds / 3600).toFixed(1));
}

export function describeCost(usd: number | null, isEstimate = false): string {
  return usd === null ? t("cost unknown") : `${isEstimate ? "≈" : ""}$${usd.toFixed(usd < 1 ? 3 : 2)}`;
}
