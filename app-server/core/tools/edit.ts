import * as z from "zod";
import { textOf } from "../../platform/environment/text";
import description from "./edit.md";
import { changeTo, FilePath, prepareChange } from "./file-change";
import { maskerFor, requireNoMatchInSecret, unmaskerFor } from "./masks";
import { defineTool, ToolError } from "./tool";

export const edit = defineTool({
  name: "Edit",
  hasLargeInput: true,
  description,
  input: z.object({
    file_path: FilePath,
    old_string: z.string().min(1, "is empty; to create a file, use Write"),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  prepare: ({ file_path, old_string, new_string, replace_all = false }, context) =>
    prepareChange(file_path, context, async (target) => {
      const { name, document } = target;
      if (!document) throw new ToolError(`${name} does not exist. To create it, use Write.`);
      const { replaceInFile } = await import("./replace");
      const unmask = unmaskerFor(context, target, document.bytes);
      const source = textOf(document.bytes);
      const masker = maskerFor(context, target.path, source);
      const changed = replaceInFile(name, document.bytes, {
        find: unmask(old_string),
        replace: unmask(new_string),
        all: replace_all,
        mask: (text) => masker.mask(text),
        check: (passage) => requireNoMatchInSecret(masker, source, passage),
      });
      return changeTo(changed, target, context);
    }),
});
