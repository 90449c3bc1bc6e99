import { diffArrays } from "diff";
import { offsetsFromPlainForm, plainForm } from "../files/look-alikes";

const WORD_OR_SIGN = /[\p{L}\p{N}\p{M}]+|./gsu;
/** Past this, the comparison would take seconds, and little of the passage stays anyway. */
const MAX_CHANGED_WORDS = 2000;

/**
 * `quoted` is how a model wrote the file's passage `own`, and has the same plain form. Returns `replacement` with the
 * file's own quotes, dashes, spaces and accents wherever it only repeats `quoted`.
 */
export function withOwnCharacters(own: string, quoted: string, replacement: string): string {
  if (own === quoted) return replacement;
  const wordsOf = (text: string): string[] => text.match(WORD_OR_SIGN) ?? [];
  const changes = diffArrays(wordsOf(quoted), wordsOf(replacement), { maxEditLength: MAX_CHANGED_WORDS });
  if (!changes) return replacement;
  const toOwn = offsetsFromPlainForm(own);
  let at = 0;
  const pieces = changes.map(({ added, removed, value }) => {
    const text = value.join("");
    if (added) return text;
    const start = at && toOwn(at);
    at += plainForm(text).length;
    const end = toOwn(at);
    if (removed) return "";
    return start === undefined || end === undefined ? text : own.slice(start, end);
  });
  return pieces.join("");
}
