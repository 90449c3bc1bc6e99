// Syntax colours for code blocks and diffs.

import highlighter from "highlight.js/lib/common";

const MAX_HIGHLIGHTED_CHARACTERS = 50_000;
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

export interface Token {
  text: string;
  className?: string;
}

/** Undefined for a language that is not known, and for code that is too long. */
export function highlightAsHtml(code: string, language: string): string | undefined {
  const isHighlighted = highlighter.getLanguage(language) && code.length <= MAX_HIGHLIGHTED_CHARACTERS;
  return isHighlighted ? highlighter.highlight(code, { language, ignoreIllegals: true }).value : undefined;
}

/** The lines are highlighted together, since a comment or a string may span several. */
export function tokensOf(lines: string[], path: string): Token[][] {
  const html = highlightAsHtml(lines.join("\n"), path.split(/[./\\]/).at(-1) ?? "");
  if (html === undefined) return lines.map((text) => [{ text }]);
  const tokens: Token[][] = [[]];
  const open: string[] = [];
  for (const [part, className] of html.matchAll(/<span class="(.*?)">|<\/span>|\n|[^<\n]+/g)) {
    if (className !== undefined) open.push(className);
    else if (part === "</span>") open.pop();
    else if (part === "\n") tokens.push([]);
    else
      tokens.at(-1)?.push({ text: part.replace(/&.+?;/g, (name) => ENTITIES[name] ?? name), className: open.at(-1) });
  }
  return tokens;
}
