// Where Tiller's time goes in each timed row: the main thread's samples between the row's own two moments.

import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { newScratch, prepareFolders } from "./measure.mjs";
import { scenarios } from "./scenarios.mjs";
import { runTrial } from "./trial.mjs";

const CAP_SECONDS = 60;
const LEAST_SHARE = 0.01;
const NAMED = { "(idle)": "waiting", "(program)": "V8 and the system", "(garbage collector)": "garbage collection" };

const { values } = parseArgs({
  options: { rows: { type: "string" }, repeat: { type: "string", default: "5" }, functions: { type: "boolean" } },
});
/** From the clock of `performance.now()` to the profiler's, in milliseconds. */
const clockOffset = Number(process.hrtime.bigint()) / 1e6 - performance.now();
const sourceMaps = new Map();
const scratch = newScratch();

for (const scenario of scenarios) {
  const ids = Object.keys(scenario.rows).filter(
    (id) => scenario.rows[id] === "ms" && (values.rows?.split(",").includes(id) ?? true),
  );
  const runs = [];
  while (ids.length && runs.length < Number(values.repeat)) runs.push(await profiled(scenario));
  for (const id of ids) print(id, runs);
}

/** @param {import('./scenarios.mjs').Scenario} scenario */
async function profiled(scenario) {
  const variables = { NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "sampler.cjs"))}` };
  const folders = await prepareFolders(scratch, "tiller", scenario);
  const file = join(folders.tmp, "profile.json");
  return runTrial("tiller", { ...folders, variables }, CAP_SECONDS, async (trial) => {
    const result = await scenario.run(trial);
    process.kill(trial.processes()[0], "SIGUSR2");
    while (!existsSync(file)) await trial.pause(20);
    return { result, samples: samplesOf(JSON.parse(readFileSync(file, "utf8"))) };
  });
}

/** Each lasts until the next. Its stack has the innermost frame first. */
function samplesOf({ nodes, samples, timeDeltas, startTime }) {
  const stacks = new Map([[nodes[0].id, []]]);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const [id, stack] of stacks)
    for (const child of byId.get(id).children ?? []) stacks.set(child, [frameOf(byId.get(child).callFrame), ...stack]);
  let at = startTime / 1000 - clockOffset;
  const before = { from: 0, to: at, stack: [{ name: "Node's own start" }] };
  const rest = samples.map((id, index) => {
    at += timeDeltas[index] / 1000;
    return { from: at, to: at + (timeDeltas[index + 1] ?? 0) / 1000, stack: stacks.get(id) };
  });
  return [before, ...rest];
}

function frameOf({ functionName: name, url, lineNumber, columnNumber }) {
  const mapFile = `${url.replace("file://", "")}.map`;
  if (!sourceMaps.has(url))
    sourceMaps.set(url, existsSync(mapFile) && new SourceMap(JSON.parse(readFileSync(mapFile, "utf8"))));
  const { originalSource } = (sourceMaps.get(url) || undefined)?.findEntry(lineNumber, columnNumber) ?? {};
  return { name, url, source: originalSource?.replace(/^(\.\.\/)+/, "") };
}

/** What Node does when it is called counts for the caller, except for loading its own modules. */
function partOf(stack) {
  for (const { name, source } of stack) {
    if (name === "compileForInternalLoader") return "loading Node's modules";
    if (source)
      return (
        /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(source)?.[1] ??
        source.replace("app-server/", "").split("/").slice(0, 2).join("/")
      );
  }
  return stack[0].url === undefined ? stack[0].name : (NAMED[stack[0].name] ?? "Node's I/O and event loop");
}

/** The mean time of each part in one span. With `--functions`, of each function together with what it calls. */
function print(id, runs) {
  const spanCount = runs.reduce((sum, { result }) => sum + result[id].spans.length, 0);
  const times = new Map();
  let total = 0;
  for (const { result, samples } of runs)
    for (const [start, end] of result[id].spans)
      for (const { from, to, stack } of samples) {
        const ms = (Math.min(to, end) - Math.max(from, start)) / spanCount;
        if (ms <= 0) continue;
        total += ms;
        const functions = stack.map(({ name, source, url }) => `${name} ${source ?? url ?? ""}`);
        for (const key of new Set(values.functions ? functions : [partOf(stack)]))
          times.set(key, (times.get(key) ?? 0) + ms);
      }
  console.log(`\n${id}: ${total.toFixed(1)} ms while sampled`);
  for (const [key, ms] of [...times].sort((a, b) => b[1] - a[1]).filter(([, ms]) => ms >= total * LEAST_SHARE))
    console.log(`${ms.toFixed(2).padStart(8)} ms ${((100 * ms) / total).toFixed(0).padStart(3)}%  ${key}`);
}
