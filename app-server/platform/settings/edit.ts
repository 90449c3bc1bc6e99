import { applyEdits, modify, parseTree } from "jsonc-parser";

export interface SettingsEdit {
  /** -1 as the last key appends to a list. */
  path: (string | number)[];
  value: unknown;
}

export function withEdits(before: string, edits: SettingsEdit[]): string {
  let text = parseTree(before) ? before : `${before && `${before.trimEnd()}\n`}{}\n`;
  for (const { path, value } of edits) {
    const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
    text = applyEdits(text, modify(text, spelledAsIn(text, path), value, { formattingOptions }));
  }
  return text;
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
