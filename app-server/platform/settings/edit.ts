import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree, type Node } from "jsonc-parser";

export interface SettingsEdit {
  /** -1 as the last key appends to a list. */
  path: (string | number)[];
  value: unknown;
}

export function withEdits(before: string, edits: SettingsEdit[]): string {
  let text = parseTree(before) ? before : `${before && `${before.trimEnd()}\n`}{}\n`;
  for (const { path, value } of edits) {
    const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
    const spelled = spelledAsIn(text, path);
    text =
      value === undefined && typeof path.at(-1) === "string"
        ? withoutProperty(text, spelled)
        : applyEdits(text, modify(text, spelled, value, { formattingOptions }));
  }
  return text;
}

/** The library's own removal also deletes the comments between a property and its neighbour. */
function withoutProperty(text: string, path: SettingsEdit["path"]): string {
  const root = parseTree(text);
  const property = root && findNodeAtLocation(root, path)?.parent;
  if (!property) return text;
  const endOf = ({ offset, length }: Node): number => offset + length;
  const commaAfter = (node: Node | undefined): number | undefined => {
    if (!node) return undefined;
    const scanner = createScanner(text, true);
    scanner.setPosition(endOf(node));
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const siblings = property.parent?.children ?? [];
  const comma = commaAfter(property) ?? commaAfter(siblings[siblings.indexOf(property) - 1]);
  const withoutComma = (start: number, end: number): string =>
    comma !== undefined && comma >= start && comma < end
      ? text.slice(start, comma) + text.slice(comma + 1, end)
      : text.slice(start, end);
  const before = withoutComma(0, property.offset);
  const after = withoutComma(endOf(property), text.length);
  const lineStart = before.lastIndexOf("\n") + 1;
  const lineEnd = /^[ \t]*\r?\n/.exec(after)?.[0];
  const isAloneOnLine = lineEnd && !before.slice(lineStart).trim();
  return isAloneOnLine ? before.slice(0, lineStart) + after.slice(lineEnd.length) : before + after.replace(/^ /, "");
}

/** Keys are read in any letter case, so an edit has to find them in the file's own. */
function spelledAsIn(text: string, path: SettingsEdit["path"]): SettingsEdit["path"] {
  let node = parseTree(text);
  return path.map((key) => {
    const [name, value] =
      node?.children?.find(({ children }) => String(children?.[0]?.value).toLowerCase() === String(key).toLowerCase())
        ?.children ?? [];
    node = value;
    return (name?.value as string | undefined) ?? key;
  });
}
