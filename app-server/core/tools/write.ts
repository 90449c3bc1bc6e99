import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { byteString } from "../../platform/environment/text";
import { changeTo, FilePath, prepareChange } from "./file-change";
import { defineTool, ToolError } from "./tool";
import description from "./write.md";

export const write = defineTool({
  name: "Write",
  description,
  input: z.object({ file_path: FilePath, content: z.string() }),
  prepare: ({ file_path, content }, context) =>
    prepareChange(file_path, context, (target) => {
      const { path, name, document: file } = target;
      if (!file) return changeTo(Buffer.from(content), target, context);
      if (file.isUnsaved && context.knownVersion(path) === undefined) {
        throw new ToolError(`The user has unsaved edits in ${name}. Read it first, and keep them.`);
      }
      if ((context.knownVersion(path) ?? file.version) !== file.version) {
        throw new ToolError(`${name} has changed since you saw it. Read it again, and keep those changes.`);
      }
      if (!isUtf8(file.bytes)) throw new ToolError(`${name} is not UTF-8, and replacing it would garble it. Use Edit.`);
      return changeTo(Buffer.from(inStyleOf(byteString(file.bytes), content)), target, context);
    }),
});

/** The model sees neither a byte order mark nor carriage returns, so it cannot be the one to keep them. */
function inStyleOf(old: string, content: string): string {
  const isCrlf = old.includes("\r\n") && !/(?<!\r)\n/.test(old);
  const text = isCrlf ? content.replace(/\r?\n/g, "\r\n") : content;
  return old.startsWith("\xef\xbb\xbf") ? text.replace(/^\uFEFF?/, "\uFEFF") : text.replace(/^\uFEFF/, "");
}
