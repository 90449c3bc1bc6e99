import { diffWordsWithSpace } from "diff";
import { revealHidden } from "../../../../shared/state/wording";
import { tokensOf, type Token } from "./highlight";

const MAX_CHANGED_WORDS = 20;

export type DiffToken = Token & { isChanged?: boolean };

/** The text of each line of a unified diff, without its sign, with syntax colours and with the changed words marked. */
export function diffTokensOf(lines: string[], path: string): DiffToken[][] {
  const texts = lines.map((line) => revealHidden(line.slice(1).replace(/\r$/, "")));
  const tokens: Token[][] = texts.map((text) => [{ text }]);
  const hunks: number[][] = [[]];
  for (const [index, line] of lines.entries()) {
    if (line.startsWith("@")) hunks.push([]);
    else hunks.at(-1)?.push(index);
  }
  // Each side of a hunk is code that can be parsed, while the two together are not.
  for (const hunk of hunks) {
    for (const sign of "-+") {
      const side = hunk.filter((index) => [sign, " "].includes(lines[index]?.charAt(0) ?? ""));
      const coloured = tokensOf(
        side.map((index) => texts[index] ?? ""),
        path,
      );
      for (const [position, index] of side.entries()) tokens[index] = coloured[position] ?? [];
    }
  }
  return tokens.map((own, index) => withChangedWords(own, texts[index] ?? "", texts[counterpartOf(lines, index)]));
}

/** Where one line was replaced by exactly one other, returns the index of the other line of that pair, and otherwise -1. */
function counterpartOf(lines: string[], index: number): number {
  const removed = lines[index]?.startsWith("+") ? index - 1 : index;
  const signs = [-1, 0, 1, 2].map((offset) => lines[removed + offset]?.charAt(0) ?? " ").join("");
  if (!/^[^-]-\+[^+]$/.test(signs)) return -1;
  return removed === index ? index + 1 : removed;
}

function withChangedWords(tokens: Token[], text: string, counterpart: string | undefined): DiffToken[] {
  const words = counterpart && diffWordsWithSpace(counterpart, text, { maxEditLength: MAX_CHANGED_WORDS });
  if (!words) return tokens;
  const pieces: DiffToken[] = [];
  const left = tokens.toReversed();
  for (const { value, added } of words.filter(({ removed }) => !removed)) {
    for (let length = value.length; length > 0;) {
      const token = left.pop();
      if (!token) break;
      pieces.push({ ...token, text: token.text.slice(0, length), isChanged: added });
      if (token.text.length > length) left.push({ ...token, text: token.text.slice(length) });
      length -= token.text.length;
    }
  }
  return pieces;
}
