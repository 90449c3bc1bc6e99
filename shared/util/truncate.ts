// Shortens text without cutting inside a character. A character is a grapheme, such as a letter with its accents or a
// family emoji. Lengths are those of JavaScript strings, in UTF-16 code units.

/** Between two code units below this, which is the first combining mark, a cut is always safe. */
const FIRST_COMBINING_MARK = 0x300;
/** A longer grapheme is cut between code points, so that a pile of combining marks cannot empty the result. */
const MAX_GRAPHEME_LENGTH = 64;

let segmenter: Intl.Segmenter | undefined;

/** The last place at or before `index` where the text can be cut. */
export function cutIndex(text: string, index: number): number {
  return cutsAround(text, index).before;
}

/** The start of a text, at most `length` long. */
export function textHead(text: string, length: number): string {
  return text.slice(0, cutIndex(text, length));
}

/** The end of a text, at most `length` long. */
export function textTail(text: string, length: number): string {
  return text.slice(cutsAround(text, text.length - Math.floor(length)).after);
}

/** Keeps the start, and adds `mark` if anything was left out. The mark does not count towards `length`. */
export function truncate(text: string, length: number, mark = "…"): string {
  return text.length > length ? textHead(text, length) + mark : text;
}

/** Keeps the start and the end, with a mark between them that does not count towards `length`. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.max(1, Math.floor(length / 2));
  return `${textHead(text, half)}\n[…]\n${textTail(text, half)}`;
}

/** The start of a text on one line, with each run of white space as one space. */
export function oneLine(text: string, length: number): string {
  // Cutting first saves going through all of a long text.
  const start = textHead(text, 4 * length);
  return truncate(start.replace(/\s+/g, " ").trim(), length);
}

/** The nearest cuts on both sides of an index. They are the same if the text can be cut right there. */
function cutsAround(text: string, wanted: number): { before: number; after: number } {
  const index = Math.min(Math.max(Math.floor(wanted), 0), text.length);
  const here = { before: index, after: index };
  if (index === 0 || index === text.length) return here;
  if (text.charCodeAt(index - 1) < FIRST_COMBINING_MARK && text.charCodeAt(index) < FIRST_COMBINING_MARK) return here;

  segmenter ??= new Intl.Segmenter();
  const grapheme = segmenter.segment(text).containing(index);
  if (!grapheme || grapheme.index === index) return here;
  if (grapheme.segment.length <= MAX_GRAPHEME_LENGTH)
    return { before: grapheme.index, after: grapheme.index + grapheme.segment.length };
  const isInsidePair = (text.codePointAt(index - 1) ?? 0) > 0xffff;
  return isInsidePair ? { before: index - 1, after: index + 1 } : here;
}
