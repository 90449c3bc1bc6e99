import type { ReactNode } from "react";

/** The server's messages are plain text, with commands and settings between backticks. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text
    .split(/(?<!`)`([^`\n]+)`(?!`)/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
