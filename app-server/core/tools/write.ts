import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { changeTo, FilePath, prepareChange } from "./file-change";
import { defineTool, ToolError } from "./tool";
import description from "./write.md";

export const write = defineTool({
  name: "Write",
  description,
  input: z.object({ file_path: FilePath, content: z.string() }),
  prepare: ({ file_path, content }, context) =>
    prepareChange(file_path, context, async (target) => {
      const { path, name, document: file } = target;
      if (!file) return changeTo(Buffer.from(content), target, context);
      if (file.isUnsaved && context.knownVersion(path) === undefined) {
        throw new ToolError(`The user has unsaved edits in ${name}. Read it first, and keep them.`);
      }
      if ((context.knownVersion(path) ?? file.version) !== file.version) {
        throw new ToolError(`${name} has changed since you saw it. Read it again, and keep those changes.`);
      }
      if (!isUtf8(file.bytes)) throw new ToolError(`${name} is not UTF-8, and replacing it would garble it. Use Edit.`);
      return changeTo(Buffer.from(await inStyleOf(Buffer.from(file.bytes).toString(), content)), target, context);
    }),
});

/** The model sees neither a byte order mark nor carriage returns, so it cannot be the one to keep them. */
async function inStyleOf(old: string, content: string): Promise<string> {
  const mark = old.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = content.replace(/^\uFEFF/, "");
  if (!old.includes("\r\n")) return mark + text;
  const ending = /\r?\n/.exec(old)?.[0] ?? "\n";
  return mark + (await import("./replace")).withEndings(text.replaceAll("\r\n", "\n"), old.slice(mark.length), ending);
}
