import assert from "node:assert/strict";
import { startAgents } from "../support/agents";
import { callTools, connect, gate, never, say } from "../support/tiller";

const propose = (content, more = {}) => ["ProposeMemory", { content, ...more }];
const answer = () => say("Noted.");

describe("session memory", () => {
  it("is taken once a session is long, without a secret, and a compaction then needs no request", async () => {
    await using app = await startAgents({
      main: answer,
      aside: [say("The notes. The key is sk-abc123abc123abc123abc.")],
    });
    for (const text of ["one", "two"]) await app.run(text);
    await app.run("sparrow ".repeat(30_000));
    assert.match((await app.nextEvent("memory.extracted")).notes, /^The notes. The key is \[secret api-key \w{4}\]\.$/);
    assert.equal((await app.request("session/extractMemory", { sessionId: app.sessionId })).extracted, false);
    assert.match((await app.request("session/compact", { sessionId: app.sessionId })).compaction.summary, /^The notes/);
  });

  it("stands in for what it covers when more has been said, and not after a rewind", async () => {
    await using app = await startAgents({ main: answer, aside: [say("NOTES"), say("Summary.")] });
    const { sessionId } = app;
    await app.run("sparrow ".repeat(500));
    await app.request("session/extractMemory", { sessionId });
    await app.run("owl");
    await app.request("session/compact", { sessionId });
    assert.deepEqual(app.model.lastText().match(/NOTES|sparrow|owl/g), ["NOTES", "owl"]);
    const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId })).items;
    await app.request("checkpoint/restore", { checkpointId, scope: "conversation", confirm: true });
    assert.equal((await app.request("session/memory", { sessionId })).memory, null);
  });
});

describe("a dream", () => {
  const files = Object.fromEntries(
    ["Use tabs.", "Tabs, please.", "We use Jenkins."].map((text, index) => [`.tiller/memory/m${index}.md`, text]),
  );

  it("reads what was said, and proposes merged, new and retired memories with their sources", async () => {
    const dream = [
      ({ messages, tools }) => {
        assert.deepEqual(tools, ["ProposeMemory"]);
        const [, source_session] = /<session id="([^"]+)"/.exec(messages.at(-1).text);
        return callTools(
          propose("Indent with tabs.", { replaces: ["m0", "m1"] }),
          propose("", { replaces: ["m2"], reason: "It is gone.", source_session }),
        );
      },
      say("Two proposals."),
    ];
    await using app = await startAgents({ main: answer, dream }, { files });
    const earlier = await app.openSession();
    await earlier.run("We have left Jenkins. The token is ghp_0123456789abcdefghij0123.");
    await app.run("/dream look at CI");
    assert.match(app.events.findLast(({ type }) => type === "command.finished").text, /made 2 proposals/);
    assert.match(
      app.toldTo("dream"),
      /We use Jenkins.*User: We have left Jenkins. The token is \[secret github-token \w{4}\].*look at CI/s,
    );
    const { items } = await app.request("proposal/list", { cwd: app.project });
    assert.deepEqual(items.map(({ title }) => title).sort(), ["Merge: Indent with tabs.", "Retire: We use Jenkins."]);
    assert.equal(items.find(({ explanation }) => explanation).source.sessionId, earlier.sessionId);
    assert.deepEqual(
      [app.readFile(".tiller/memory/m2.md"), (await app.request("session/list", {})).items.length],
      ["We use Jenkins.", 2],
    );
  });

  it("is off by default, and then waits for sessions and for time", async () => {
    const dreamt = gate();
    await using app = await startAgents(
      { main: answer, dream: [() => (dreamt.open(), say("Nothing."))] },
      { door: "daemon" },
    );
    const cwd = app.project;
    const gateNow = async () => (await app.request("dream/state", { cwd })).blockedBy;
    await app.run("one");
    assert.equal(await gateNow(), "disabled");
    await app.request("memory/updateSettings", { autoDreamEnabled: true, dreamMinSessions: 2 });
    assert.equal((await app.request("dream/start", { cwd, auto: true })).blockedBy, "tooFewSessions");
    for (const text of ["two", "three"]) await (await app.openSession()).run(text);
    await dreamt.until;
    await app.request("server/idle", {});
    assert.equal(await gateNow(), "tooSoon");
  });

  it("runs one at a time across processes, again after a crash, and within its budget", async () => {
    const scripts = {
      dream: () => say("Half", { until: never }),
      "dream-2": () => callTools(propose(`Fact ${Math.random()}`)),
    };
    await using app = await startAgents(scripts, { settings: { memory: { dreamMaxTokens: 1 } } });
    const [cwd, clients] = [app.project, [await connect(app), await connect(app)]];
    const started = await Promise.all(clients.map(({ request }) => request("dream/start", { cwd })));
    assert.deepEqual(started.map(({ blockedBy }) => blockedBy).sort(), [null, "running"]);
    await app.model.requested(1);
    await clients[started.findIndex(({ task }) => task)].kill();

    const { task } = await app.request("dream/start", { cwd });
    assert.match((await app.request("task/wait", { taskId: task.taskId })).task.error, /cap of 1 tokens/);
    assert.equal(app.model.requests.length, 2);
  });
});
