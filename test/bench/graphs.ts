// A chain of 200 nodes, beside the same 200 agents started one by one by a client. docs/performance.md has the method.

import { graph, node, startStudio } from "../support/definitions";
import { say } from "../support/tiller";

const NODES = 200;
const ids = Array.from({ length: NODES }, (_, index) => `n${index}`);
const definition = graph(
  "chain",
  ids.map((id) => node(id)),
  ids.slice(1).map((to, index) => ({ from: ids[index], to })),
);

await using app = await startStudio({ "*": () => say("Done.") });
async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
async function byHand() {
  const { sessionId } = await app.inProject("session/create");
  for (const name of ids) {
    const { task } = await app.request("task/start", { sessionId, name, prompt: "Go.", quiet: true });
    await app.request("task/wait", { taskId: task.taskId });
  }
}

await app.save(definition);
const checks = [];
for (let sample = 0; sample < 21; sample++)
  checks.push(await timed(() => app.inProject("definition/check", { definition })));
await byHand();
const [plain, run] = [await timed(byHand), await timed(() => app.run("/run chain Go."))].map((ms) => ms / NODES);
const { status } = await app.report();

console.log(`\nValidating ${NODES} nodes: ${checks.sort((a, b) => a - b)[10].toFixed(1)} ms`);
console.log(
  `A node of a ${status} run: ${run.toFixed(1)} ms, and ${plain.toFixed(1)} ms by hand (${(run / plain).toFixed(2)})`,
);
