import { diffArrays } from "diff";
import { splitLines } from "../../platform/environment/text";
import { findLookAlikes } from "../files/look-alikes";
import { editableText, INDENT_CONVERSIONS } from "./editable-text";
import { describeNearest } from "./nearest-passage";
import { withOwnCharacters } from "./own-characters";
import { ToolError } from "./tool";

export interface Replacement {
  find: string;
  replace: string;
  all: boolean;
  /** Hides the secrets in what an error shows of the file. */
  mask?: (text: string) => string;
  /** Called with the file's own text of the passage, and may throw to refuse it. */
  check?: (passage: string) => void;
}

const MAX_LISTED_MATCHES = 10;
/** Past this, finding the lines that are only quoted would take seconds. */
const MAX_CHANGED_LINES = 2000;

/** Replaces a passage, and changes no other byte. A model writes `\n`, and means the file's own line ending. */
export function replaceInFile(name: string, bytes: Uint8Array, edit: Replacement): Uint8Array {
  const { all, mask = (text) => text } = edit;
  const file = editableText(name, bytes);
  const source = file.text;
  const plain = withLf(source);
  const meant = withLf(file.added(edit.replace));
  const given = withLf(file.quoted(edit.find));
  if (given === meant)
    throw new ToolError("That changes nothing. Edit keeps the file's line endings; to convert them, use a command.");
  if (!given) throw new ToolError("old_string is empty.");
  const misquoted = (): [string, string] | undefined =>
    reindented(plain, given, meant) ??
    withTrailingSpaces(plain, given, meant) ??
    (file.isUtf8 ? lookAlike(name, plain, given, meant) : undefined);
  const [wanted, replacement] = (plain.includes(given) ? undefined : misquoted()) ?? [given, meant];

  const starts: number[] = [];
  for (let at = plain.indexOf(wanted); at >= 0; at = plain.indexOf(wanted, at + (all ? wanted.length : 1))) {
    if (!file.isUtf8 && mayBeInsideCharacter(plain, at))
      throw new ToolError(
        `${name} is not UTF-8, and the passage may begin inside a character. Begin it at the start of its line.`,
      );
    starts.push(at);
    if (starts.length > MAX_LISTED_MATCHES && !all) break;
  }
  if (!starts.length) throw new ToolError(`old_string is not in ${name}. ${describeNearest(mask(plain), mask(given))}`);
  if (starts.length > 1 && !all) {
    throw new ToolError(
      `old_string is in ${name} more than once, at lines ${lineNumbers(plain, starts)}. Quote more of it, or set replace_all.`,
    );
  }
  edit.check?.(wanted);

  const toSource = offsetsInto(source);
  const endingNear = endingsIn(source);
  const pieces: string[] = [];
  let copied = 0;
  for (const at of starts) {
    const start = toSource(at);
    const end = toSource(at + wanted.length);
    const old = source.slice(start, end);
    const text = replacement.includes("\n") ? withEndings(replacement, old, endingNear(start)) : replacement;
    pieces.push(source.slice(copied, start), text);
    copied = end;
  }
  return file.toBytes(pieces.join("") + source.slice(copied));
}

function lineNumbers(text: string, offsets: number[]): string {
  return offsets
    .slice(0, MAX_LISTED_MATCHES)
    .map((at) => text.slice(0, at).split("\n").length)
    .join(", ");
}

/** The passage and its replacement in the text's own quotes, dashes, spaces and accents, if one place is like it. */
function lookAlike(name: string, text: string, find: string, replace: string): [string, string] | undefined {
  const places = findLookAlikes(text, find, MAX_LISTED_MATCHES);
  const [place, other] = places;
  if (!place) return undefined;
  const own = text.slice(place.start, place.end);
  if (!other) return [own, withOwnCharacters(own, find, replace)];
  const lines = lineNumbers(
    text,
    places.map(({ start }) => start),
  );
  throw new ToolError(
    `old_string is in ${name} only with other quotes, dashes, spaces or accents, at lines ${lines}. Copy those characters from the file, or quote more of one place.`,
  );
}

/** In GBK and Shift JIS, the second byte of a character can be a letter or a digit. */
function mayBeInsideCharacter(text: string, at: number): boolean {
  return text.charCodeAt(at - 1) >= 0x80 && text.charCodeAt(at) >= 0x30;
}

/** The passage and its replacement with tabs for spaces, or the reverse, if exactly one such form is in the text once. */
function reindented(text: string, find: string, replace: string): [string, string] | undefined {
  const fitting = INDENT_CONVERSIONS.flatMap((convert): [string, string][] => {
    const wanted = convert(find);
    // One tab must not match the end of two.
    const count = /^[ \t]/.test(wanted)
      ? `\n${text}`.split(`\n${wanted}`, 3).length - 1
      : Number(text.includes(wanted));
    return count ? Array<[string, string]>(count).fill([wanted, convert(replace)]) : [];
  });
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** The passage and its replacement with the spaces that the text's lines end in, if one place differs only in those. */
function withTrailingSpaces(text: string, find: string, replace: string): [string, string] | undefined {
  const trimmed = (passage: string): string[] =>
    passage.split("\n").map((line, index, all) => (index < all.length - 1 ? line.trimEnd() : line));
  const quoted = trimmed(find);
  const wanted = quoted.join("\n");
  const whole = trimmed(text).join("\n");
  const at = whole.indexOf(wanted);
  if (quoted.length < 2 || at < 0 || whole.includes(wanted, at + 1)) return undefined;
  const before = whole.slice(0, at).split("\n");
  const own = text.split("\n").slice(before.length - 1, before.length - 1 + quoted.length);
  own[0] = own[0]?.slice(before.at(-1)?.length) ?? "";
  own[own.length - 1] = quoted.at(-1) ?? "";
  const ownLines = new Map(find.split("\n").map((line, index) => [line, own[index] ?? line]));
  // A new line that is empty is no quotation, and the last line goes on in the file.
  const lines = replace
    .split("\n")
    .map((line, index, all) => (line && index < all.length - 1 ? (ownLines.get(line) ?? line) : line));
  return [own.join("\n"), lines.join("\n")];
}

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Maps offsets in the text without carriage returns to the source. They must be asked for in rising order. */
function offsetsInto(source: string): (offset: number) => number {
  let skipped = 0;
  let next = source.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next < offset + skipped; next = source.indexOf("\r\n", next + 2)) skipped++;
    return offset + skipped;
  };
}

/** The ending of the line at an offset, or of the line before if this one has none. Offsets must rise. */
function endingsIn(source: string): (offset: number) => string {
  const last = source.lastIndexOf("\n");
  let end = -1;
  return (offset) => {
    if (end < offset) end = offset > last ? last : source.indexOf("\n", offset);
    return source[end - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** A line that the edit only quotes keeps its own ending. A new line takes `ending`. */
export function withEndings(replacement: string, old: string, ending: string): string {
  if (ending === "\n" && !old.includes("\r")) return replacement;
  const oldLines = splitLines(old);
  let index = 0;
  if (ending === "\r\n" && !/(?<!\r)\n/.test(old)) return replacement.replaceAll("\n", ending);
  const changes = diffArrays(oldLines.map(withLf), splitLines(replacement), { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return replacement.replaceAll("\n", ending);
  return changes
    .flatMap(({ added, removed, value }) => {
      if (added) return value.map((line) => line.replace("\n", ending));
      const own = oldLines.slice(index, index + value.length);
      index += value.length;
      return removed ? [] : own;
    })
    .join("");
}
