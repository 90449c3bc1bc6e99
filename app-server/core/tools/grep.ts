import * as z from "zod";
import description from "./grep.md";
import { defineTool } from "./tool";

const DEFAULT_LINES = 200;
/** A line break, or the usual way to say "any character, line breaks included". */
const SPANS_LINES = /\n|(?<![\\^])\\n|\[\\s\\S\]|\(\?s\)/;

export const grep = defineTool({
  name: "Grep",
  description,
  input: z.object({
    pattern: z.string().min(1),
    path: z.string().optional(),
    glob: z.string().optional().describe("Such as `*.ts`."),
    output_mode: z.enum(["content", "files_with_matches", "count"]).optional().describe("Default: content."),
    "-i": z.boolean().optional(),
    "-C": z.int().min(0).max(50).optional().describe("Lines of context."),
    "-A": z.int().min(0).max(50).optional(),
    "-B": z.int().min(0).max(50).optional(),
    type: z.string().optional().describe("A ripgrep file type, such as `py`."),
    head_limit: z.int().min(1).max(2000).optional().describe("Default: 200 lines."),
  }),
  hiddenInputs: ["-A", "-B", "type"],
  async prepare(
    { pattern, path, glob, type, output_mode = "content", head_limit: limit = DEFAULT_LINES, ...flags },
    context,
  ) {
    const output = {
      content: [
        "--null",
        "--line-number",
        `-A${flags["-A"] ?? flags["-C"] ?? 0}`,
        `-B${flags["-B"] ?? flags["-C"] ?? 0}`,
        "--no-context-separator",
      ],
      count: ["--null", "--count"],
      files_with_matches: ["--files-with-matches"],
    }[output_mode];
    const printing = ["--with-filename", "--no-heading", "--max-columns=300", "--max-columns-preview", ...output];
    const matching = [
      "--crlf",
      // Look-arounds and back-references need ripgrep's other engine.
      "--engine=auto",
      ...(SPANS_LINES.test(pattern) ? ["--multiline"] : []),
      ...(flags["-i"] ? ["--ignore-case"] : []),
      `--regexp=${pattern}`,
    ];
    const scope = await (await import("./search/scope")).scopeOf(path, glob, context);
    const call = { pattern, matching, printing, type, limit };
    return {
      access: { kind: "read", path: scope.path, alias: scope.alias },
      run: async () => ({ output: await (await import("./search/grep")).runGrep(scope, call, context) }),
    };
  },
});
