// A diff and a merge work on the lines of UTF-8, so a UTF-16 file is converted for them, and converted back exactly.

import { markedEncodingOf } from "./codec";

/** Undefined unless the bytes are valid UTF-16 with a byte order mark. The mark is left out. */
function textOfUtf16(bytes: Uint8Array): string | undefined {
  const encoding = markedEncodingOf(bytes);
  if (!encoding?.startsWith("utf-16") || bytes.length % 2) return undefined;
  const units = Buffer.from(bytes.subarray(2));
  const text = (encoding === "utf-16be" ? units.swap16() : units).toString("utf16le");
  return /[\0\p{Surrogate}]/u.test(text) ? undefined : text;
}

/** Any other content is returned as it is. */
export function fromUtf16(bytes: Uint8Array): Uint8Array {
  const text = textOfUtf16(bytes);
  return text === undefined ? bytes : Buffer.from(text);
}

/** The byte order of a file that `fromUtf16` converts. */
export function utf16EncodingOf(bytes: Uint8Array): string | undefined {
  return textOfUtf16(bytes) === undefined ? undefined : markedEncodingOf(bytes);
}

/** Undoes `fromUtf16` for content that has come from `original`. */
export function inEncodingOf(original: Uint8Array, bytes: Uint8Array): Uint8Array {
  const encoding = utf16EncodingOf(original);
  if (!encoding) return bytes;
  const units = Buffer.from(`\uFEFF${Buffer.from(bytes).toString()}`, "utf16le");
  return encoding === "utf-16be" ? units.swap16() : units;
}
