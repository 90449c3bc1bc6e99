// Checks the syntax of JSON and YAML, which needs no server and no trust.

import type { ParseError } from "jsonc-parser";
import type { EditedFile, Problem } from "./problems";

type Mistake = Pick<Problem, "line" | "message">;

const JSON_FILE = /\.(jsonc?|webmanifest|code-workspace|code-snippets)$/i;
const YAML_FILE = /\.ya?ml$/i;
/** The programs that read these files take comments and trailing commas. */
const WITH_COMMENTS = new RegExp(
  [
    /\.(jsonc|code-workspace|code-snippets)$/,
    /\/\.(vscode|devcontainer|tiller|cursor|zed|theia)\/.*\.json$/,
    /\/\.[^/]+\.json$/,
    /\/([jt]sconfig|appsettings|launchSettings|settings|keybindings|devcontainer|language-configuration)[^/]*\.json$/,
    /\/(deno|biome|turbo|nx|project|angular|tslint|typedoc|tsdoc|api-extractor|rush|cspell|renovate|wrangler|knip|dprint|pyrightconfig|babel\.config|global|host|launch|tasks)\.json$/,
    /([.-]tsconfig|-theme|\/tsconfigs?\/[^/]+|\/typescript-config\/[^/]+)\.json$/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
/** `${{ }}` is not among them, because a GitHub workflow with it is still YAML. */
const TEMPLATE_MARK = /(?<!\$)\{\{|\{%|<%/;
/** A mark at the start of a line or of a value shapes the document, so an error may show anywhere. */
const TEMPLATE_STRUCTURE = /^[ \t-]*(?:"?[\w./-]+"?:[ \t]+)?(?:\{\{|\{%|\{#|<%|%\{|@\w+@)/m;
/** The YAML parser compares each key of a map with all the others. */
const MAX_CHARACTERS_FOR_DUPLICATES = 100_000;
const MAX_YAML_CHARACTERS = 500_000;

export function isDataFile(path: string): boolean {
  return JSON_FILE.test(path) || YAML_FILE.test(path);
}

/** Only the first mistake counts, since the rest follow from it. A file that had one before is some other dialect. */
export async function dataErrorsIn({ path, before, now }: EditedFile): Promise<Problem[]> {
  if (!isDataFile(path) || !now?.trim()) return [];
  const check = YAML_FILE.test(path) ? yamlMistake : await jsonCheckFor(path, before);
  const mistake = await check(now);
  if (!mistake || (before?.trim() && (await check(before)))) return [];
  const line = now.split("\n")[mistake.line - 1] ?? "";
  const unquoted = line.replace(/"(?:[^"\\]|\\.)*"|'[^']*'/g, "");
  const isTemplate =
    TEMPLATE_STRUCTURE.test(now) ||
    TEMPLATE_MARK.test(YAML_FILE.test(path) ? line : unquoted) ||
    (JSON_FILE.test(path) && unquoted.includes("${"));
  return isTemplate ? [] : [{ path, severity: "error", ...mistake }];
}

async function jsonCheckFor(
  path: string,
  before: string | null,
): Promise<(text: string) => Promise<Mistake | undefined>> {
  const hadComments = Boolean(before?.trim() && (await jsonMistake(before, false)));
  return (text) => jsonMistake(text, hadComments || WITH_COMMENTS.test(path.replaceAll("\\", "/")));
}

async function jsonMistake(text: string, allowsComments: boolean): Promise<Mistake | undefined> {
  const { parse, printParseErrorCode } = await import("jsonc-parser");
  const errors: ParseError[] = [];
  parse(text, errors, {
    disallowComments: !allowsComments,
    allowTrailingComma: allowsComments,
    allowEmptyContent: true,
  });
  const [first] = errors;
  if (!first) return undefined;
  const before = text.slice(0, first.offset);
  const words = printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, " $&");
  const isTrailingComma = before.trimEnd().endsWith(",") && /[\]}]/.test(text[first.offset] ?? "");
  const reason = isTrailingComma ? "a comma before the closing bracket" : words.toLowerCase();
  return {
    line: (isTrailingComma ? before.trimEnd() : before).split("\n").length,
    message: `Invalid JSON: ${reason}.`,
  };
}

/** A tag that the parser does not know, such as CloudFormation's `!Ref`, is only a warning. */
async function yamlMistake(source: string): Promise<Mistake | undefined> {
  const text = source.replace(/\r\n?/g, "\n");
  if (text.length > MAX_YAML_CHARACTERS) return undefined;
  const { parseAllDocuments } = await import("yaml");
  const options = { prettyErrors: false, merge: true, uniqueKeys: text.length <= MAX_CHARACTERS_FOR_DUPLICATES };
  const first = parseAllDocuments(text, options)
    .flatMap(({ errors }) => errors)
    .find(({ code }) => code !== "TAG_RESOLVE_FAILED");
  return first && { line: text.slice(0, first.pos[0]).split("\n").length, message: `Invalid YAML: ${first.message}.` };
}
