import { basename, dirname, isAbsolute, resolve } from "node:path";
import * as z from "zod";
import { displayPath } from "../../platform/environment/paths";
import { locate } from "../approvals/access";
import { withPlainParentheses } from "../approvals/patterns";
import { ToolError, type PreparedCall, type ToolContext } from "./tool";

export const SearchPath = z.string().optional().describe("Where to search. Default: the working folder.");

/** Ripgrep's arguments to include dot files and to honour `.gitignore`, even where there is no repository yet. */
export const PROJECT_FILES = ["--hidden", "--no-require-git", "--glob=!.git"];

const CUT_MARK = " [... omitted end of long line]";
const MAX_SCANNED_LINES = 500_000;
const MAX_OUTPUT_CHARACTERS = 30_000;

interface Search {
  path: string | undefined;
  /** Arguments for ripgrep. They must make each line start with a path, followed by a NUL if there is more. */
  args: string[];
  glob: string | undefined;
  limit: number;
}

/** What Glob and Grep share: where to look, which files to hold back, and how much to show. */
export async function prepareSearch(search: Search, context: ToolContext): Promise<PreparedCall> {
  const { environment, workDir, signal } = context;
  const { path, alias, kind } = await locate(environment, workDir, search.path ?? ".");
  return {
    access: { kind: "read", path, alias },
    async run() {
      if (kind !== "file" && kind !== "folder") throw new ToolError(`${displayPath(workDir, path)} does not exist.`);
      const [cwd, target] = kind === "file" ? [dirname(path), basename(path)] : [path, "."];
      const args = [...PROJECT_FILES, ...search.args, "--", target];
      const found = await environment.search({ cwd, args, maxLines: MAX_SCANNED_LINES }, { signal });
      const isWanted = await globFilter(search.glob, cwd);

      // A file that is searched by name has already passed the policy.
      const verdicts = new Map(kind === "file" ? [[path, true]] : []);
      function isShown(file: string): boolean {
        const isReadable = verdicts.get(file) ?? context.isReadable(file);
        verdicts.set(file, isReadable);
        return isReadable;
      }
      const hits = found.lines.flatMap((line) => {
        const [name = "", rest] = line.split("\0");
        const file = resolve(cwd, name);
        return isWanted(file) && isShown(file) ? [{ file, rest }] : [];
      });
      // Ripgrep's threads finish in any order. The sort is stable, so a file's lines keep theirs.
      hits.sort((a, b) => (a.file < b.file ? -1 : Number(a.file > b.file)));
      let size = 0;
      const shown = hits
        .slice(0, search.limit)
        .map(
          ({ file, rest }) =>
            displayPath(workDir, file) + (rest === undefined ? "" : `:${withoutCutWord(rest.trimEnd())}`),
        )
        .filter((line) => {
          size += line.length;
          return size <= MAX_OUTPUT_CHARACTERS;
        });
      if (found.truncated || shown.length < hits.length) {
        shown.push(`(${shown.length} of ${found.truncated ? "over " : ""}${hits.length} shown. Narrow the search.)`);
      }
      const hidden = [...verdicts.values()].includes(false);
      if (hidden && search.args.includes("--files")) shown.push("(Secret and restricted files are left out.)");
      return { output: shown.join("\n") || "Nothing found." };
    },
  };
}

/** Ripgrep may cut a long line inside a secret, and leave too little of it to be recognised and masked. */
function withoutCutWord(line: string): string {
  return line.endsWith(CUT_MARK)
    ? line.slice(0, -CUT_MARK.length).replace(/(?<=[\s"'=:])[^\s"'=:]{1,40}$/, "") + CUT_MARK
    : line;
}

/** The glob is applied here, because ripgrep's own `--glob` would include ignored files. */
async function globFilter(glob: string | undefined, cwd: string): Promise<(file: string) => boolean> {
  if (!glob) return () => true;
  const { default: picomatch } = await import("picomatch/posix");
  const globs = glob.includes("{") ? [glob] : glob.split(/,\s*/).filter(Boolean);
  const matches = picomatch(
    globs.map((one) => withPlainParentheses(one.includes("/") ? one : one.replace(/^!?/, "$&**/"))),
    { dot: true },
  );
  return (file) => matches(isAbsolute(glob) ? file : displayPath(cwd, file));
}
