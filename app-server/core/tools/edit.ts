import * as z from "zod";
import description from "./edit.md";
import { changeTo, FilePath, prepareChange } from "./file-change";
import { defineTool, ToolError } from "./tool";

export const edit = defineTool({
  name: "Edit",
  description,
  input: z.object({
    file_path: FilePath,
    old_string: z.string().min(1, "is empty; to create a file, use Write").describe("The text to replace."),
    new_string: z.string().describe("The text to put in its place."),
    replace_all: z.boolean().optional(),
  }),
  prepare: ({ file_path, old_string, new_string, replace_all = false }, context) =>
    prepareChange(file_path, context, async (target) => {
      const { name, document } = target;
      if (!document) throw new ToolError(`${name} does not exist. To create it, use Write.`);
      const { replaceInFile } = await import("./replace");
      return changeTo(
        replaceInFile(name, document.bytes, { find: old_string, replace: new_string, all: replace_all }),
        target,
        context,
      );
    }),
});
