import { host } from "../host";
import { fileReferenceOf } from "./render-markdown";

/** In plain text only a name with an extension is looked up, as in `src/cart.js:12`. */
const PLAIN_NAME = /(?<![\w./-])[\w./-]{1,200}\.[a-z]\w{0,9}(?::\d+)?/gi;

/** Turns a name into a link if it is that of a file. The check is needed because `item.price` looks like one too. */
export async function linkFiles(root: HTMLElement): Promise<void> {
  const named = [...codeIn(root), ...plainNamesIn(root)].flatMap((range) => {
    const text = range.toString();
    const path = fileReferenceOf(text)?.path;
    return path && /[./]/.test(path) ? [{ range, text, path }] : [];
  });
  if (!named.length) return;
  const existing = new Set(await host.existingFiles([...new Set(named.map(({ path }) => path))]));
  // A range is empty if the reply has been drawn again meanwhile.
  for (const { range, text } of named.filter(
    ({ range, text, path }) => existing.has(path) && range.toString() === text,
  )) {
    const link = Object.assign(document.createElement("a"), { href: "#" });
    link.dataset.file = text;
    range.surroundContents(link);
  }
}

function codeIn(root: HTMLElement): Range[] {
  return [...root.querySelectorAll(":not(pre, a) > code")].map((code) => {
    const range = new Range();
    range.selectNode(code);
    return range;
  });
}

function plainNamesIn(root: HTMLElement): Range[] {
  const ranges = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest("a, code, .code-block")) continue;
    for (const { index, 0: name } of (node.textContent ?? "").matchAll(PLAIN_NAME)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + name.length);
      ranges.push(range);
    }
  }
  return ranges;
}
