import type { SourceEvent } from "./source-task";

/**
 * Marks a text as noise if it has Tiller's marker. Someone who quotes Tiller in a reply copies the marker too, so a
 * quoted line does not count.
 */
export function quoteFieldsOf(text: string): Pick<SourceEvent, "quote" | "noise"> {
  const isOwn = text.split("\n").some((line) => line.includes("<!-- tiller -->") && !line.trimStart().startsWith(">"));
  return { quote: text, ...(isOwn && { noise: "Tiller wrote it." }) };
}
