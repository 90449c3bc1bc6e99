// 50 agents stream in the background of one chat. docs/performance.md has the method.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startAgents } from "../support/agents";
import { callTools, say } from "../support/tiller";

const [AGENTS, SAMPLES, WORD_MS] = [50, 40, 100];

const worker = () => ({
  ...callTools(["Read", { file_path: "a" }]),
  text: "word ".repeat(40 + Math.floor(20 * Math.random())),
  pace: () => sleep(WORD_MS),
});
await using app = await startAgents({ main: () => say("Yes."), "*": worker }, { files: { a: "line\n".repeat(200) } });
const { sessionId } = app;
const megabytes = () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${app.pid}/status`, "utf8"))[1]) * 0.001024;

async function measure() {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await sleep(250);
    const start = performance.now();
    await app.run("Are you there?");
    times.push(performance.now() - start);
  }
  return { ms: times.sort((a, b) => a - b)[SAMPLES >> 1], memory: megabytes() };
}

await measure();
const alone = await measure();
for (let index = 0; index < AGENTS; index++) await app.request("task/start", { sessionId, prompt: "Work." });
const busy = await measure();
const running = (await app.tasks()).filter(({ status }) => status === "running").length;
await app.request("turn/cancel", { sessionId });

console.log(`\n${running} agents: ${((busy.memory - alone.memory) / AGENTS).toFixed(2)} MB each`);
console.log(
  `A turn of the chat: ${busy.ms.toFixed(1)} ms, and ${alone.ms.toFixed(1)} ms with none (${(busy.ms / alone.ms).toFixed(2)})`,
);
