import { isUtf8 } from "node:buffer";
import type { KnownFile } from "../../../shared/protocol/turn";
import { cutIndex } from "../../../shared/util/truncate";
import { byteString, textOf } from "../../platform/environment/text";
import { ToolError } from "./tool";

export interface PageRequest {
  offset?: number;
  limit?: number;
  column?: number;
}

export interface Page {
  text: string;
  /** The lines that it leaves out. */
  unread: NonNullable<KnownFile["unread"]>;
}

const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 40_000;
const LINE_CHARACTERS = 2000;
const NOT_UTF8 =
  '(This file is not UTF-8, and no encoding is set for it. Other bytes than ASCII are shown as \\xNN. Only its ASCII text can be edited, unless the user names its encoding in the setting "encodings".)';

/** One page of a file's numbered lines, with a note on how to read on. */
export function pageOf(name: string, bytes: Uint8Array, request: PageRequest = {}): Page {
  if (isUtf8(bytes)) return pageOfText(name, textOf(bytes), request);
  const escaped = byteString(bytes).replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
  const page = pageOfText(name, escaped, request);
  return { ...page, text: `${page.text}\n${NOT_UTF8}` };
}

export function pageOfText(
  name: string,
  text: string,
  { offset = 1, limit = PAGE_LINES, column = 1 }: PageRequest = {},
): Page {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  if (!lines.length) return { text: "(The file is empty.)", unread: [] };
  if (offset > lines.length) throw new ToolError(`${name} has only ${lines.length} lines.`);

  const shown: string[] = [];
  let size = 0;
  for (const line of lines.slice(offset - 1, offset - 1 + Math.min(limit, PAGE_LINES))) {
    const number = offset + shown.length;
    // The first line may fill half the page, or a minified file would take thousands of calls.
    const width = shown.length ? LINE_CHARACTERS : PAGE_CHARACTERS / 2;
    const start = shown.length ? 0 : cutIndex(line, column - 1);
    const end = cutIndex(line, start + width);
    const rest =
      line.length > end ? ` [… ${line.length - end} more characters: offset=${number}, column=${end + 1}]` : "";
    const row = `${number}\t${line.slice(start, end)}${rest}`;
    size += row.length + 1;
    if (size > PAGE_CHARACTERS) break;
    shown.push(row);
  }
  const next = offset + shown.length;
  if (next <= lines.length)
    shown.push(`(Lines ${offset}-${next - 1} of ${lines.length}. Continue with offset=${next}.)`);
  const around = [
    { from: 1, to: offset - 1 },
    { from: next, to: lines.length },
  ];
  return { text: shown.join("\n"), unread: around.filter(({ from, to }) => from <= to) };
}
