/** Matches `*` in a single pass. A long command could make a regular expression backtrack for minutes. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    position = text.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}
