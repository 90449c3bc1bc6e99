import MarkdownIt from "markdown-it";

const markdown = new MarkdownIt();

/** Strips Markdown down to one line of plain text, for tree rows and notifications, which cannot render it. */
export function plainTextOf(text: string): string {
  const blocks = markdown
    .parse(text, {})
    .map(({ children, content }) =>
      children ? children.map((part) => (part.type.endsWith("break") ? " " : part.content)).join("") : content,
    );
  return blocks.join(" ").replace(/\s+/g, " ").trim();
}
