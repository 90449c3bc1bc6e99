import { readFileSync } from "node:fs";

const USAGE = "Usage: words [--ignore-case] FILE";

function fail(message) {
  console.error(`words: ${message}\n${USAGE}`);
  process.exit(2);
}

const args = process.argv.slice(2);
const files = [];
let ignoresCase = false;
while (args.length) {
  const arg = args.shift();
  if (arg === "--ignore-case") ignoresCase = true;
  else if (arg.startsWith("-")) fail(`unknown option ${arg}`);
  else files.push(arg);
}
if (files.length !== 1) fail("give one file");

const text = readFileSync(files[0], "utf8");
const counts = new Map();
for (const word of (ignoresCase ? text.toLowerCase() : text).match(/\p{L}+/gu) ?? [])
  counts.set(word, (counts.get(word) ?? 0) + 1);

const ranked = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1));
for (const [word, count] of ranked) console.log(`${count} ${word}`);
