import assert from "node:assert/strict";
import { agent, graph, node, startStudio } from "../support/definitions";
import { callTools, connect, gate, never, refuse, say } from "../support/tiller";
import { bash, write } from "../support/work";

const statesOf = ({ nodes }) => Object.fromEntries(nodes.map(({ id, status }) => [id, status]));
const chain = graph("g", [node("a"), node("b")], [{ from: "a", to: "b" }]);

describe("a run", () => {
  it("goes round a loop until the reviewer approves, in one turn", async () => {
    await using app = await startStudio({
      implement: [say("First try.")],
      review: [say("Off by one.\nNOT APPROVED")],
      "implement-2": [say("Fixed.")],
      "review-2": [say("Sound.\n**Approved.**")],
      main: [say("It was fixed.")],
    });
    await app.run("/run implement-and-review Fix the sum.");
    assert.match(app.toldTo("implement-2"), /Fix the sum.*First try.*Off by one/s);
    const report = await app.report();
    assert.deepEqual([report.status, report.output], ["completed", "Sound.\n**Approved.**"]);
    assert.deepEqual(
      report.nodes.map(({ id, rounds, usage }) => [id, rounds, usage.inputTokens > 0]),
      [
        ["implement", 2, true],
        ["review", 2, true],
      ],
    );
    assert.equal(app.events.filter(({ type }) => type === "turn.started").length, 1);
    await app.run("How did it go?");
    assert.match(app.toldTo("main"), /Sound\./);
  });

  it("stops a loop at its bound and says so, and counts a nested loop afresh in each outer round", async () => {
    await using app = await startStudio({ "*": () => say("No.") });
    const again = (id) => [{ from: id, to: id, maxRounds: 1, when: { test: "lacks", text: "yes" } }];
    await app.save(graph("inner", [node("x")], again("x")));
    await app.save(graph("outer", [node("n", { kind: "graph", name: "inner" })], again("n")));
    await app.run("/run outer Go.");
    const { nodes, output } = await app.report();
    assert.equal(nodes.find(({ id }) => id === "n/x").rounds, 4);
    assert.match(output, /stopped at its limit of 1 round/);
  });

  it("brings back what each of two reviewers said, with the nested graph's own report", async () => {
    const first = gate();
    await using app = await startStudio({
      "in.w": [say("Draft.")],
      quick: [say("Fault: off by one.")],
      slow: [say("Fault: injection.", { until: first.until })],
      "*": () => say("Fine."),
    });
    await app.save(graph("inner", [node("w")]));
    const edges = ["quick", "slow"].flatMap((id) => [
      { from: "in", to: id },
      { from: id, to: "in", maxRounds: 2, when: { test: "contains", text: "fault" } },
    ]);
    await app.save(graph("g", [node("in", { kind: "graph", name: "inner" }), node("quick"), node("slow")], edges));
    await app.start("/run g Go.");
    await app.nextOfAnyType(({ type, nodeId }) => type === "run.nodeEnded" && nodeId === "quick");
    first.open();
    await app.request("server/idle", {});
    assert.match(app.toldTo("in.w-2"), /Draft\..*off by one.*injection/s);
    assert.equal((await app.report()).status, "completed");
  });

  it("runs nodes side by side, skips an edge that does not hold, and joins the rest", async () => {
    const both = gate();
    await using app = await startStudio({
      a: [say("From a.", { until: both.until })],
      b: [() => (both.open(), say("From b."))],
      join: [say("Joined.")],
    });
    const edges = [
      { from: "a", to: "join" },
      { from: "b", to: "join" },
      { from: "b", to: "fix", when: { test: "contains", text: "fault" } },
      { from: "fix", to: "join" },
    ];
    await app.save(
      graph(
        "g",
        [
          node("join"),
          node("a", { kind: "model", config: "anthropic", name: "claude-haiku-4-5" }),
          node("b"),
          node("fix"),
        ],
        edges,
      ),
    );
    const { sessionId } = await app.inProject("definition/run", { kind: "graph", name: "g", input: "Go." });
    await app.request("server/idle", {});
    const report = await app.report(sessionId);
    assert.deepEqual(
      [report.output, statesOf(report)],
      ["Joined.", { a: "completed", b: "completed", fix: "skipped", join: "completed" }],
    );
    assert.match(app.toldTo("join"), /From a.*From b/s);
    assert.equal(app.requestsOf("a")[0].body.model, "claude-haiku-4-5");
  });

  it("takes a workflow's steps in order, from the command line", async () => {
    await using app = await startStudio({
      look: [say("A fault.")],
      x: [say("X.")],
      y: [say("Y.")],
      sum: [say("Summed.")],
    });
    const both = { id: "both", type: "parallel", nodes: [node("x"), node("y")] };
    const choice = {
      id: "if",
      type: "condition",
      when: { test: "contains", text: "FAULT" },
      nodes: [both],
      otherwise: [node("rest")],
    };
    await app.save({ kind: "workflow", name: "w", nodes: [node("look", agent("explorer")), choice, node("sum")] });
    const { code, stdout } = await app.cli("run", "/run w Go.");
    assert.deepEqual([code, stdout.trim()], [0, "Summed."]);
    assert.match(app.toldTo("sum"), /X\..*Y\./s);
    assert.ok(!app.requestsOf("look")[0].body.tools.some(({ name }) => name === "Write"));
  });

  it("has a router choose one route, or its default", async () => {
    await using app = await startStudio({
      choose: [say("`docs`")],
      docs: [say("Written.")],
      "choose-2": [say("none")],
      code: [say("Coded.")],
    });
    await app.save({
      kind: "router",
      name: "r",
      default: "code",
      nodes: [node("code"), node("docs", agent(), { description: "Prose" })],
    });
    await app.run("/run r Explain it.");
    assert.equal((await app.report()).output, "Written.");
    assert.match(app.toldTo("choose"), /docs: Prose.*Explain it/s);
    await app.run("/run router:r Hm.");
    assert.equal((await app.report()).output, "Coded.");
  });

  it("tells the route C# from C", async () => {
    await using app = await startStudio({ choose: [say("C#")], "*": () => say("Done.") });
    await app.save({ kind: "router", name: "r", nodes: [node("C"), node("C#"), node("other")] });
    await app.run("/run r Go.");
    assert.deepEqual(statesOf(await app.report()), {
      "/choose": "completed",
      C: "skipped",
      "C#": "completed",
      other: "skipped",
    });
  });

  it("asks for a node's approval in its own session, and stops with its nodes", async () => {
    await using app = await startStudio(
      { a: [callTools(bash("touch x"))] },
      { session: { permissionMode: "default" } },
    );
    await app.save(chain);
    await app.start("/run g Go.");
    await app.nextEvent("approval.requested");
    assert.deepEqual(statesOf(await app.report()), { a: "waiting", b: "pending" });
    await app.request("turn/cancel", { sessionId: app.sessionId });
    await app.request("server/idle", {});
    const report = await app.report();
    assert.deepEqual([report.status, statesOf(report)], ["cancelled", { a: "cancelled", b: "pending" }]);
  });

  it("fails with a node, stops the others, and resumes without the finished ones", async () => {
    const slow = gate();
    await using app = await startStudio({
      a: [say("A.")],
      b: [async () => (await slow.until, refuse(400, "Bad day"))],
      c: [() => (slow.open(), say("Half", { until: never }))],
      "b-2": [say("B.")],
      "c-2": [say("C.")],
    });
    await app.save(
      graph(
        "g",
        [node("a"), node("b"), node("c")],
        ["b", "c"].map((to) => ({ from: "a", to })),
      ),
    );
    await app.start("/run g Go.");
    assert.match((await app.ended()).error.message, /"b" failed: .*Bad day/);
    await app.request("server/idle", {});
    assert.deepEqual(statesOf(await app.report()), { a: "completed", b: "failed", c: "cancelled" });
    await app.run("/run --resume");
    assert.match((await app.report()).output, /B\..*C\./s);
  });

  it("is rewound with its nodes' changes, after which it cannot be resumed until that is undone", async () => {
    await using app = await startStudio({
      a: [callTools(write("a.txt", "A")), say("A.")],
      b: [refuse(400, "Bad day")],
      "b-2": [say("B.")],
    });
    const { sessionId } = app;
    const restore = (checkpointId) => app.request("checkpoint/restore", { checkpointId, scope: "both", confirm: true });
    await app.save(chain);
    await app.run("/run");
    await app.start("/run g Go.");
    await app.nextOfAnyType(({ status }) => status === "failed");
    await app.request("server/idle", {});
    const { items } = await app.request("checkpoint/list", { sessionId });
    assert.deepEqual(
      items.map(({ label }) => label),
      ["/run g Go."],
    );

    const { undoCheckpointId } = await restore(items[0].checkpointId);
    await app.run("/run --resume");
    assert.match(app.events.findLast(({ type }) => type === "command.finished").text, /no unfinished run/);
    assert.deepEqual([app.exists("a.txt"), await app.report()], [false, null]);

    await restore(undoCheckpointId);
    await app.run("/run --resume");
    assert.deepEqual([app.readFile("a.txt"), (await app.report()).output], ["A", "B."]);
    await restore((await app.request("checkpoint/list", { sessionId })).items.at(-1).checkpointId);
    assert.deepEqual(statesOf(await app.report()), { a: "completed", b: "failed" });
  });

  it("goes on after a crash, and does not repeat a finished node", async () => {
    const scripts = { a: [say("A.")], b: [say("Half", { until: never }), say("B.")] };
    await using app = await startStudio(scripts, { door: "foreground daemon" });
    await app.save(chain);
    await app.start("/run g Go.");
    await app.model.requested(2);
    await app.kill();
    const next = await connect(app, "foreground daemon");
    await next.request("session/subscribe", { sessionId: app.sessionId, afterSeq: 0 });
    assert.equal((await next.nextEvent("command.finished")).text, "B.");
    assert.equal(app.requestsOf("a").length, 1);
  });
});
