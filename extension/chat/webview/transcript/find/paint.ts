// Marks a search's matches with the browser's highlights, which leave the rows' elements alone.

import { patternOf } from "../../../../../shared/features/find/match";

const MAX_PAINTED = 2000;

/**
 * Paints the matches under `root` until the returned function is called. The current one is the `nth` in the row
 * `rowId`, and is scrolled to once that row is there.
 */
export function paintMatches(root: HTMLElement, query: string, rowId: string | undefined, nth: number): () => void {
  const pattern = patternOf(query);
  let hasScrolled = false;

  function paint(): void {
    const row = [...root.querySelectorAll<HTMLElement>(".found")].find(({ dataset }) => dataset.row === rowId);
    const inRow = row ? rangesIn(row, pattern, nth + 1) : [];
    const current = inRow.at(-1);
    CSS.highlights.set("match", new Highlight(...rangesIn(root, pattern, MAX_PAINTED)));
    CSS.highlights.set("current-match", new Highlight(...inRow.slice(-1)));
    if (!row || hasScrolled) return;
    hasScrolled = true;
    if (current) scrollTo(current);
    else row.scrollIntoView({ block: "center" });
  }

  const observer = new MutationObserver(paint);
  observer.observe(root, { childList: true, subtree: true });
  paint();
  return () => {
    observer.disconnect();
    CSS.highlights.clear();
  };
}

/** A match may span several text nodes, as in highlighted code. */
function rangesIn(root: HTMLElement, pattern: RegExp, limit: number): Range[] {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length });
    text += node.nodeValue ?? "";
  }
  let at = 0;
  function pointAt(offset: number, isEnd: boolean): [Node, number] {
    while ((nodes[at + 1]?.start ?? Infinity) <= offset - Number(isEnd)) at++;
    const { node, start } = nodes[at] ?? { node: root, start: 0 };
    return [node, offset - start];
  }
  const ranges: Range[] = [];
  for (const { index, 0: found } of text.matchAll(pattern)) {
    const range = new Range();
    range.setStart(...pointAt(index, false));
    range.setEnd(...pointAt(index + found.length, true));
    if (ranges.push(range) === limit) break;
  }
  return ranges;
}

/** The match may lie inside a result or a code block that scrolls by itself, so each box around it is scrolled. */
function scrollTo(range: Range): void {
  for (let box = range.startContainer.parentElement; box && box.tagName !== "MAIN"; box = box.parentElement) {
    const match = range.getBoundingClientRect();
    const frame = box.getBoundingClientRect();
    const isOutside = match.left < frame.left || match.right > frame.right;
    box.scrollBy({
      top: match.top - frame.top - frame.height / 2,
      left: isOutside ? match.left - frame.left - frame.width / 4 : 0,
    });
  }
}
