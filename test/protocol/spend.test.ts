import assert from "node:assert/strict";
import { json, startInitiative } from "../support/initiative";
import { startRouter } from "../support/router";
import {
  agentNameIn,
  byAgent,
  callTool,
  callTools,
  connect,
  delegate,
  gate,
  inBackground,
  never,
  say,
  startTiller,
} from "../support/tiller";
import { MODELS } from "../support/world";

/** Every scripted reply has 50 tokens of output. With that as the limit, its worst case is what it really costs. */
const costing = (usd: number, more = {}) => ({
  providers: {
    anthropic: { models: { "claude-sonnet-5-5": { maxOutputTokens: 50, price: { input: 0, output: usd * 20_000 } } } },
  },
  ...more,
});

let searches = 0;
const searchOn = () => callTool("Grep", { pattern: `p${searches++}` });
const needsOf = async (app) => (await app.request("need/list", {})).items;

describe("the default budget of a goal", () => {
  it("pauses it at $10 with no approval, also across a restart, and each going on allows $10 more", async () => {
    await using app = await startTiller({ settings: costing(4), model: searchOn });
    const { sessionId, state } = await app.openSession();
    await app.request("goal/set", { sessionId, objective: "Pass", check: "false", budget: { turns: 5 } });
    const { error } = await app.nextEvent("turn.ended");
    const { goal, approvals } = await state();
    assert.deepEqual([error.pause, goal.status, goal.spent.usd, approvals], ["goal", "paused", 12, []]);

    await app.kill();
    const again = await connect(app);
    await again.request("session/subscribe", { sessionId });
    const [need] = await needsOf(again);
    assert.deepEqual([need.kind, need.sessionId], ["spend", sessionId]);
    assert.match(need.detail, /\$10/);
    await again.request("spend/resume", { sessionId });
    await again.nextEvent("turn.ended");
    await again.request("goal/update", { sessionId, status: "active" });
    await again.nextEvent("turn.ended");
    assert.equal(app.model.requests.length, 9);
  });

  it("gives way to the goal's own budget, or to a cap that the user has set", async () => {
    await using app = await startTiller({ settings: costing(4), model: searchOn });
    for (const [options, budget, kind] of [
      [{}, { usd: 19 }, "goalBudget"],
      [{ spendCap: { usd: 19 } }, undefined, "spendCap"],
    ] as const) {
      const { sessionId, state } = await app.openSession(options);
      await app.request("goal/set", { sessionId, objective: "Pass", check: "false", budget });
      const { error } = await app.nextEvent("turn.ended");
      assert.deepEqual([error.kind, error.pause, (await state()).goal.spent.usd], [kind, undefined, 20]);
      assert.equal((await app.refusal("spend/resume", { sessionId })).kind, "alreadyResolved");
    }
  });

  it("counts tokens where the price is unknown", async () => {
    await using app = await startTiller({ settings: { spendCaps: { goal: { usd: 0.01 } } }, model: searchOn });
    const { sessionId } = await app.openSession({ model: MODELS["openai-chat"] });
    await app.request("goal/set", { sessionId, objective: "Pass", check: "false" });
    assert.match((await app.nextEvent("turn.ended")).error.message, /tokens of a model with no known price/);
    assert.equal(app.model.requests.length, 2);
  });

  it("covers its agents, of which none works on after the pause", async () => {
    const main = [callTools(inBackground("a"), inBackground("b"), inBackground("c")), say("Waiting."), say("Still.")];
    await using app = await startTiller({ settings: costing(1), model: byAgent({ main, "*": searchOn }) });
    const { sessionId, state } = await app.openSession();
    await app.request("goal/set", { sessionId, objective: "Pass", check: "false" });
    await app.nextEvent("turn.ended", ({ error }) => error?.pause === "goal");
    await app.request("server/idle", {});
    const { tasks, goal } = await state();
    assert.deepEqual([tasks, goal.status, app.model.requests.length], [[], "paused", 10]);
  });

  it("still bounds the running turn of a goal that the user has paused, by what was left of it", async () => {
    const second = gate();
    await using app = await startTiller({
      settings: costing(4),
      model: [searchOn(), { ...searchOn(), text: "Looking.", until: second.until }, searchOn()],
    });
    const { sessionId, state } = await app.openSession();
    await app.request("goal/set", { sessionId, objective: "Pass", check: "false" });
    await app.nextDelta(({ text }) => text.includes("Looking"));
    await app.request("goal/update", { sessionId, status: "paused" });
    second.open();
    assert.deepEqual([(await app.nextEvent("turn.ended")).error.pause, (await state()).goal.spent.usd], ["goal", 12]);
  });

  it("is listed and renewed from the command line, but not by an agent's command", async () => {
    await using app = await startTiller({ settings: costing(10), model: searchOn });
    const { stderr } = await app.cli("run", "Pass", "--until", "false", "--session", "s");
    assert.match(stderr, /paused at its budget of \$10[^]*tiller spend resume s/);
    assert.match((await app.cli("spend")).stdout, /tiller spend resume s/);
    await app.cli("spend", "resume", "s");
    assert.equal(app.model.requests.length, 2);

    app.env.TILLER_CHILD = "1";
    assert.match((await app.cli("spend", "resume", "s")).stderr, /Only the user/);
    assert.match((await app.cli("call", "spend/resume", '{"sessionId":"s"}')).stderr, /Only the user/);
    assert.equal(app.model.requests.length, 2);
  });
});

