import { parseDocument } from "yaml";
import { TillerError } from "../../../shared/protocol/errors";

export interface MarkdownFile {
  /** Keys are in lower case. Scalars are text: `no` is a name, not false. */
  fields: Map<string, unknown>;
  body: string;
}

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(---|\.\.\.)[ \t]*$/m;

/** A Markdown file with optional YAML at its top. One whose YAML cannot be read is refused whole. */
export function parseFrontmatter(file: string, source: string): MarkdownFile {
  const text = source.replace(/\r\n?/g, "\n");
  const opening = OPENING.exec(text)?.[0];
  if (!opening) return { fields: new Map(), body: text.trim() };
  const refuse = (line: number, reason: string): never => {
    const at = opening.split("\n").length - 1 + line;
    throw new TillerError("invalidSettings", `${file}, line ${at}: ${reason}. The file is not loaded.`);
  };
  const rest = text.slice(opening.length);
  const closing = CLOSING.exec(rest) ?? refuse(0, "the --- that opens the frontmatter is never closed");

  const yaml = rest
    .slice(0, closing.index)
    .replace(/^(globs?|paths?) *[:：].*(\n[ \t]*(-.*|#.*)?$)*/gim, withQuotedGlobs)
    .replace(/^([\w-]+) *[:：][ \t]*(\S.*(?:\n[ \t]+\S.*)*)/gm, withQuotedProse);
  const document = parseDocument(yaml, { schema: "failsafe" });
  const [error] = document.errors;
  if (error) refuse(error.linePos?.[0].line ?? 1, error.message.split(" at line")[0] ?? "");
  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (failure) {
    refuse(1, (failure as Error).message);
  }
  if (typeof value !== "object" || Array.isArray(value)) refuse(1, "the frontmatter must be lines of `key: value`");
  const fields = new Map(Object.entries(value as object).map(([key, inner]) => [key.toLowerCase(), inner as unknown]));
  return { fields, body: rest.slice(closing.index + closing[0].length).trim() };
}

/** Cursor writes `globs: *.ts, src/**`, in which YAML takes a star for a reference. */
function withQuotedGlobs(entry: string): string {
  return entry.replace(/^(\w+ *[:：]|[ \t]*-)[ \t]*([^\s"'#].*)$/gm, (line, lead: string, value: string) => {
    const isQuotedList = /^\[\s*(["']|$)/.test(value);
    if (isQuotedList) return line;
    const withoutComment = value.replace(/\s+#.*/, "").trim();
    return `${lead} ${JSON.stringify(withoutComment.replace(/^\[(.*)\]$/, "$1"))}`;
  });
}

/** People write `description: Steps: lint, test`, which YAML refuses. Prose and commands are taken as they stand. */
function withQuotedProse(_entry: string, key: string, value: string): string {
  const isYaml = /^(("([^"\\]|\\.)*"|'([^']|'')*')\s*(#.*)?$|[|>][+-]?\d?\s*(\n|$))/s.test(value);
  const isProse = /^(name|description|argument-hint)$/i.test(key) && !isYaml;
  const isCommand = /^check$/i.test(key) && !isYaml;
  const needsQuotes = isCommand || (isProse && /:(\s|$)|^[^\p{L}\p{N}]| #\S/u.test(value));
  return `${key}: ${needsQuotes ? JSON.stringify(value.trim().replace(/\n\s*/g, " ")) : value}`;
}

/** Reads a yes or no under any of these keys. Undefined if none of them is set. */
export function flagOf(file: string, fields: MarkdownFile["fields"], ...keys: string[]): boolean | undefined {
  const [key, value] = [...fields].find(([name]) => keys.includes(name.replace(/[-_]/g, ""))) ?? [];
  if (!value) return undefined;
  if (typeof value === "string" && /^(true|yes|on|false|no|off)$/i.test(value)) return /^(true|yes|on)$/i.test(value);
  throw new TillerError("invalidSettings", `${file}: ${key} must be true or false. The file is not loaded.`);
}
