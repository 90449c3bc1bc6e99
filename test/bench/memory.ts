// Recall on a model-labelled set, and the time of a search among 10,000 memories. docs/performance.md has the method.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startTiller } from "../support/tiller";
import { ROOT } from "../support/world";

const read = (name) => JSON.parse(readFileSync(join(ROOT, "test/bench/recall", name), "utf8"));
const [memories, { queries }] = [read("memories.json"), read("queries.json")];
/** Only the queries marked `tune` may be looked at when the ranking is changed. */
const split = process.env.SPLIT ?? "test";

await using app = await startTiller({
  files: Object.fromEntries(memories.map(({ id, text }) => [`.tiller/memory/${id}.md`, text])),
});
const search = async (query) =>
  (await app.client.request("memory/search", { cwd: app.project, query })).items.map(({ name }) => name.split("/")[1]);

/** Ranks by how many of the query's words, as split at spaces and punctuation, a memory contains. */
function bySubstring(query) {
  const words = query.toLowerCase().match(/[\p{L}\p{N}]+/gu);
  const scored = memories.map(({ id, text }) => ({
    id,
    score: words.filter((word) => text.toLowerCase().includes(word)).length,
  }));
  return scored
    .filter(({ score }) => score)
    .sort((a, b) => b.score - a.score)
    .slice(0, 5)
    .map(({ id }) => id);
}

async function recall(find, chosen) {
  let sum = 0;
  for (const { query, relevant } of chosen) {
    const found = await find(query);
    sum += relevant.filter((id) => found.includes(id)).length / relevant.length;
  }
  return (sum / chosen.length).toFixed(2);
}

const groups = ["en", "zh", undefined].map((language) =>
  queries.filter((one) => one.split === split && one.language === (language ?? one.language)),
);
async function report(name, find) {
  const figures = [];
  for (const group of groups) figures.push(await recall(find, group));
  console.log(`| ${name} | ${figures.join(" | ")} |`);
}
console.log(
  `\n| Recall at 5 (${split}) | ${groups[0].length} English | ${groups[1].length} Chinese | All |\n| --- | --- | --- | --- |`,
);
await report("Substrings", bySubstring);
await report("Tiller", search);

const { keywords } = read("keywords.json");
for (const memory of memories) {
  app.writeFile(
    `.tiller/memory/${memory.id}.md`,
    `---\nkeywords: ${JSON.stringify(keywords[memory.id])}\n---\n${memory.text}`,
  );
  memory.text += ` ${keywords[memory.id]}`;
}
await report("Substrings, with keywords", bySubstring);
await report("Tiller, with keywords", search);

// Halves of the same texts, so that a query's words are common among them, which is the slow case.
for (let index = memories.length; index < 10_000; index++) {
  const [a, b] = [index, Math.floor(index / memories.length)].map((at) => memories[at % memories.length].text);
  app.writeFile(`.tiller/memory/more-${index}.md`, `${a.slice(0, a.length / 2)} ${b.slice(b.length / 2)}`);
}
const times = [];
for (const { query } of [queries[0], ...queries]) {
  const start = performance.now();
  await search(query);
  times.push(performance.now() - start);
}
const first = times.shift();
times.sort((a, b) => a - b);
console.log(
  `\n10,000 memories: median ${times[50].toFixed(1)} ms, 95th percentile ${times[95].toFixed(1)} ms; indexing them ${first.toFixed(0)} ms`,
);
