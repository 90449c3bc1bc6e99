import assert from "node:assert/strict";
import { API_KEY } from "../support/model/server";
import { callTool, connect, gate, never, say, startTiller } from "../support/tiller";

/** Notes that it ran, then writes until nobody reads: it ends with the server that started it. */
const HANGS = "echo ran >> runs.txt; while echo waiting; do sleep 0.1; done";

describe("a server that is killed", () => {
  for (const door of ["stdio", "daemon"] as const) {
    it(`at a pending approval (${door}): the next one takes the answer, and runs the call once`, async () => {
      await using app = await startTiller({
        door,
        model: [callTool("Bash", { command: "echo ran >> runs.txt" }), say("Done.")],
      });
      const { sessionId, start } = await app.openSession();
      const { turnId } = await start("go");
      const { approvalId } = await app.nextEvent("approval.requested");
      await app.kill();

      const next = await connect(app, door);
      const { state } = await next.request("session/subscribe", { sessionId });
      assert.equal(state.approvals[0].approvalId, approvalId);
      await next.request("approval/resolve", { approvalId, decision: "allow" });
      const ended = await next.nextEvent("turn.ended");
      assert.deepEqual([ended.turnId, ended.status, app.readFile("runs.txt")], [turnId, "completed", "ran\n"]);
    });
  }

  it("in a tool (daemon): the same turn goes on, and the model is told that the outcome is unknown", async () => {
    await using app = await startTiller({
      door: "daemon",
      model: [callTool("Bash", { command: HANGS }), say("I will check.")],
    });
    const { sessionId, start } = await app.openSession({ permissionMode: "bypassPermissions" });
    const { turnId } = await start("go");
    await app.nextDelta(({ kind }) => kind === "output");
    await app.kill();

    const next = await connect(app, "daemon");
    await next.request("session/subscribe", { sessionId, afterSeq: 0 });
    const ended = await next.nextEvent("turn.ended");
    assert.deepEqual([ended.turnId, ended.status, app.readFile("runs.txt")], [turnId, "completed", "ran\n"]);
    assert.match(app.model.lastToolResult(), /^Outcome unknown/);
  });

  it("in a tool (stdio): the turn ends interrupted, and the session can go on", async () => {
    await using app = await startTiller({ model: [callTool("Bash", { command: HANGS }), say("I will check.")] });
    const { sessionId, start } = await app.openSession({ permissionMode: "bypassPermissions" });
    await start("go");
    await app.nextDelta(({ kind }) => kind === "output");
    await app.kill();

    const next = await connect(app);
    assert.equal((await next.request("session/subscribe", { sessionId })).state.lastTurnStatus, "interrupted");
    await next.request("turn/start", { sessionId, text: "go on" });
    assert.equal((await next.nextEvent("turn.ended")).status, "completed");
    assert.match(app.model.lastToolResult(), /^Outcome unknown/);
    assert.equal(app.readFile("runs.txt"), "ran\n");
  });

  it("mid-reply (daemon): the request is made again, with a message that was queued meanwhile", async () => {
    await using app = await startTiller({ door: "daemon", model: [say("Half", { until: never }), say("Whole.")] });
    const { sessionId, start } = await app.openSession();
    await start("first");
    await app.nextDelta();
    await app.request("turn/steer", { sessionId, text: "also this" });
    await app.kill();

    const next = await connect(app, "daemon");
    await next.request("session/subscribe", { sessionId, afterSeq: 0 });
    assert.equal((await next.nextEvent("turn.ended")).status, "completed");
    assert.match(app.model.lastText(), /first\nalso this$/);
  });
});

describe("the daemon", () => {
  it("is one process for clients that race to start it", async () => {
    await using app = await startTiller();
    const clients = await Promise.all([1, 2, 3].map(() => connect(app, "daemon")));
    assert.equal(new Set(clients.map(({ pid }) => pid)).size, 1);
  });

  it("carries a turn on after its window has gone", async () => {
    const { until, open } = gate();
    await using app = await startTiller({
      door: "daemon",
      model: [callTool("Glob", { pattern: "*" }, { until }), say("Done.")],
    });
    const { sessionId, start } = await app.openSession();
    await start("go");
    await app.request("shutdown", {});
    app.disconnect();
    open();
    await app.model.requested(2);

    const next = await connect(app, "daemon");
    await next.request("session/subscribe", { sessionId, afterSeq: 0 });
    assert.deepEqual([next.pid, (await next.nextEvent("turn.ended")).status], [app.pid, "completed"]);
  });

  it("parks a turn that has no key until a client gives one", async () => {
    await using app = await startTiller({
      door: "daemon",
      env: { ANTHROPIC_API_KEY: undefined },
      model: [say("Hello.")],
    });
    await (await app.openSession()).start("hi");
    const { provider } = await app.nextEvent("turn.waitingForKey");
    await app.request("credentials/set", { provider, apiKey: API_KEY });
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });

  it("finishes the step under way when it drains, and its successor takes the next", async () => {
    const { until, open } = gate();
    await using app = await startTiller({
      door: "daemon",
      model: [callTool("Glob", { pattern: "*" }, { until }), say("Done.")],
    });
    const { sessionId, start } = await app.openSession();
    await start("go");
    await app.model.requested(1);
    await app.request("server/drain", {});
    open();
    await app.cli("daemon", "stop");
    assert.equal(app.model.requests.length, 1);

    const next = await connect(app, "daemon");
    await next.request("session/subscribe", { sessionId, afterSeq: 0 });
    assert.equal((await next.nextEvent("turn.ended")).status, "completed");
  });

  it("stops a turn that another process runs", async () => {
    await using app = await startTiller({ model: [say("Half", { until: never })] });
    const { sessionId, start } = await app.openSession();
    await start("go");
    await app.nextDelta();
    await (await connect(app, "daemon")).request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
  });
});