describe("the default budget of a worker", () => {
  it("is lifted by the user, and neither by the Router nor by a trigger, which is kept", async () => {
    const router = [];
    await using app = await startRouter({ router, dig: searchOn }, { settings: costing(5) });
    const { workerId, threadId } = await app.startWorker("Dig");
    const paused = () => app.nextEvent("turn.ended", ({ error }) => error?.pause === "worker");
    await paused();
    assert.equal((await app.report(workerId)).outcome, "paused");

    router.push(callTool("MessageWorker", { worker: workerId, message: "Go on." }), say("Told it."));
    await app.request("turn/start", { sessionId: "tiller", text: "How is it going?" });
    await paused();
    await app.ingest("The build is red", { threadId });
    await app.idle();
    assert.equal(app.requestsOf("dig").length, 2);
    assert.equal((await app.needs())[0].kind, "spend");

    await app.request("spend/resume", { sessionId: workerId });
    await paused();
    assert.match(JSON.stringify(app.requestsOf("dig")[2].messages), /The build is red/);
    await app.request("turn/start", { sessionId: workerId, text: "Keep digging." });
    await paused();
    assert.equal(app.requestsOf("dig").length, 6);
  });
});

describe("the daily budget of triggers and initiative", () => {
  it("pauses all that triggers start, keeps later triggers, spares the user's work, and goes on in one step", async () => {
    const dispatch = ({ messages }) =>
      messages.some(({ role }) => role === "tool")
        ? say("Started.")
        : callTool("StartWorker", { title: "Fix", task: "Fix it." });
    const scripts = { dispatch, fix: say("Fixed."), mine: say("Done.") };
    await using app = await startRouter(scripts, { settings: costing(5) });
    const ingest = async (threadId) => {
      const trigger = await app.ingest("It failed", { threadId });
      await app.idle();
      return trigger;
    };
    await ingest("run:1");
    await ingest("run:2");
    const kept = await ingest("run:3");
    assert.deepEqual([app.model.requests.length, (await app.fateOf(kept)).fate], [4, "pending"]);
    const needs = await app.needs();
    assert.deepEqual(
      needs.map(({ needId }) => needId),
      ["spend:automation"],
    );
    assert.match(needs[0].detail, /\$20.*2 sessions and 1 trigger/);

    await app.startWorker("Mine");
    assert.equal((await app.report("mine")).outcome, "completed");

    await app.request("spend/resume", {});
    await app.idle();
    assert.deepEqual([app.model.requests.length, (await app.fateOf(kept)).fate], [9, "routed"]);
  });

  it("counts initiative's decisions and its workers", async () => {
    const decider = json({ action: "work", title: "Dig", text: "Dig.", reason: "It may help." });
    await using app = await startInitiative({ decider, dig: searchOn }, {}, { settings: costing(5) });
    await app.tick();
    assert.equal((await app.report("dig")).pause, "automation");
    await app.tick();
    assert.deepEqual([app.requestsOf("decider").length, app.requestsOf("dig").length], [1, 3]);
  });
});

describe("requests that run side by side", () => {
  it("wait for room in a cap, with no slot, and pass it by at most one request", async () => {
    const names = ["a", "b", "c", "d", "e", "f"];
    const held = gate();
    await using app = await startTiller({
      settings: costing(1, { maxConcurrentAgents: 3 }),
      model: (request) => {
        const name = agentNameIn(request);
        if (name === "other") return (held.open(), say("Done."));
        if (name !== "main") return say("Done.", { until: held.until });
        if (request.messages.some(({ role }) => role === "tool")) return say("All done.");
        const isOther = request.messages.at(-1).text.includes("other");
        return callTools(...(isOther ? ["other"] : names).map((one) => delegate(one)));
      },
    });
    const capped = await app.openSession({ spendCap: { usd: 3.5 } });
    await capped.start("go");
    await app.nextEvent("task.started", ({ task }) => task.name === "f");
    await (await app.openSession()).start("other");
    await app.nextEvent("turn.ended", ({ error }) => error?.kind === "spendCap");
    assert.equal((await capped.state()).usage.costUsd, 4);
  });

  it("wait for another process's request, until that process is killed or the user stops them", async () => {
    await using app = await startTiller({
      settings: costing(1, { spendCaps: { day: { usd: 1.5 } } }),
      model: [say("So far", { until: never }), say("Done.")],
    });
    await (await app.openSession()).start("first");
    await app.nextDelta();

    const other = await connect(app);
    const { sessionId, start } = await other.openSession();
    await start("second");
    await other.nextEvent("prompt.prepared");
    await other.request("turn/cancel", { sessionId });
    assert.equal((await other.nextEvent("turn.ended")).status, "cancelled");
    assert.equal(app.model.requests.length, 1);

    await start("third");
    await app.kill();
    assert.equal((await other.nextEvent("turn.ended")).status, "completed");
  });
});
