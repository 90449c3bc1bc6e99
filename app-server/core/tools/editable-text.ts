import { isUtf8 } from "node:buffer";
import { bytesOf, byteString } from "../../platform/environment/text";
import { ToolError } from "./tool";

/** A file's bytes as a string that converts back to the same bytes, whatever the encoding. */
export interface EditableText {
  /** It has no byte order mark, which a model never sees. */
  text: string;
  isUtf8: boolean;
  /** Converts a passage that a model has quoted from the file. */
  quoted(passage: string): string;
  /** Converts a passage that is to be put in. It throws if the file may not be able to hold it. */
  added(passage: string): string;
  toBytes(text: string): Uint8Array;
}

const MARK = /^\uFEFF/;

export function editableText(name: string, bytes: Uint8Array): EditableText {
  if (isUtf8(bytes)) {
    const whole = Buffer.from(bytes).toString();
    const mark = MARK.exec(whole)?.[0] ?? "";
    const unmarked = (passage: string): string => passage.replace(MARK, "");
    const toBytes = (text: string): Uint8Array => Buffer.from(mark + text);
    return { text: unmarked(whole), isUtf8: true, quoted: unmarked, added: unmarked, toBytes };
  }
  return {
    text: byteString(bytes),
    isUtf8: false,
    quoted: (passage) => byteString(Buffer.from(passage)),
    added(passage) {
      if (!/\P{ASCII}/u.test(passage)) return passage;
      throw new ToolError(`${name} is not UTF-8, so only ASCII text can be put into it safely.`);
    },
    toBytes: bytesOf,
  };
}

/** The ways to turn an indentation of spaces into one of tabs, and the reverse. */
export const INDENT_CONVERSIONS = [2, 3, 4, 8].flatMap((width) => [
  (text: string) => text.replace(/^[ \t]+/gm, (indent) => indent.replaceAll(" ".repeat(width), "\t")),
  (text: string) => text.replace(/^[ \t]+/gm, (indent) => indent.replaceAll("\t", " ".repeat(width))),
]);
