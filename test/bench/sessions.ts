// Checkpoints, lists and long sessions, each beside its yardstick in one run. docs/performance.md has the method.

import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { callTool, say, startTiller } from "../support/tiller";

const SAMPLES = 15;

async function medianOf(measure: (index: number) => Promise<number>) {
  const samples = [];
  for (let index = 0; index < SAMPLES; index++) samples.push(await measure(index));
  return samples.sort((a, b) => a - b)[SAMPLES >> 1];
}

async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function report(row: string, ms: number, yardstick: string, yardstickMs: number) {
  console.log(
    `| ${row} | ${ms.toFixed(1)} | ${yardstick} | ${yardstickMs.toFixed(1)} | ${(ms / yardstickMs).toFixed(2)} |`,
  );
}

async function checkpoints() {
  const files = Object.fromEntries(
    Array.from({ length: 20_000 }, (_, index) => [`src/${index % 200}/${index}.js`, `export const n = ${index};\n`]),
  );
  const times = { asked: 0, called: 0, answered: 0 };
  const model = ({ messages }) => {
    if (messages.at(-1).role === "tool") return ((times.answered = performance.now()), say("Done."));
    times.asked = performance.now();
    return callTool("Bash", { command: "date +%N > src/0/0.js" });
  };
  await using app = await startTiller({ files, git: true, model });
  await sleep(1100); // Git reads again every file that is as new as its index.
  app.git("status");

  const figures = {};
  for (const commands of [false, true]) {
    app.writeFile(`${app.home}/settings.json`, JSON.stringify({ checkpoints: { commands } }));
    const { run } = await app.openSession({ permissionMode: "bypassPermissions" });
    const first = await timed(() => run("go"));
    const turns = [];
    for (let index = 0; index < SAMPLES; index++) {
      const start = performance.now();
      await run("go");
      turns.push({
        request: times.asked - start,
        step: times.answered - times.asked,
        end: performance.now() - times.answered,
      });
    }
    const of = (key) => medianOf(async (index) => turns[index][key]);
    figures[String(commands)] = { first, request: await of("request"), step: await of("step"), end: await of("end") };
  }
  const status = await medianOf(() => timed(() => app.git("status")));
  const { true: on, false: off } = figures;
  report("Prompt to request", on.request, "The same without snapshots", off.request);
  report("Snapshot before a command", on.step - off.step, "`git status`", status);
  report("Snapshot after it", on.end - off.end, "`git status`", status);
  report("The folder's first snapshot", on.first - off.first, "`git status`", status);
}

async function sessions() {
  await using app = await startTiller();
  const create = (index) => app.request("session/create", { cwd: app.project, title: `Fix bug ${index} 发布` });
  const page = (params) =>
    medianOf(() => timed(() => app.client.request("session/list", { cwd: app.project, ...params })));
  for (let index = 0; index < 100; index++) await create(index);
  const few = await page({});
  for (let index = 100; index < 10_000; index += 100)
    await Promise.all(Array.from({ length: 100 }, (_, more) => create(index + more)));
  let cursor;
  for (let skipped = 0; skipped < 9; skipped++)
    cursor = (await app.request("session/list", { limit: 1000, cursor })).nextCursor;
  report("A page of 10,000 sessions", await page({}), "Of 100", few);
  report("A page near their end", await page({ cursor }), "Of 100", few);
  report("A search that all match", await page({ query: "发布" }), "A page of 100", few);
}

async function opening() {
  await using app = await startTiller({ model: () => say("A short answer.") });
  const opened = {};
  for (const messages of [100, 10_000]) {
    const { sessionId, run } = await app.openSession();
    // Steering messages pile up in a few turns, where a turn for each would take an hour.
    for (let sent = 0; sent < messages - 100; sent += 100)
      await Promise.all(Array.from({ length: 100 }, () => app.request("turn/steer", { sessionId, text: "More." })));
    for (let turn = 0; turn < 50; turn++) await run("A question.");
    opened[messages] = sessionId;
  }
  const open = (sessionId) => medianOf(() => timed(() => app.client.request("session/subscribe", { sessionId })));
  report("Opening 10,000 messages", await open(opened[10_000]), "100 messages", await open(opened[100]));
}

console.log(`${execFileSync("git", ["--version"]).toString().trim()}, Node ${process.versions.node}\n`);
console.log("| Row | ms | Yardstick | ms | Ratio |\n| --- | --- | --- | --- | --- |");
for (const part of [checkpoints, sessions, opening]) await part();
