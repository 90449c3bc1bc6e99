// Models write plain quotes, dashes and spaces where a text has typographic ones, and cannot tell whether an accent is
// a character of its own. Texts that differ only in those ways have the same plain form.

const SINGLE_QUOTES = /[\u2018-\u201B\u2032\u02BC\uFF07]/g;
const DOUBLE_QUOTES = /[\u201C-\u201F\u2033\u00AB\u00BB\uFF02]/g;
const DASHES = /[\u2010-\u2015\u2212\uFE58\uFE63\uFF0D]/g;
const SPACES = /\p{Zs}/gu;
const ZERO_WIDTH_SPACES = /[\u200B\u2060\uFEFF]/g;
/** A run of ASCII, which is its own plain form, or one character with its accents. */
const PIECE = /\p{ASCII}+(?!\p{M})|\P{M}\p{M}*|\p{M}+/gu;

export function plainForm(text: string): string {
  if (!/\P{ASCII}/u.test(text)) return text;
  return text
    .normalize("NFD")
    .replace(SINGLE_QUOTES, "'")
    .replace(DOUBLE_QUOTES, '"')
    .replace(DASHES, "-")
    .replace(SPACES, " ")
    .replace(ZERO_WIDTH_SPACES, "");
}

/** Maps an offset in the plain form of `text` to one in `text`. An offset inside a character has none. */
export function offsetsFromPlainForm(text: string): (offset: number) => number | undefined {
  const offsets = new Int32Array(plainForm(text).length + 1).fill(-1);
  let plainAt = 0;
  for (const { 0: piece, index } of text.matchAll(PIECE)) {
    const { length } = plainForm(piece);
    const starts = /\P{ASCII}/u.test(piece) ? 1 : length;
    for (let inner = 0; inner < starts; inner++) offsets[plainAt + inner] = index + inner;
    plainAt += length;
  }
  offsets[plainAt] = text.length;
  return (offset) => (offsets[offset] === -1 ? undefined : offsets[offset]);
}

/** The first places in `text` that have the plain form of `passage`. */
export function findLookAlikes(text: string, passage: string, limit: number): { start: number; end: number }[] {
  const plain = plainForm(text);
  const wanted = plainForm(passage);
  if (!wanted || !plain.includes(wanted)) return [];
  const toText = offsetsFromPlainForm(text);
  const places = [];
  for (let at = plain.indexOf(wanted); at >= 0 && places.length < limit; at = plain.indexOf(wanted, at + 1)) {
    const start = toText(at);
    const end = toText(at + wanted.length);
    if (start !== undefined && end !== undefined) places.push({ start, end });
  }
  return places;
}
