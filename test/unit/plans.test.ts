import assert from "node:assert/strict";
import fc from "fast-check";
import { compile } from "../../app-server/features/agents/graphs/runs/compile";
import { Progress } from "../../app-server/features/agents/graphs/runs/progress";

const when = fc.option(fc.constant({ test: "contains", text: "yes" }), { nil: undefined });
const place = fc.nat(4);

/** Five nodes in a row, with further edges forwards and loops backwards. */
const graphs = fc
  .record({
    nested: fc.subarray([0, 1, 2, 3, 4]),
    more: fc.array(fc.tuple(place, place, when), { maxLength: 5 }),
    row: fc.array(when, { minLength: 4, maxLength: 4 }),
  })
  .map(({ nested, more, row }) => (name, inner) => ({
    kind: "graph",
    name,
    nodes: [0, 1, 2, 3, 4].map((index) => ({
      id: `n${index}`,
      targetRef: inner && nested.includes(index) ? inner : { kind: "model", name: "min" },
    })),
    edges: [...row.map((test, index) => [index, index + 1, test]), ...more].map(([from, to, test]) => ({
      from: `n${from}`,
      to: `n${to}`,
      when: test,
      maxRounds: to <= from ? 2 : undefined,
    })),
  }));

describe("the plan of nested graphs with conditions and loops", () => {
  it("comes to a result whatever its nodes answer, with none left at work", () => {
    const property = fc.property(graphs, graphs, fc.infiniteStream(fc.boolean()), (outer, inner, answers) => {
      const definitions = { outer: outer("outer", { kind: "graph", name: "inner" }), inner: inner("inner") };
      const plan = compile(definitions.outer, { require: ({ name }) => ({ definition: definitions[name] }) });
      const progress = new Progress({ plan, seq: 0, turnId: "turn", input: "" });
      for (let seq = 0; !progress.results;) {
        for (const { id } of progress.withStatus("ready"))
          progress.add({ type: "run.nodeStarted", nodeId: id, taskId: `t${seq}`, seq: ++seq });
        const [first] = progress.withStatus("running");
        assert.ok(first, "nothing runs, and there is no result");
        // Five loops of two rounds give eleven passes, at each of the two levels.
        assert.ok(first.rounds <= 11 * 11);
        progress.add({
          type: "run.nodeEnded",
          nodeId: first.id,
          output: answers.next().value ? "yes" : "no",
          seq: ++seq,
        });
      }
      assert.ok(progress.results.length);
      assert.deepEqual(
        ["ready", "running", "looping"].flatMap((status) => progress.withStatus(status)),
        [],
      );
    });
    fc.assert(property, { seed: 8, numRuns: 200 });
  });
});
