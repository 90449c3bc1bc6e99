import assert from "node:assert/strict";
import { startAgents } from "../support/agents";
import { callTools, connect, gate, inBackground, never, refuse, say } from "../support/tiller";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

const check = "test -f done || { echo done is missing; exit 1; }";
const finish = [callTools(write("done", "")), say("Now it is.")];
/** A model that changes a file in each turn, and never gets there. */
const busy = ({ messages }) => (messages.at(-1).role === "tool" ? say("Done.") : callTools(bash("echo x >> work")));

describe("/goal with a goal under way", () => {
  it("reads a verb however it is put, and replaces the goal only when that is clearly meant", async () => {
    await using app = await startAgents({ main: say("Not yet.") });
    const after = async (text) => {
      await app.start(text);
      await app.request("server/idle", {});
      const { objective, status } = (await app.state()).goal;
      return `${objective}: ${status}`;
    };
    await after("/goal Ship it --check false");
    for (const words of ["pause please", "Please STOP the goal!", "pause.", "hold on a second", "暂停"]) {
      assert.equal(await after(`/goal ${words}`), "Ship it: paused", words);
      assert.equal(await after("/goal ok, Resume now"), "Ship it: blocked", words);
    }
    for (const words of ["puase", "pause until I am back from lunch", "I want to stop", "stop the leak", "status?"])
      assert.equal(await after(`/goal ${words}`), "Ship it: blocked", words);
    assert.equal(await after("/goal stop the leak --replace --turns 0"), "stop the leak: blocked");
    assert.equal(
      await after("/goal Make the importer accept CRLF --turns 0"),
      "Make the importer accept CRLF: blocked",
    );
    assert.equal(await after("/goal Clear it, thanks"), "Make the importer accept CRLF: cancelled");
  });
});

