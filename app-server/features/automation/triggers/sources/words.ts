import type { Occurrence } from "./part";

/** Someone who quotes Tiller in a reply copies its marker too, so a quoted line does not count. */
export function wordsOf(text: string): Pick<Occurrence, "quote" | "noise"> {
  const isOwn = text.split("\n").some((line) => line.includes("<!-- tiller -->") && !line.trimStart().startsWith(">"));
  return { quote: text, ...(isOwn && { noise: "Tiller wrote it." }) };
}
