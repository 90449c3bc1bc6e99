import { isUtf8 } from "node:buffer";
import * as z from "zod";
import type { KnownFile } from "../../../shared/protocol/turn";
import { requireText, type Document } from "./documents";
import { changeTo, FilePath, prepareChange } from "./file-change";
import { unmaskerFor } from "./masks";
import { defineTool, ToolError } from "./tool";
import description from "./write.md";

export const write = defineTool({
  name: "Write",
  hasLargeInput: true,
  description,
  input: z.object({ file_path: FilePath, content: z.string() }),
  prepare: ({ file_path, content: given }, context) =>
    prepareChange(file_path, context, async (target) => {
      const { path, name, document: file } = target;
      const content = unmaskerFor(context, target, file?.bytes)(given);
      if (!file) return changeTo(Buffer.from(content), target, context);
      requireReplaceable(name, file, context.knownFile(path));
      return changeTo(Buffer.from(await inStyleOf(file, content)), target, context);
    }),
});

/** Replacing a file would silently lose whatever the model has not read of it. */
export function requireReplaceable(name: string, file: Document, known: KnownFile | undefined): void {
  requireText(name, file);
  if (!isUtf8(file.bytes))
    throw new ToolError(`${name} is not UTF-8, and replacing it would garble it. Edit only the lines that change.`);
  if (!file.bytes.length) return;
  if (!known && file.isUnsaved)
    throw new ToolError(`The user has unsaved edits in ${name}. Read it first, and keep them.`);
  if (!known)
    throw new ToolError(`${name} already exists, and you have not read it. Read it first, or choose another name.`);
  if (known.version !== file.version)
    throw new ToolError(`${name} has changed since you saw it. Read it again, and keep those changes.`);
  const [unread] = known.unread ?? [];
  if (unread)
    throw new ToolError(
      `You have not read all of ${name}. Edit only the lines that change, or first read it from offset=${unread.from}.`,
    );
}

/** Keeps the old file's byte order mark and line endings, which the model does not see. */
export async function inStyleOf({ bytes }: Document, content: string): Promise<string> {
  const old = Buffer.from(bytes).toString();
  const mark = old.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = content.replace(/^\uFEFF/, "");
  if (!old.includes("\r\n")) return mark + text;
  const ending = /\r?\n/.exec(old)?.[0] ?? "\n";
  return mark + (await import("./replace")).withEndings(text.replaceAll("\r\n", "\n"), old.slice(mark.length), ending);
}
