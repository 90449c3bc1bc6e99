// Parses what bash prints of its own variables and functions.

const DOUBLE_QUOTED = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`;
const ANSI_QUOTED = String.raw`\$'[^'\\]*(?:\\[^][^'\\]*)*'`;
/** An array does not match, and bash would not pass it to a program either. */
const EXPORT = new RegExp(String.raw`^(?:declare -\w+|export) ([A-Za-z_]\w*)=(${DOUBLE_QUOTED}|${ANSI_QUOTED})$`, "gm");
const FUNCTION_START = /^(?=\S+ \(\) \n\{ \n)/m;
const ESCAPED_CHARACTERS: Record<string, string | undefined> = {
  a: "\x07",
  b: "\b",
  E: "\x1b",
  e: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

/** Parses the output of `export -p`. */
export function parseExports(printed: string): Map<string, string> {
  return new Map([...printed.matchAll(EXPORT)].map(([, name = "", value = ""]) => [name, unquoted(value)]));
}

/** Parses the output of `declare -f`, and returns each function's definition by its name. */
export function parseFunctions(printed: string): Map<string, string> {
  const definitions = printed.split(FUNCTION_START).filter(Boolean);
  return new Map(definitions.map((definition) => [definition.slice(0, definition.indexOf(" ")), definition]));
}

function unquoted(value: string): string {
  if (value.startsWith('"')) return value.slice(1, -1).replace(/\\([$`"\\])/g, "$1");
  // A character that the locale cannot print is written as its bytes, each in octal.
  return value.slice(2, -1).replace(/(?:\\[0-7]{3})+|\\([^])/g, (escape, letter: string | undefined) => {
    if (letter !== undefined) return ESCAPED_CHARACTERS[letter] ?? letter;
    const digits = escape.split("\\").slice(1);
    return Buffer.from(digits.map((octal) => parseInt(octal, 8))).toString();
  });
}
