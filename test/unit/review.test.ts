import assert from "node:assert/strict";
import { followLines } from "../../app-server/features/workspace/review/follow-lines";
import { separate } from "../../app-server/features/workspace/review/separate";
import { wordEditsOf } from "../../extension/review/blocks";

const file = (lines: string[]) => ({ bytes: Buffer.from(lines.map((line) => `${line}\n`).join("")), mode: "file" });

describe("the lines of a review", () => {
  it("are committed if the agent wrote them, in whatever order the user, the agent and commits have come", () => {
    let seed = 7;
    const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
    for (let run = 0; run < 300; run++) {
      // Each slot is one line, which its owner replaces, removes or follows with another.
      const owners = Array.from({ length: 6 }, () => (random(2) ? "agent" : "user"));
      const render = (slots: string[][]) => file(slots.flatMap((lines, index) => [...lines, `between ${index}`]));
      const working = owners.map((_, index) => [`line ${index}`]);
      let committed = [...working];
      const steps = [];
      const agentsOnly = () => working.map((lines, index) => (owners[index] === "agent" ? lines : committed[index]));
      for (let turn = 0; turn < 12; turn++) {
        const slot = random(owners.length);
        const before = render(working);
        working[slot] = [[`new ${turn}`], [], [...working[slot], `more ${turn}`]][random(3)];
        if (owners[slot] === "agent") steps.push({ before, after: render(working), mayFollowCommit: true });
        if (!random(6)) committed = random(2) ? agentsOnly() : [...working];
      }
      if (!steps.length) continue;
      const { content, isMixed } = separate(render(committed), render(working), steps);
      assert.deepEqual([String(content.bytes), isMixed], [String(render(agentsOnly()).bytes), false], `run ${run}`);
    }
  });

  it("are followed through a new indentation, and are not taken for a twin", () => {
    const then = ["a", "return;", "b", "return;", "c"];
    const follow = (now: string[]) => followLines(then, { start: 3, end: 4 }, now);
    assert.deepEqual(follow(["if (x) {", ...then.map((line) => `  ${line}\r`), "}"]), { start: 4, end: 5 });
    assert.deepEqual(follow(["a", "return;", "b", "c"]), { start: 3, end: 3 });
  });

  it("show a few changed words within the line, and anything else above it", () => {
    const editsOf = (removed: string[], added: string[]) => wordEditsOf({ start: { after: 4 }, removed, added });
    assert.deepEqual(editsOf(["const TAX = 0.1;"], ["const TAX = 0.2;"]), [
      { line: 4, start: 12, end: 15, old: "0.1" },
    ]);
    assert.deepEqual(editsOf(["a(😀)"], ["a(😁)"]), [{ line: 4, start: 2, end: 4, old: "😀" }]);
    for (const [old, fresh] of [
      [["  a"], ["\ta"]],
      [["a"], ["a"]],
      [["a", "b"], ["c"]],
      [["word ".repeat(20)], ["x"]],
    ])
      assert.equal(editsOf(old, fresh), undefined);
  });
});
