import * as z from "zod";
import { locate } from "../../../core/approvals/access";
import { openDocument } from "../../../core/tools/documents";
import { defineTool, ToolError } from "../../../core/tools/tool";
import { displayPath } from "../../../platform/environment/paths";
import { textOf } from "../../../platform/environment/text";

export const lookUp = defineTool({
  name: "LookUp",
  description:
    "Ask the editor's language server where a symbol is defined, or everywhere that it is used. Unlike Grep, it follows imports and types. Give one place where the symbol stands.",
  input: z.object({
    what: z.enum(["definition", "references"]),
    file_path: z.string(),
    line: z.int().min(1),
    symbol: z.string().min(1),
  }),
  async prepare({ what, file_path, line, symbol }, context) {
    const { environment, workDir } = context;
    const { path, alias } = await locate(environment, workDir, file_path);
    return {
      access: { kind: "read", path, alias },
      async run() {
        const document = await openDocument(context, path);
        const text = (document && textOf(document.bytes).split("\n")[line - 1]) ?? "";
        const character = text.search(new RegExp(`(?<![\\w$])${symbol.replace(/[^\w]/g, "\\$&")}(?![\\w$])`));
        if (character < 0) throw new ToolError(`"${symbol}" is not on line ${line} of ${file_path}.`);

        const answers = await environment.askEditors({
          request: "editor/lookUp",
          params: { path, line, character, what },
        });
        const places = answers.find(({ result }) => result)?.result;
        if (!places) throw new ToolError("No editor has this file's folder open. Use Grep.");
        const shown = places.filter((place) => context.isReadable(place.path));
        const lines = shown.map((place) => `${displayPath(workDir, place.path)}:${place.line}:${place.text}`);
        return {
          output: lines.join("\n") || "The language server found nothing, or there is none for this file. Try Grep.",
        };
      },
    };
  },
});