describe("a goal", () => {
  it("is completed by its check and not by the model's word, and names the tests that changed", async () => {
    const main = [
      say("All done!"),
      callTools(write("done", ""), write("test/a.js", ""), write("check.sh", check)),
      say("Now it is."),
    ];
    await using app = await startAgents({ main }, { files: { "check.sh": `${check}\n` } });
    main[1].calls.unshift({ name: "Read", input: { file_path: "check.sh" } });
    assert.equal((await app.setGoal({ check: "sh ./check.sh", criteria: ["No warnings"] })).status, "active");
    const { status, spent, lastCheck, changedTests } = await app.goalEnd();
    assert.deepEqual(
      [status, spent.turns, lastCheck.judged, changedTests],
      ["complete", 2, false, ["test/a.js", "check.sh"]],
    );
    assert.match(app.toldTo("main"), /- No warnings.*All done!.*check failed.*done is missing/s);
    const [first, second] = app.model.requests.map(({ messages }) => messages);
    assert.deepEqual(second.slice(0, first.length), first);
  });

  it("asks a flaky check for several passes in a row, and gives a hanging one a timeout", async () => {
    await using app = await startAgents({ main: busy });
    const script = "echo >> ../runs; case $(wc -l < ../runs) in *2) exit 1;; *3) sleep 60;; esac";
    await app.setGoal({ check: script, checkPasses: 3, checkTimeoutSeconds: 2 });
    assert.deepEqual([(await app.goalEnd()).spent.turns, app.readFile("../runs").length], [3, 6]);
    assert.match(app.toldTo("main"), /Run 2 of 3.*Exit code 1.*Timed out/s);
  });

  it("without a command is judged from the evidence, and marked so", async () => {
    const aside = [
      { refusal: { status: 429, message: "Slow down" } },
      say("Looks fine to me."),
      say('{"met": false, "reason": "Nothing was run."}'),
      say('```json\n{"met": true, "reason": "It ran."}\n```'),
    ];
    await using app = await startAgents({ main: busy, aside });
    await app.setGoal({ criteria: ["It runs"] });
    assert.deepEqual((await app.goalEnd()).lastCheck, { passed: true, judged: true, output: "It ran." });
    assert.match(app.model.lastText(), /echo x >> work.*- It runs/s);
    assert.match(app.toldTo("main"), /gave no verdict.*Nothing was run/s);
  });

  const STOPS = {
    "three turns that change nothing": [() => say("Done."), {}, /Three turns/, 3],
    "its turns": [busy, { turns: 2 }, /budget of 2 turns/, 4],
    "its tokens": [busy, { tokens: 1 }, /budget of 1 tokens/, 1],
    "its money": [busy, { usd: 0.000001 }, /budget of \$/, 1],
    "its time, in the middle of a reply": [() => say("Half", { until: never }), { seconds: 2 }, /budget of 2 s/, 1],
  };
  for (const [name, [main, budget, reason, requests]] of Object.entries(STOPS)) {
    it(`is blocked by ${name}, with no further request`, async () => {
      await using app = await startAgents({ main });
      await app.setGoal({ check, budget });
      const goal = await app.goalEnd();
      await app.request("server/idle", {});
      assert.match(goal.reason, reason);
      assert.deepEqual([goal.status, app.model.requests.length], ["blocked", requests]);
    });
  }

  it("stops its agents when its budget is spent, and counts what they used", async () => {
    const scripts = {
      main: [callTools(inBackground("a"), inBackground("b")), say("Waiting.")],
      a: () => callTools(bash("echo x >> work")),
      b: [callTools(bash("sleep 600"))],
    };
    await using app = await startAgents(scripts);
    await app.setGoal({ check, budget: { tokens: 20_000 } });
    await app.goalEnd();
    await app.request("server/idle", {});
    const [{ status, spent }, { usage }] = [await app.goal(), await app.state()];
    assert.deepEqual(
      [status, (await app.task("b")).status, spent.tokens],
      ["blocked", "cancelled", usage.inputTokens + usage.outputTokens],
    );
  });

  it("checks its last turn once that turn's agent has ended", async () => {
    const { until, open } = gate();
    await using app = await startAgents({
      main: [callTools(inBackground("a")), say("Waiting.")],
      a: [{ ...finish[0], until }, finish[1]],
    });
    await app.setGoal({ check, budget: { turns: 1 } });
    await app.nextEvent("turn.ended");
    open();
    assert.equal((await app.goalEnd()).status, "complete");
  });

  it("waits for a background command before it gives up", async () => {
    const start = callTools(bash("mkfifo ../pipe; cat ../pipe; touch done", { run_in_background: true }));
    await using app = await startAgents({
      main: ({ messages }) => (messages.some(({ role }) => role === "tool") ? say("Waiting.") : start),
    });
    await app.setGoal({
      check: `test -f done || { echo >> ../runs; [ $(wc -l < ../runs) = 3 ] && echo > ../pipe; exit 1; }`,
    });
    assert.equal((await app.goalEnd()).status, "complete");
  });

  it("reads /goal as people type it", async () => {
    await using app = await startAgents({ main: busy });
    await app.start("/goal fix it --until 'false' --max-turns 1\necho is not to be used");
    const { status, objective, check: command } = await app.goalEnd();
    assert.deepEqual([status, objective, command], ["blocked", "fix it\necho is not to be used", "false"]);
    assert.match((await app.state()).title, /^fix it(?!.*--until)/);
    await app.run("/goal status");
    await app.start("/goal resume --turns 2");
    const resumed = await app.goalEnd();
    assert.deepEqual([resumed.objective, resumed.spent.turns], [objective, 2]);
    const { items } = await app.request("checkpoint/list", { sessionId: app.sessionId });
    assert.deepEqual(
      items.map(({ label }) => label.slice(0, 12)),
      ["/goal fix it", "/goal resume"],
    );
    const { markdown } = await app.request("session/export", { sessionId: app.sessionId });
    assert.deepEqual(markdown.match(/^## .*/gm), Array(3).fill(["## You", "## Tiller"]).flat());
  });

  it("starts no turn on a zero budget, and goes on when the user raises it", async () => {
    await using app = await startAgents({ main: [...finish] });
    const { sessionId } = app;
    assert.equal((await app.setGoal({ check, budget: { turns: 0 } })).status, "blocked");
    assert.equal((await app.request("goal/update", { sessionId, status: "active" })).status, "blocked");
    assert.equal((await app.state()).lastTurnStatus, null);
    await app.request("goal/update", { sessionId, status: "active", budget: { turns: 1 } });
    await app.nextEvent("turn.ended");
    assert.equal((await app.goal()).status, "complete");
  });

  it("pauses on a failed turn and on a stop, until the user speaks", async () => {
    await using app = await startAgents({ main: [refuse(400, "No credit"), say("Half", { until: never }), ...finish] });
    await app.setGoal({ check });
    assert.match((await app.goalEnd()).reason, /turn failed.*No credit/);
    await app.start("I have paid.");
    await app.nextDelta();
    await app.request("turn/cancel", { sessionId: app.sessionId });
    assert.equal((await app.goalEnd()).status, "paused");
    await app.start("Go on.");
    assert.equal((await app.goalEnd()).status, "complete");
  });

  it("waits for the user at an approval and for its agents, whose spend counts", async () => {
    const { until, open } = gate();
    const scripts = {
      main: [callTools(inBackground("a")), say("Waiting."), say("It is done.")],
      a: [{ ...callTools(write("done", "")), until }, say("Written.")],
    };
    await using app = await startAgents(scripts, { session: { permissionMode: "default" } });
    await app.setGoal({ check });
    await app.nextEvent("turn.ended");
    assert.equal((await app.goal()).status, "waiting_external");
    open();
    const { approvalId } = await app.nextEvent("approval.requested");
    assert.equal((await app.goal()).status, "waiting_user");
    await app.request("approval/resolve", { approvalId, decision: "allow" });
    const [{ status, spent }, { usage }] = [await app.goalEnd(), await app.state()];
    assert.deepEqual([status, spent.tokens], ["complete", usage.inputTokens + usage.outputTokens]);
  });

  it("is set, paused and resumed with /goal, which names a mistake", async () => {
    const { until, open } = gate();
    await using app = await startAgents({ main: [say("Looking.", { until }), ...finish] });
    await app.run("/goal fix it --turns many");
    assert.match(
      app.events.find(({ type }) => type === "command.finished").text,
      /No goal was set. `--turns` needs a whole number, such as 20/,
    );
    await app.start(`/goal Don't stop\n- It is quick\n--check "${check}" --minutes 2`);
    await app.nextDelta();
    await app.request("turn/steer", { sessionId: app.sessionId, text: "/goal pause" });
    open();
    const { status, objective, criteria, budget, lastCheck } = await app.goalEnd();
    assert.deepEqual(
      [status, objective, criteria, budget, lastCheck],
      ["paused", "Don't stop", ["It is quick"], { seconds: 120 }, null],
    );
    await app.start("/goal resume");
    assert.equal((await app.goalEnd()).status, "complete");
  });

  it("is in the request after a compaction, with the finished steps and the running agents", async () => {
    const todos = [{ content: "Read the parser", status: "completed" }];
    const main = [
      callTools(["TodoWrite", { todos }], inBackground("scout")),
      say("word ".repeat(3000)),
      say("Still here."),
    ];
    await using app = await startAgents({
      main,
      scout: () => say("", { until: never }),
      aside: () => say("A summary."),
    });
    await app.setGoal({ check });
    await app.nextEvent("turn.ended");
    await app.run("/compact");
    await app.run("How is it going?");
    assert.doesNotMatch(app.toldTo("main"), /word word/);
    for (const kept of [/Objective: Make it pass/, /- Read the parser/, /- scout: Part scout/])
      assert.match(app.toldTo("main"), kept);
  });

  it("goes on after a crash with three agents running, and each notification arrives exactly once", async () => {
    const names = ["a", "b", "c"];
    let hasCrashed = false;
    const worker = ({ messages }) =>
      messages.at(-1).role === "tool"
        ? say("Part done.", { until: hasCrashed ? undefined : never })
        : callTools(bash("echo x >> parts"));
    const main = ({ messages }) =>
      messages.some(({ role }) => role === "tool")
        ? say("Noted.")
        : callTools(...names.map((name) => inBackground(name)));
    await using app = await startAgents({ main, "*": worker }, { door: "foreground daemon" });
    await app.setGoal({ check: "test $(wc -l < parts) = 3" });
    await app.nextEvent("turn.ended");
    await app.model.requested(8);
    await app.kill();
    const killedAt = Date.now();
    hasCrashed = true;

    const next = await connect(app, "foreground daemon");
    await next.request("session/subscribe", { sessionId: app.sessionId, afterSeq: 0 });
    const reached = await next.nextEvent("goal.updated", ({ changes }) => changes.status);
    assert.equal(reached.changes.status, "complete");
    await next.request("server/idle", {});
    const { spent } = (await next.request("goal/get", { sessionId: app.sessionId })).goal;
    const [set, back] = [await next.nextEvent("goal.set"), next.events.find(({ at }) => at > killedAt)];
    assert.ok(
      Math.round(1000 * spent.seconds) <= killedAt - set.at + (reached.at - back.at),
      "the time without a server does not count",
    );
    const notified = next.events.filter(
      ({ type, message }) => type === "message.delivered" && message.source === "task",
    );
    assert.deepEqual(
      notified.map(({ message }) => `${message.from.name} ${message.outcome}`).sort(),
      names.map((name) => `${name} completed`),
    );
    assert.deepEqual([app.toldTo("main").match(/<notification/g).length, app.readFile("parts")], [3, "x\nx\nx\n"]);
  });
});

describe("tiller run --until", () => {
  const flags = ["--until", check, "--permission-mode", "bypassPermissions"];

  it("exits with 0 once the command passes", async () => {
    await using world = await createWorld({ model: [say("All done!"), ...finish] });
    const { code, stderr } = await world.cli("run", "fix it", ...flags);
    assert.equal(code, 0);
    assert.match(stderr, /check failed.*done is missing.*check passed.*Goal reached/s);
  });

  it("exits with 1 and the reason when the budget is spent", async () => {
    await using world = await createWorld({ model: busy });
    for (const turns of ["1", "0"]) {
      const { code, stdout } = await world.cli("run", "fix it", ...flags, "--max-turns", turns, "--json");
      const { status, goal, error } = JSON.parse(stdout);
      assert.deepEqual([code, status, goal.status, error.kind], [1, "failed", "blocked", "goalStopped"]);
    }
  });
});
