import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";

const MAX_HIGHLIGHTED_CHARACTERS = 50_000;
const WEB_LINK = /^(https?:\/\/|mailto:)/i;

// HTML stays text, and an image stays a link to one.
const markdown = new MarkdownIt({ html: false, linkify: true }).disable("image");
const { escapeHtml } = markdown.utils;

markdown.linkify.set({ fuzzyLink: false }); // Or main.py would be a site in Paraguay.
markdown.validateLink = (url) => WEB_LINK.test(url) || fileReferenceOf(url) !== undefined;

markdown.renderer.rules.link_open = (tokens, index) => {
  const href = String(tokens[index]?.attrGet("href"));
  const target = escapeHtml(WEB_LINK.test(href) ? href : markdown.normalizeLinkText(href));
  return WEB_LINK.test(href) ? `<a href="${target}" title="${target}">` : `<a href="#" data-file="${target}">`;
};

markdown.renderer.rules.fence = markdown.renderer.rules.code_block = (tokens, index) => {
  const { content = "", info = "" } = tokens[index] ?? {};
  const [language = ""] = info.trim().split(/\s/);
  const isHighlighted = highlighter.getLanguage(language) && content.length <= MAX_HIGHLIGHTED_CHARACTERS;
  const code = isHighlighted ? highlighter.highlight(content, { language }).value : escapeHtml(content);
  const copy = '<button class="icon-button codicon codicon-copy" data-copy aria-label="Copy" title="Copy"></button>';
  return `<div class="code-block"><pre tabindex="0"><code>${code}</code></pre>${copy}</div>`;
};

export function renderMarkdown(text: string): string {
  return markdown.render(text);
}

/** `src/cart.js`, `src/cart.js:3` or `src/cart.js#L3-L9`. Anything with a scheme or a host is no file. */
export function fileReferenceOf(text: string): { path: string; line?: number } | undefined {
  const [, path, line] = /^(?![/\\]{2})((?:[a-z]:[/\\])?[^:#\n]+)(?:(?::|#L)(\d+)[-:L\d]*)?$/i.exec(text) ?? [];
  return path ? { path, line: line ? Number(line) : undefined } : undefined;
}
