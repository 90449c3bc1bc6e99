import { isBinary, textOf } from "../../platform/environment/text";
import { ToolError } from "./tool";

export const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 60_000;
const LINE_CHARACTERS = 2000;

/** Numbered lines of a file, bounded, with the way to go on. */
export function pageOf(name: string, bytes: Uint8Array, offset = 1, limit = PAGE_LINES): string {
  if (isBinary(bytes)) throw new ToolError(`${name} is binary or UTF-16, and cannot be read as text.`);
  const lines = textOf(bytes).split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  if (!lines.length) return "(The file is empty.)";
  if (offset > lines.length) throw new ToolError(`${name} has only ${lines.length} lines.`);

  const shown: string[] = [];
  let size = 0;
  for (const line of lines.slice(offset - 1, offset - 1 + Math.min(limit, PAGE_LINES))) {
    const rest = line.length - LINE_CHARACTERS;
    const text = rest > 0 ? `${line.slice(0, LINE_CHARACTERS)} [… ${rest} more characters: use Grep or Bash]` : line;
    if ((size += text.length) > PAGE_CHARACTERS) break;
    shown.push(`${offset + shown.length}\t${text}`);
  }
  const next = offset + shown.length;
  if (next <= lines.length)
    shown.push(`(Lines ${offset}-${next - 1} of ${lines.length}. Continue with offset=${next}.)`);
  return shown.join("\n");
}
