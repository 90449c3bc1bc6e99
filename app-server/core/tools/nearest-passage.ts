// When a passage is not in a file, the model is shown the one that it probably meant, and need not read the file again.

import { truncate } from "../../../shared/util/truncate";
import { plainForm } from "../files/look-alikes";

const MAX_COMPARED_LINES = 60;
const MAX_SHOWN_LINES = 40;
const MAX_LINE_CHARACTERS = 400;
const CONTEXT_LINES = 2;
/** A word on more lines than this says little about the place, and would make the search slow. */
const MAX_LINES_OF_WORD = 2000;
/** The share of the passage's words that a place must have. */
const MIN_LIKENESS = 0.3;

/** `text` must be masked already, because a few lines of a private key would not be recognised on their own. */
export function describeNearest(text: string, passage: string): string {
  const lines = text
    .replace(/^\uFEFF/, "")
    .replace(/\r?\n$/, "")
    .split(/\r?\n/);
  const wanted = passage.replace(/\n$/, "").split("\n");
  const start = nearestStart(lines, wanted.slice(0, MAX_COMPARED_LINES));
  if (start === undefined) return "Nothing like it is there. Read the file again.";

  const differing = wanted.findIndex((line, index) => !lines[start + index]?.includes(line));
  // Of a long passage, the part that differs is the one worth showing.
  const skipped = wanted.length > MAX_SHOWN_LINES ? Math.max(0, differing) : 0;
  const from = Math.max(0, Math.min(start + skipped, lines.length - 1) - CONTEXT_LINES);
  const to = Math.min(start + wanted.length, start + skipped + MAX_SHOWN_LINES) + CONTEXT_LINES;
  const shown = lines
    .slice(from, to)
    .map((line, index) => `${from + index + 1}\t${truncate(line, MAX_LINE_CHARACTERS)}`);
  const isThere = differing >= 0 && lines[start + differing] !== undefined;
  return `The nearest passage${isThere ? `, which first differs at line ${start + differing + 1},` : ""} is:\n${shown.join("\n")}`;
}

/** Each word that a wanted line shares with a line of the file is a vote for a start. A rare word counts for more. */
function nearestStart(lines: string[], wanted: string[]): number | undefined {
  const wordsOfWanted = wanted.map(wordsOf);
  const linesByWord = new Map(wordsOfWanted.flat().map((word): [string, number[]] => [word, []]));
  for (const [index, line] of lines.entries()) for (const word of wordsOf(line)) linesByWord.get(word)?.push(index);

  const votes = new Map<number, { weight: number; words: number }>();
  let compared = 0;
  for (const [offset, words] of wordsOfWanted.entries()) {
    for (const found of words.map((word) => linesByWord.get(word) ?? [])) {
      if (found.length > MAX_LINES_OF_WORD) continue;
      compared++;
      for (const index of found) {
        const { weight = 0, words: count = 0 } = votes.get(index - offset) ?? {};
        votes.set(index - offset, { weight: weight + 1 / Math.sqrt(found.length), words: count + 1 });
      }
    }
  }
  const [best] = [...votes]
    .filter(([, { words }]) => words >= MIN_LIKENESS * compared)
    .sort(([a, one], [b, other]) => other.weight - one.weight || a - b);
  return best?.[0];
}

/** Chinese and Japanese have no spaces, so each of their characters counts as a word. */
function wordsOf(line: string): string[] {
  const words = plainForm(line)
    .toLowerCase()
    .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}]+|\p{N}+|[^\s\p{L}\p{N}]+/gu);
  return [...new Set(words)];
}
