// Applies the hunks of one file. Only the lines that a hunk adds or removes change, so the others keep their bytes.

import { splitLines } from "../../../platform/environment/text";
import { withEdits, type LineEdit } from "../../files/lines";
import { plainForm } from "../../files/look-alikes";
import { editableText } from "../editable-text";
import { describeNearest } from "../nearest-passage";
import { withOwnCharacters } from "../own-characters";
import { ToolError } from "../tool";
import { oldTexts, SearchedLines, type Match } from "./find-hunk";
import type { Hunk } from "./parse";

const MAX_LISTED_MATCHES = 10;

interface Candidates {
  matches: Match[];
  /** An anchor says that the first match is meant. */
  isAnchored: boolean;
}

/** `mask` hides the secrets in what an error shows of the file. */
export function applyHunks(name: string, bytes: Uint8Array, given: Hunk[], mask = (text: string) => text): Uint8Array {
  const file = editableText(name, bytes);
  const hunks = given.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map(({ sign, text }) => ({ sign, text: sign === "+" ? file.added(text) : file.quoted(text) })),
  }));
  // The last line gets an ending for the time being, so that lines can be added after it.
  const lacksEnding = /[^\n]$/.test(file.text);
  const lastEnding = file.text[file.text.lastIndexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
  const lines = splitLines(lacksEnding ? file.text + lastEnding : file.text);
  const searched = new SearchedLines(lines.map(withoutEnding));
  const refusal = (index: number, reason: string): ToolError =>
    new ToolError(`Nothing was changed. ${hunks.length > 1 ? `Hunk ${index + 1}` : "The hunk"} for ${name} ${reason}`);

  const edits: LineEdit[] = [];
  let cursor = 0;
  for (const [index, hunk] of hunks.entries()) {
    const { matches, isAnchored } = candidatesFor(searched, hunk, cursor);
    const ahead = matches.filter((match) => firstChange(match) >= cursor);
    const [match, second] = ahead.length ? ahead : matches;
    if (!match) {
      const elsewhere = searched.find({ ...hunk, isAtEnd: false }, 0).length > 0;
      const where = hunk.isAtEnd ? "at the end of the file" : `below "${hunk.anchors.at(-1)}"`;
      const nearest = describeNearest(mask(file.text), mask(oldTexts(hunk.lines).join("\n")));
      throw refusal(index, `does not fit${elsewhere ? ` ${where}` : ""}. ${nearest}`);
    }
    // Hunks come in the file's order, so a later place is ruled out if the hunks that follow would not fit after it.
    if (second && !isAnchored && (!ahead.length || fitInOrder(searched, hunks.slice(index + 1), lastChange(second)))) {
      const numbers = (ahead.length ? ahead : matches).slice(0, MAX_LISTED_MATCHES).map(({ start }) => start + 1);
      const advice = "Give more unchanged lines, or put the line of its class or function after @@.";
      throw refusal(index, `fits more than once, at lines ${numbers.join(", ")}. ${advice}`);
    }
    const own = editsOf(match, lines);
    if (own.some((edit) => edits.some(({ start, end }) => edit.start < end && start < edit.end)))
      throw refusal(index, "changes lines that an earlier hunk changes too. Join the two.");
    edits.push(...own);
    cursor = lastChange(match);
  }
  const text = withEdits(
    lines,
    edits.sort((a, b) => a.start - b.start || a.end - b.end),
  ).join("");
  return file.toBytes(lacksEnding ? withoutEnding(text) : text);
}

function candidatesFor(searched: SearchedLines, hunk: Hunk, cursor: number): Candidates {
  let anchorAt = -1;
  for (const anchor of hunk.anchors) {
    // Several hunks in one function each name it, so an anchor may lie before the last hunk.
    const places = [Math.max(cursor, anchorAt + 1), anchorAt + 1].map((from) => searched.findAnchor(anchor, from));
    anchorAt = places.find((place) => place >= 0) ?? anchorAt;
  }
  const isAnchored = anchorAt >= 0;
  if (oldTexts(hunk.lines).length) return { matches: searched.find(hunk, Math.max(0, anchorAt)), isAnchored };
  // A hunk that only adds lines goes below its anchor, or without one at the end of the file.
  if (hunk.anchors.length && !isAnchored && !hunk.isAtEnd) return { matches: [], isAnchored };
  const start = isAnchored && !hunk.isAtEnd ? anchorAt + 1 : searched.lines.length;
  return { matches: [{ start, lines: hunk.lines }], isAnchored };
}

function fitInOrder(searched: SearchedLines, hunks: Hunk[], from: number): boolean {
  let cursor = from;
  for (const hunk of hunks) {
    const { matches } = candidatesFor(searched, hunk, cursor);
    const match = matches.find((one) => firstChange(one) >= cursor);
    if (!match) return false;
    cursor = lastChange(match);
  }
  return true;
}

/** The index in the file of the first line that the hunk changes. Unchanged lines may be shared with the hunk before. */
function firstChange({ start, lines }: Match): number {
  return (
    start +
    Math.max(
      0,
      lines.findIndex(({ sign }) => sign !== " "),
    )
  );
}

/** The index after the last line that the hunk changes. A hunk that changes none only says where the next one lies. */
function lastChange({ start, lines }: Match): number {
  const last = lines.findLastIndex(({ sign }) => sign !== " ");
  return start + oldTexts(last < 0 ? lines : lines.slice(0, last + 1)).length;
}

function editsOf({ start, lines: hunk }: Match, lines: string[]): LineEdit[] {
  const runs: { start: number; removed: string[]; added: string[] }[] = [];
  let at = start;
  for (const [index, { sign, text }] of hunk.entries()) {
    if (sign !== " " && (hunk[index - 1]?.sign ?? " ") === " ") runs.push({ start: at, removed: [], added: [] });
    if (sign !== " ") runs.at(-1)?.[sign === "+" ? "added" : "removed"].push(text);
    if (sign !== "+") at++;
  }
  return runs.map(({ start: from, removed, added }) => {
    const end = from + removed.length;
    const own = lines.slice(from, end).map(withoutEnding);
    const ending = (lines[from] ?? lines[from - 1])?.endsWith("\r\n") ? "\r\n" : "\n";
    return { start: from, end, lines: inOwnCharacters(own, removed, added).map((text) => text + ending) };
  });
}

function inOwnCharacters(ownLines: string[], removed: string[], added: string[]): string[] {
  const joined = (texts: string[]): string => texts.map((text) => text.trimEnd()).join("\n");
  const own = joined(ownLines);
  const quoted = joined(removed);
  if (!added.length || own === quoted || plainForm(own) !== plainForm(quoted)) return added;
  return withOwnCharacters(own, quoted, added.join("\n")).split("\n");
}

function withoutEnding(text: string): string {
  return text.endsWith("\r\n") ? text.slice(0, -2) : text.replace(/\n$/, "");
}
