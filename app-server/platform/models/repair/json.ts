// Reads JSON as models write it. Nothing is ever added to it, because text that was cut off must stay invalid.

/** The closing quote is optional, so that a string which was cut off is passed over once. */
const STRING = /"[^"\\]*(?:\\[^][^"\\]*)*"?/;
const STRING_OR_TRAILING_COMMA = new RegExp(`${STRING.source}|,\\s*(?=[\\]}])`, "g");
const STRING_OR_BRACKET = new RegExp(`${STRING.source}|[{}[\\]]`, "g");

/** Undefined if the text is not valid JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Also takes line breaks within strings, trailing commas, a code fence, and stray closing marks after the value. */
export function parseLooseJson(text: string): unknown {
  const strict = parseJson(text);
  if (strict !== undefined) return strict;
  const mended = text
    .trim()
    .replace(/^```\w*/, "")
    .replace(STRING_OR_TRAILING_COMMA, (match) => (match.startsWith(",") ? "" : escapeControls(match)));
  const { values, rest } = splitValues(mended);
  // Some servers send `{}` first, or the same arguments twice.
  const distinct = [...new Set(values.filter((value) => value !== "{}"))];
  const hasOnlyStrayMarks = /^(?:[\s\]}`]|<\/?[\w|:]+>)*$/.test(rest);
  return distinct.length <= 1 && hasOnlyStrayMarks ? parseJson(distinct[0] ?? values[0] ?? "") : undefined;
}

/** The whole objects and arrays that follow each other at the start of the text, and what comes after them. */
function splitValues(text: string): { values: string[]; rest: string } {
  const values = [];
  let start = 0;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_BRACKET)) {
    const opens = token === "{" || token === "[";
    if (depth === 0 && (!opens || text.slice(start, index).trim())) break;
    if (opens) depth++;
    else if (!token.startsWith('"') && --depth === 0) {
      values.push(text.slice(start, index + 1).trim());
      start = index + 1;
    }
  }
  return { values, rest: text.slice(start) };
}

function escapeControls(literal: string): string {
  return literal.replace(/[\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1));
}
