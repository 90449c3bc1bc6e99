// The frames of a pan over 200 nodes in the real editor, beside those over two. docs/performance.md has the method.

import { framesOf } from "../support/editor/agents-page";
import { openEditor } from "../support/editor/editor";

function grid(size) {
  const nodes = Array.from({ length: size }, (_, index) => ({
    id: `n${index}`,
    targetRef: { kind: "agent", name: "explorer" },
    position: { x: 260 * (index % 10), y: 130 * Math.floor(index / 10) },
  }));
  return JSON.stringify({ nodes, edges: nodes.slice(1).map(({ id }, index) => ({ from: `n${index}`, to: id })) });
}

const sizes = [2, 200];
await using editor = await openEditor({
  files: Object.fromEntries(sizes.map((size) => [`.tiller/graphs/of-${size}.json`, grid(size)])),
});
const { mouse } = editor.page;
const { studio, button, node } = framesOf(editor);
await editor.command("Tiller: Open Agents Page");

for (const size of sizes) {
  await button(`of-${size} project`).click();
  await node(`n${size - 1}`).waitFor();
  const canvas = studio.locator(".react-flow__pane");
  const { x, y } = await canvas.boundingBox();
  await mouse.move(x + 20, y + 100);
  await mouse.down({ button: "middle" });
  await canvas.evaluate(() => {
    window.frameTimes = [];
    window.onFrame = (time) => (
      window.frameTimes.push(time),
      window.frameTimes.length < 200 && requestAnimationFrame(window.onFrame)
    );
    requestAnimationFrame(window.onFrame);
  });
  for (let step = 0; step < 200; step++) await mouse.move(x + 20 + (step % 100), y + 100 + (step % 50));
  const times = await canvas.evaluate(() => window.frameTimes.splice(0));
  await mouse.up({ button: "middle" });
  const gaps = times
    .slice(1)
    .map((time, index) => time - times[index])
    .sort((a, b) => a - b);
  const at = (share) => gaps[Math.floor(share * gaps.length)].toFixed(0);
  console.log(`A frame with ${size} nodes: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`);
}
