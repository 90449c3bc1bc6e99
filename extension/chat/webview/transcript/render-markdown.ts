import MarkdownIt from "markdown-it";
import { t } from "../../../page/webview/l10n";
import { highlightAsHtml } from "./highlight";

const WEB_LINK = /^(https?:\/\/|mailto:)/i;
const TASK_MARK = /^\[([ xX])\] /;
/** What follows `tiller:`. An id does not end in a dot, so the full stop of a sentence stays out of it. */
const SESSION_PATH = /\/\/(diff|session)\/([a-z0-9](?:[\w.-]{0,98}[\w-])?)/iy;

// HTML is shown as text, and an image is shown as a link.
const markdown = new MarkdownIt({ html: false, linkify: true }).disable("image");
const { escapeHtml } = markdown.utils;

// Fuzzy matching would take main.py for a domain name.
markdown.linkify.set({ fuzzyLink: false });
markdown.linkify.add("tiller:", { validate: (text, at) => sessionPathAt(text, at)?.[0].length ?? 0 });
markdown.validateLink = (url) => WEB_LINK.test(url) || Boolean(sessionLinkOf(url) ?? fileReferenceOf(url));

markdown.renderer.rules.link_open = (tokens, index) => {
  const href = String(tokens[index]?.attrGet("href"));
  const session = sessionLinkOf(href);
  if (session) return `<a href="#" data-${session.view}="${session.sessionId}">`;
  const target = escapeHtml(WEB_LINK.test(href) ? href : markdown.normalizeLinkText(href));
  return WEB_LINK.test(href) ? `<a href="${target}" title="${target}">` : `<a href="#" data-file="${target}">`;
};

markdown.renderer.rules.fence = (tokens, index) => {
  const { content = "", info = "" } = tokens[index] ?? {};
  const [language = ""] = info.trim().split(/\s/);
  const code = highlightAsHtml(content, language) ?? escapeHtml(content);
  const buttons = buttonOf("insert", t("Insert at the cursor")) + buttonOf("copy", t("Copy"));
  const header = `<div class="row"><small class="clipped">${escapeHtml(language)}</small>${buttons}</div>`;
  return `<div class="code-block">${header}<pre tabindex="0"><code>${code}</code></pre></div>`;
};

markdown.renderer.rules.code_block = markdown.renderer.rules.fence;

markdown.renderer.rules.table_open = () => '<div class="table" tabindex="0"><table>';
markdown.renderer.rules.table_close = () => "</table></div>";

// The page's content security policy forbids the `style` attribute with which markdown-it aligns a cell.
for (const cell of ["th", "td"]) {
  markdown.renderer.rules[`${cell}_open`] = (tokens, index) => {
    const [side] = /center|right/.exec(String(tokens[index]?.attrGet("style"))) ?? [];
    return side ? `<${cell} class="${side}">` : `<${cell}>`;
  };
}

markdown.core.ruler.push("task_list", ({ tokens, Token }) => {
  for (const [index, { children, content }] of tokens.entries()) {
    const item = tokens[index - 2];
    const [first] = children ?? [];
    const [mark, tick] = TASK_MARK.exec(content) ?? [];
    if (item?.type !== "list_item_open" || !mark || !first?.content.startsWith(mark)) continue;
    const box = new Token("html_inline", "", 0);
    const state = tick === " " ? `aria-label="${t("pending")}"` : `aria-label="${t("completed")}" checked`;
    box.content = `<input type="checkbox" disabled ${state}>`;
    first.content = first.content.slice(mark.length);
    children?.unshift(box);
    item.attrSet("class", "task-item");
  }
});

export function renderMarkdown(text: string): string {
  return markdown.render(text);
}

function buttonOf(action: "copy" | "insert", label: string): string {
  return `<button class="icon-button codicon codicon-${action}" data-code="${action}" aria-label="${label}" title="${label}"></button>`;
}

/** Parses a URL that is exactly `tiller://diff/ID` or `tiller://session/ID`. */
function sessionLinkOf(url: string): { view: string; sessionId: string } | undefined {
  const [path, view, sessionId] = sessionPathAt(url, "tiller:".length) ?? [];
  const isWhole = url.toLowerCase() === `tiller:${path}`.toLowerCase();
  return isWhole && view && sessionId ? { view: view.toLowerCase(), sessionId } : undefined;
}

function sessionPathAt(text: string, at: number): RegExpExecArray | null {
  SESSION_PATH.lastIndex = at;
  return SESSION_PATH.exec(text);
}

/** Parses `src/cart.js`, `src/cart.js:3` or `src/cart.js#L3-L9`. Text with a scheme or a host is not a file. */
export function fileReferenceOf(text: string): { path: string; line?: number } | undefined {
  const [, path, line] = /^(?![/\\]{2})((?:[a-z]:[/\\])?[^:#\n]+)(?:(?::|#L)(\d+)[-:L\d]*)?$/i.exec(text) ?? [];
  return path ? { path, line: line ? Number(line) : undefined } : undefined;
}
