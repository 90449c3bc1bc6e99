import * as z from "zod";
import description from "./grep.md";
import { prepareSearch, SearchPath } from "./search";
import { defineTool } from "./tool";

const DEFAULT_LINES = 200;

export const grep = defineTool({
  name: "Grep",
  description,
  input: z.object({
    pattern: z.string().min(1),
    path: SearchPath,
    glob: z.string().optional().describe("Only files that match, such as `*.ts`."),
    output_mode: z.enum(["content", "files_with_matches", "count"]).optional().describe("Default: content."),
    "-i": z.boolean().optional().describe("Ignore letter case."),
    "-C": z.int().min(0).max(50).optional().describe("Lines of context around each match."),
    "-A": z.int().min(0).max(50).optional(),
    "-B": z.int().min(0).max(50).optional(),
    type: z.string().optional().describe("A ripgrep file type, such as `py`."),
    head_limit: z.int().min(1).max(2000).optional().describe("Default: 200 lines."),
  }),
  prepare({ pattern, path, glob, output_mode = "content", head_limit: limit = DEFAULT_LINES, ...flags }, context) {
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
    const args = [
      "--with-filename",
      "--no-heading",
      "--crlf",
      "--max-columns=300",
      "--max-columns-preview",
      ...output,
      ...(flags["-i"] ? ["--ignore-case"] : []),
      ...(flags.type ? [`--type=${flags.type}`] : []),
      `--regexp=${pattern}`,
    ];
    return prepareSearch({ path, args, glob, limit }, context);
  },
});
