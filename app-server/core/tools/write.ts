import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { byteString } from "../../platform/environment/text";
import { FilePath, prepareChange } from "./file-change";
import { defineTool, ToolError } from "./tool";
import description from "./write.md";

export const write = defineTool({
  name: "Write",
  description,
  input: z.object({ file_path: FilePath, content: z.string() }),
  prepare: ({ file_path, content }, context) =>
    prepareChange(file_path, context, ({ path, name, file }) => {
      if (!file) return Buffer.from(content);
      if ((context.knownVersion(path) ?? file.version) !== file.version) {
        throw new ToolError(`${name} has changed since you saw it. Read it again, and keep those changes.`);
      }
      if (!isUtf8(file.bytes)) throw new ToolError(`${name} is not UTF-8, and replacing it would garble it. Use Edit.`);
      return Buffer.from(inStyleOf(byteString(file.bytes), content));
    }),
});

/** The model sees neither a byte order mark nor carriage returns, so it cannot be the one to keep them. */
function inStyleOf(old: string, content: string): string {
  const isCrlf = old.includes("\r\n") && !/(?<!\r)\n/.test(old);
  const text = isCrlf ? content.replace(/\r?\n/g, "\r\n") : content;
  return old.startsWith("\xef\xbb\xbf") ? text.replace(/^\uFEFF?/, "\uFEFF") : text;
}
