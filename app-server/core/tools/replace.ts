import { diffArrays } from "diff";
import { isUtf8 } from "node:buffer";
import { textHead } from "../../../shared/util/truncate";
import { bytesOf, byteString, splitLines } from "../../platform/environment/text";
import { ToolError } from "./tool";

export interface Replacement {
  find: string;
  replace: string;
  all: boolean;
}

const MAX_LISTED_MATCHES = 10;
/** Past this, finding the lines that are only quoted would take seconds. */
const MAX_CHANGED_LINES = 2000;

/** Replaces a passage, and changes no other byte. A model writes `\n`, and means the file's own line ending. */
export function replaceInFile(name: string, bytes: Uint8Array, { find, replace, all }: Replacement): Uint8Array {
  if (/\P{ASCII}/u.test(replace) && !isUtf8(bytes)) {
    throw new ToolError(`${name} is not UTF-8, so only ASCII text can be put into it safely.`);
  }
  const source = byteString(bytes);
  const plain = withLf(source);
  // A model never sees a byte order mark, so one that it writes is unintended.
  const [given = "", meant = ""] = [find, replace].map((text) =>
    withLf(byteString(Buffer.from(text.replace(/^\uFEFF/, "")))),
  );
  if (given === meant)
    throw new ToolError("That changes nothing. Edit keeps the file's line endings; to convert them, use a command.");
  if (!given) throw new ToolError("old_string is empty.");
  const [wanted, replacement] = plain.includes(given)
    ? [given, meant]
    : (reindented(plain, given, meant) ?? [given, meant]);

  const starts: number[] = [];
  const isKnownEncoding = isUtf8(bytes);
  for (let at = plain.indexOf(wanted); at >= 0; at = plain.indexOf(wanted, at + (all ? wanted.length : 1))) {
    if (!isKnownEncoding && mayBeInsideCharacter(plain, at))
      throw new ToolError(
        `${name} is not UTF-8, and the passage may begin inside a character. Begin it at the start of its line.`,
      );
    starts.push(at);
    if (starts.length > MAX_LISTED_MATCHES && !all) break;
  }
  if (!starts.length) throw new ToolError(`old_string is not in ${name}. ${hintFor(plain, wanted)}`);
  if (starts.length > 1 && !all) {
    const lines = starts.slice(0, MAX_LISTED_MATCHES).map((at) => plain.slice(0, at).split("\n").length);
    throw new ToolError(
      `old_string is in ${name} more than once, at lines ${lines.join(", ")}. Quote more of it, or set replace_all.`,
    );
  }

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
  return bytesOf(pieces.join("") + source.slice(copied));
}

/** In GBK and Shift JIS, the second byte of a character can be a letter or a digit. */
function mayBeInsideCharacter(text: string, at: number): boolean {
  return text.charCodeAt(at - 1) >= 0x80 && text.charCodeAt(at) >= 0x30;
}

/** The passage and its replacement with tabs for spaces, or the reverse, if exactly one such form is in the text once. */
function reindented(text: string, find: string, replace: string): [string, string] | undefined {
  const conversions = [2, 3, 4, 8].flatMap((width) => [
    (indent: string) => indent.replaceAll(" ".repeat(width), "\t"),
    (indent: string) => indent.replaceAll("\t", " ".repeat(width)),
  ]);
  const fitting = conversions.flatMap((convert): [string, string][] => {
    const [wanted = "", replacement = ""] = [find, replace].map((passage) => passage.replace(/^[ \t]+/gm, convert));
    // One tab must not match the end of two.
    const count = /^[ \t]/.test(wanted)
      ? `\n${text}`.split(`\n${wanted}`, 3).length - 1
      : Number(text.includes(wanted));
    return count ? Array<[string, string]>(count).fill([wanted, replacement]) : [];
  });
  return fitting.length === 1 ? fitting[0] : undefined;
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

/** Most failed matches differ only in whitespace, so the model is shown the lines as they really are. */
function hintFor(text: string, wanted: string): string {
  const squeezed = (line: string): string => line.trim().replace(/\s+/g, " ");
  const wantedLines = wanted.trim().split("\n");
  const first = squeezed(wantedLines[0] ?? "");
  const lines = text.split("\n");
  const at = first ? lines.findIndex((line) => squeezed(line).includes(first)) : -1;
  if (at < 0) return "Read the file again, and copy the passage exactly.";
  const passage = lines.slice(at, at + wantedLines.length).join("\n");
  const near = textHead(Buffer.from(bytesOf(passage)).toString(), 2000);
  return `Whitespace counts. From line ${at + 1} the file has:\n${near}`;
}
