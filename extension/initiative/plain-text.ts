import MarkdownIt from "markdown-it";

const markdown = new MarkdownIt();

/** What Markdown reads as, on one line: a row or a notification would show its marks. */
export function plainTextOf(text: string): string {
  const blocks = markdown
    .parse(text, {})
    .map(({ children, content }) =>
      children ? children.map((part) => (part.type.endsWith("break") ? " " : part.content)).join("") : content,
    );
  return blocks.join(" ").replace(/\s+/g, " ").trim();
}
