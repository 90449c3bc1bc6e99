import { join } from "node:path";
import { searchProject } from "../../../core/files/project-search";
import type { ToolContext } from "../../../core/tools/tool";
import { LANGUAGES, type LanguageName } from "../../../platform/environment/language-servers/languages";

const MAX_FOUND = 5000;

interface Wanted {
  language?: LanguageName;
  /** Regular expressions, of which a file must match one. Without them, every file counts. */
  patterns?: string[];
}

/** The files in a folder that git does not ignore and that the model may read, sorted. */
export async function findSources(
  context: ToolContext,
  folder: string,
  { language, patterns }: Wanted,
): Promise<string[]> {
  if (patterns && !patterns.length) return [];
  // A type, unlike a glob, does not bring back what is ignored.
  const extensions = language && Object.keys(LANGUAGES[language].ids);
  const args = [
    ...(patterns ? ["--files-with-matches", ...patterns.map((pattern) => `--regexp=${pattern}`)] : ["--files"]),
    ...(extensions ? [...extensions.map((extension) => `--type-add=wanted:*${extension}`), "--type=wanted"] : []),
    "--glob=!node_modules",
    "--glob=!*.min.js",
  ];
  const { lines } = await searchProject({ environment: context.environment, cwd: folder, args, maxLines: MAX_FOUND });
  return lines
    .map((line) => join(folder, line))
    .filter((path) => context.isReadable(path))
    .sort();
}

/** A pattern for the text as it is, for ripgrep and for JavaScript. */
export function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export function wholeWord(word: string): string {
  return `(^|\\W)${literal(word)}(\\W|$)`;
}
