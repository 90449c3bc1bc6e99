// Words what a step has found for the model, within a bounded size. Text is masked before it is cut.

import { structuredPatch } from "diff";
import { oneLine, truncate } from "../../../../shared/util/truncate";
import type { BlockedHost, BrowserResult, ConsoleEntry } from "../../../platform/environment/browser/calls";
import type { BrowserInput } from "./input";

const TREE_CHARACTERS = 16_000;
const LINE_CHARACTERS = 4000;
/** A tree this short is shown whole after each step, as a model reads that better than its changes. */
const SHORT_TREE_CHARACTERS = 2000;
const MAX_CHANGED_LINES = 400;
const CONSOLE_CHARACTERS = { new: 4000, all: 20_000 };
const MAX_NEW_LOGS = 20;
const ENTRY_CHARACTERS = 1000;
const VALUE_CHARACTERS = 10_000;
const MAX_NAMED_HOSTS = 30;
const LABELS: Record<ConsoleEntry["level"], string> = {
  error: "error",
  request: "failed request",
  warning: "warning",
  log: "log",
};

type Mask = (text: string) => string;

export function describeResult(
  result: BrowserResult,
  { action, offset }: BrowserInput,
  mask: Mask,
): { output: string; isFailure: boolean } {
  const { problem, page, value, tree, treeBefore, notes = [], blocked = [] } = result;
  const short = (text: string): string => oneLine(mask(text), 600);
  const status = (page?.status ?? 0) >= 400 ? ` (status ${page?.status})` : "";
  const entries = describeConsole(result.console ?? [], action === "console" ? "all" : "new", mask);
  const before = treeBefore === undefined ? undefined : linesOf(mask(treeBefore));
  const parts = [
    problem && short(problem),
    value !== undefined && `Value: ${truncate(mask(value), VALUE_CHARACTERS)}`,
    page && `Page: ${short(page.url)}${page.title ? ` "${short(page.title)}"` : ""}${status}`,
    ...notes.map(short),
    ...describeBlocked(blocked).map(mask),
    entries || (action === "console" && "The console is empty, and no request has failed."),
    tree !== undefined && describeTree(linesOf(mask(tree)), before, offset || 1, Boolean(problem)),
  ];
  return { output: parts.filter(Boolean).join("\n"), isFailure: Boolean(problem) };
}

function describeBlocked(blocked: BlockedHost[]): string[] {
  const unapproved = blocked.filter(({ reason }) => !reason).map(({ host }) => host);
  const more = unapproved.length > MAX_NAMED_HOSTS ? ` and ${unapproved.length - MAX_NAMED_HOSTS} more` : "";
  const listed = `Blocked, as the user has not allowed them: ${unapproved.slice(0, MAX_NAMED_HOSTS).join(", ")}${more}.`;
  const denied = blocked.filter(({ reason }) => reason).slice(0, 5);
  return [
    ...(unapproved.length ? [`${listed} If the page needs some, open it again with those in hosts, which asks.`] : []),
    ...denied.map(({ host, reason }) => `Blocked ${host}: ${reason}.`),
  ];
}

/** If there is no room for all, the graver entries win. They stay in the order in which they came. */
function describeConsole(entries: ConsoleEntry[], which: "new" | "all", mask: Mask): string {
  const levels = Object.keys(LABELS);
  const lines = entries.map(({ level, text, count }) => ({
    rank: levels.indexOf(level),
    text: `[${LABELS[level]}] ${truncate(mask(text), ENTRY_CHARACTERS)}${count > 1 ? ` (${count} times)` : ""}`,
  }));
  let size = 0;
  const logs = lines.filter(({ rank }) => rank === levels.indexOf("log"));
  const old = which === "new" ? logs.slice(0, -MAX_NEW_LOGS) : [];
  const byRank = lines.filter((line) => !old.includes(line)).toSorted((a, b) => a.rank - b.rank);
  const kept = new Set(byRank.filter(({ text }) => (size += text.length) <= CONSOLE_CHARACTERS[which]));
  const hint = which === "new" ? " The action console shows more." : "";
  return [
    ...(lines.length ? ["Console:"] : []),
    ...lines.filter((line) => kept.has(line)).map(({ text }) => text),
    ...(kept.size < lines.length ? [`(${lines.length - kept.size} more are left out.${hint})`] : []),
  ].join("\n");
}

function describeTree(lines: string[], before: string[] | undefined, offset: number, hasFailed: boolean): string {
  const text = lines.join("\n");
  if (before?.join("\n") === text && !(hasFailed && text.length <= SHORT_TREE_CHARACTERS))
    return "The page has not changed.";
  if (!text) return "(The page shows nothing.)";
  const changes = before && text.length > SHORT_TREE_CHARACTERS && changesBetween(before, lines);
  if (changes && changes.length < Math.min(text.length / 2, TREE_CHARACTERS)) return `What changed:\n${changes}`;

  if (offset > lines.length) return `The page has only ${lines.length} lines.`;
  let size = 0;
  const shown = lines.slice(offset - 1).filter((line) => (size += line.length + 1) <= TREE_CHARACTERS);
  const next = offset + shown.length;
  const rest = `(Lines ${offset}-${next - 1} of ${lines.length}. Continue with the action read and offset=${next}.)`;
  return [...shown, ...(next <= lines.length ? [rest] : [])].join("\n");
}

function changesBetween(before: string[], after: string[]): string | undefined {
  const textOf = (lines: string[]): string => `${lines.join("\n").replace(/^( *)- /gm, "$1")}\n`;
  const options = { context: 2, maxEditLength: MAX_CHANGED_LINES };
  const patch = structuredPatch("", "", textOf(before), textOf(after), "", "", options);
  return patch?.hunks.map(({ lines }) => lines.join("\n")).join("\n…\n");
}

/** Leaves out the wrappers that have no name, which are half of a real page's lines, and what a role already implies. */
function linesOf(tree: string): string[] {
  const wrappers: number[] = [];
  return tree.split("\n").flatMap((line) => {
    const depth = line.search(/\S/);
    while ((wrappers.at(-1) ?? -1) >= depth && wrappers.length) wrappers.pop();
    if (/^ *- generic( \[active\])?( \[ref=\w+\])?:?$/.test(line)) wrappers.push(depth);
    if (depth < 0 || wrappers.at(-1) === depth) return [];
    const plain = /^ *- (link|button)\b/.test(line) ? line.replace(" [cursor=pointer]", "") : line;
    return truncate(plain.slice(2 * wrappers.length), LINE_CHARACTERS);
  });
}
