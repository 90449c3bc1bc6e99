// Reads the patch format that OpenAI's models are trained on.

import { textHead } from "../../../../shared/util/truncate";
import { ToolError } from "../tool";

export interface HunkLine {
  sign: " " | "-" | "+";
  text: string;
}

export interface Hunk {
  /** The lines after `@@`, outermost first. The hunk lies below them. */
  anchors: string[];
  lines: HunkLine[];
  isAtEnd: boolean;
}

export type Operation =
  | { kind: "add"; path: string; text: string }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: Hunk[] };

/** A line of the patch, with its number for errors. */
type Line = { text: string; number: number };

const BEGIN = /^\s*\*\*\* Begin Patch\b/;
/** With a space before it, this would be an unchanged line of a file that is about patches. */
const END = /^\*\*\* End Patch[\s*]*$/;
const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File:(.*)$/;
const MOVE = /^\*\*\* Move to:(.*)$/;
const END_OF_FILE = /^\*\*\* End of File\s*$/;
/** Models sometimes add the line numbers of a unified diff, which they cannot be trusted to get right. */
const HUNK_HEADER = /^@@(?: *-\d+(?:,\d+)? \+\d+(?:,\d+)? @@)?(.*?)(?:@@)?\s*$/;
const MAX_FILES = 200;

export function parsePatch(patch: string): Operation[] {
  const sections: { header: Line; body: Line[] }[] = [];
  for (const line of linesInEnvelope(patch)) {
    if (FILE_HEADER.test(line.text)) sections.push({ header: line, body: [] });
    else if (sections.length) sections.at(-1)?.body.push(line);
    else if (line.text.trim())
      throw mistake(line, "Expected `*** Add File: `, `*** Update File: ` or `*** Delete File: `, with a path.");
  }
  if (!sections.length) throw new ToolError("The patch names no file.");
  if (sections.length > MAX_FILES) throw new ToolError(`A patch can change at most ${MAX_FILES} files. Split it.`);
  return sections.map(({ header, body }) => operationOf(header, withoutBlankEnd(body)));
}

/** What surrounds the envelope, such as a code fence or a heredoc, is ignored. Several envelopes make one patch. */
function linesInEnvelope(patch: string): Line[] {
  const lines = patch.split(/\r?\n/).map((text, index) => ({ text, number: index + 1 }));
  const start = lines.findIndex(({ text }) => BEGIN.test(text));
  if (start < 0) throw new ToolError("The patch must start with the line `*** Begin Patch`.");
  const end = lines.findLastIndex(({ text }) => END.test(text));
  if (end < lines.findLastIndex(({ text }) => /^\*\*\* \w+ (File|Patch)/.test(text)) || end < start)
    throw new ToolError("The patch must end with the line `*** End Patch`. If it was cut off, send smaller ones.");
  return lines.slice(start + 1, end).filter(({ text }) => !END.test(text) && !/^\*\*\* Begin Patch/.test(text));
}

function operationOf(header: Line, body: Line[]): Operation {
  const [, kind, given = ""] = FILE_HEADER.exec(header.text) ?? [];
  const path = pathIn(header, given);
  if (kind === "Add") return { kind: "add", path, text: addedText(body) };
  if (kind === "Delete") {
    const stray = body.find(({ text }) => !/^(-|@@)/.test(text));
    if (stray) throw mistake(stray, "Nothing follows `*** Delete File:`.");
    return { kind: "delete", path };
  }
  const [first = header] = body;
  const target = MOVE.exec(first.text)?.[1];
  const moveTo = target === undefined ? undefined : pathIn(first, target);
  const hunks = hunksOf(moveTo ? body.slice(1) : body);
  if (!moveTo && !hunks.some(({ lines }) => lines.some(({ sign }) => sign !== " ")))
    throw mistake(header, "No line that starts with + or - follows it.");
  return { kind: "update", path, moveTo, hunks };
}

function pathIn(line: Line, given: string): string {
  if (!given.trim()) throw mistake(line, "The path is missing.");
  return given.trim();
}

function addedText(body: Line[]): string {
  const lines = body.filter(({ text }) => !END_OF_FILE.test(text) && text !== "@@");
  const stray = lines.find(({ text }) => text && !text.startsWith("+"));
  if (stray) throw mistake(stray, "Each line of a new file starts with +.");
  return lines.map(({ text }) => `${text.slice(1)}\n`).join("");
}

function hunksOf(body: Line[]): Hunk[] {
  const groups: { anchors: string[]; body: Line[]; isAtEnd: boolean }[] = [];
  for (const line of body) {
    const anchor = HUNK_HEADER.exec(line.text)?.[1]?.trim();
    let group = groups.at(-1);
    if (group && END_OF_FILE.test(line.text)) {
      group.isAtEnd = true;
      continue;
    }
    if (!group || group.isAtEnd || (anchor !== undefined && group.body.length))
      groups.push((group = { anchors: [], body: [], isAtEnd: false }));
    if (anchor) group.anchors.push(anchor);
    if (anchor === undefined && !line.text.startsWith("\\ No newline")) group.body.push(line);
  }
  return groups
    .map(({ anchors, body: own, isAtEnd }) => ({ anchors, lines: withoutBlankEnd(own).map(hunkLineOf), isAtEnd }))
    .filter(({ lines }) => lines.length);
}

/** Models leave out the space before an unchanged line that is empty. */
function hunkLineOf(line: Line): HunkLine {
  const sign = line.text[0] ?? " ";
  if (sign === " " || sign === "-" || sign === "+") return { sign, text: line.text.slice(1) };
  throw mistake(line, "Each line of a hunk starts with a space, - or +.");
}

function withoutBlankEnd(lines: Line[]): Line[] {
  return lines.slice(0, lines.findLastIndex(({ text }) => text !== "") + 1);
}

function mistake({ text, number }: Line, advice: string): ToolError {
  return new ToolError(`Nothing was changed. Line ${number} of the patch is "${textHead(text, 100)}". ${advice}`);
}
