import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { callTool, callTools, connect, gate, never, say, startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

describe("turns", () => {
  it("runs the turns of one session in order", async () => {
    const { until, open } = gate();
    await using app = await startTiller({ model: [say("One.", { until }), say("Two.")] });
    const { start, run } = await app.openSession();
    await start("first");
    const second = run("second");
    await app.nextEvent("message.queued", ({ message }) => message.text === "second");
    open();
    await second;

    const turns = app.events.filter(({ type }) => type.startsWith("turn.")).map(({ type }) => type);
    assert.deepEqual(turns, ["turn.started", "turn.ended", "turn.started", "turn.ended"]);
    assert.deepEqual(
      app.model.requests[1].messages.slice(-3).map(({ text }) => text),
      ["first", "One.", "second"],
    );
  });

  it("runs sessions side by side, up to the cap", async () => {
    const { until, open } = gate();
    let isOpen = false;
    await using app = await startTiller({
      settings: { maxConcurrentSessions: 2 },
      model: [say("A.", { until }), say("B.", { until }), () => say(isOpen ? "In its turn." : "Too early.")],
    });
    for (const text of ["a", "b", "c"]) await (await app.openSession()).start(text);
    await app.model.requested(2);
    await app.nextEvent("message.delivered", ({ message }) => message.text === "c");
    await app.request("session/list", {});
    isOpen = true;
    open();
    await app.nextEvent("model.replied", ({ parts }) => parts[0].text === "In its turn.");
  });

  it("holds no slot while it waits for a person", async () => {
    await using app = await startTiller({
      settings: { maxConcurrentSessions: 1 },
      model: [callTool("Bash", { command: "make" }), say("Hello.")],
    });
    await (await app.openSession()).start("build");
    await app.nextEvent("approval.requested");
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
  });

  it("hands a mid-turn message to the model at the next tool boundary", async () => {
    const { until, open } = gate();
    await using app = await startTiller({ model: [callTool("Glob", { pattern: "*" }, { until }), say("Noted.")] });
    const { sessionId, start } = await app.openSession();
    const { turnId } = await start("look around");
    await app.model.requested(1);
    assert.equal((await app.request("turn/steer", { sessionId, text: "only in src" })).turnId, turnId);
    open();

    assert.equal((await app.nextEvent("turn.ended")).turnId, turnId);
    assert.deepEqual(
      app.model.requests[1].messages.slice(-2).map(({ role }) => role),
      ["tool", "user"],
    );
    assert.equal(app.model.lastUserText(), "only in src");
  });

  it("never sends a message that was withdrawn", async () => {
    const { until, open } = gate();
    await using app = await startTiller({ model: [say("One.", { until })] });
    const { sessionId, start, state } = await app.openSession();
    await start("first");
    await app.model.requested(1);
    const { messageId } = await app.request("turn/steer", { sessionId, text: "oops" });
    await app.request("message/withdraw", { sessionId, messageId });
    open();
    await app.nextEvent("turn.ended");
    assert.deepEqual((await state()).inbox, []);
  });

  it("takes a repeated message once", async () => {
    await using app = await startTiller({ model: [say("Hello.")] });
    const { start, run, state } = await app.openSession();
    const { turnId } = await run("hi", { messageId: "m1" });
    assert.equal((await start("hi", { messageId: "m1" })).turnId, turnId);
    assert.equal((await state()).turn, null);
  });

  it("stops mid-reply, keeps the text so far, and holds the queue until the user speaks", async () => {
    await using app = await startTiller({ model: [say("So far", { until: never }), say("Two."), say("Three.")] });
    const { sessionId, start, run, state } = await app.openSession();
    await start("first");
    await start("queued");
    await app.nextDelta(({ text }) => text.endsWith("far"));
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    const { inbox, turn } = await state();
    assert.deepEqual([inbox.map(({ text }) => text), turn], [["queued"], null]);

    await run("go on");
    assert.match(app.model.lastText(), /So far\nqueued\nTwo\.\ngo on$/);
  });

  it("ends a running command with its children on stop, and runs none after it", async () => {
    await using app = await startTiller({
      model: [
        callTools(["Bash", { command: "sleep 600 & echo $!; wait" }], ["Bash", { command: "touch next" }]),
        say("OK."),
      ],
    });
    const { sessionId, start, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    await start("wait");
    const pid = Number((await app.nextDelta(({ kind }) => kind === "output")).text);
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    assert.equal((await run("and now?")).status, "completed");
    assert.deepEqual([app.isRunning(pid), app.exists("next")], [false, false]);
  });

  it("names a folder that is gone, and keeps the prompt", async () => {
    await using app = await startTiller({ files: { "app/a.txt": "" }, model: [say("Hello.")] });
    const { run } = await app.openSession({ cwd: app.path("app") });
    rmSync(app.path("app"), { recursive: true });
    const { error } = await run("my long prompt");
    assert.equal(error.kind, "folderMissing");
    assert.ok(error.message.includes(app.path("app")));
    assert.equal((await app.refusal("session/create", { cwd: app.path("app") })).kind, "folderMissing");

    app.writeFile("app/a.txt", "");
    await run("it is back");
    assert.match(app.model.lastText(), /my long prompt/);
  });
});

describe("sessions", () => {
  it("resumes in a new process with its history, model, mode and rules", async () => {
    await using app = await startTiller({
      model: [say("One."), callTool("Read", { file_path: "a.key" }), say("Two.")],
    });
    const permissions = [{ toolName: "Read", pattern: "*.key", behavior: "deny" }];
    const { sessionId, run } = await app.openSession({ model: MODELS.openai, permissionMode: "plan", permissions });
    await run("first");
    await app.kill();

    const next = await connect(app);
    const { state, events } = await next.request("session/subscribe", { sessionId });
    assert.deepEqual([state.model, state.permissionMode, state.title], [MODELS.openai, "plan", "first"]);
    assert.equal(events.at(-1).type, "turn.ended");
    await next.request("turn/start", { sessionId, text: "second" });
    await next.nextEvent("turn.ended");
    assert.match(app.model.lastText(), /first\nOne\.\nsecond/);
    assert.match(app.model.lastToolResult(), /Read\(\*\.key\) denies/);
  });

  it("lists a folder's sessions by pages, the latest first", async () => {
    await using app = await startTiller();
    for (const title of ["a", "b", "c"]) await app.openSession({ title });
    await app.request("session/create", { title: "elsewhere" });
    const first = await app.request("session/list", { cwd: app.project, limit: 2 });
    const second = await app.request("session/list", { cwd: app.project, cursor: first.nextCursor });
    assert.deepEqual(
      [...first.items, ...second.items].map(({ title }) => title),
      ["c", "b", "a"],
    );
    assert.equal(second.nextCursor, null);
  });

  it("gives a client that joins mid-reply the text so far, and one with a cursor each missed event once", async () => {
    const { until, open } = gate();
    await using app = await startTiller({ door: "daemon", model: [say("So far", { until })] });
    const { sessionId, start } = await app.openSession();
    await start("hi");
    await app.nextDelta(({ text }) => text.endsWith("far"));

    const late = await connect(app, "daemon");
    const { live } = await late.request("session/subscribe", { sessionId, afterSeq: 2 });
    assert.equal(live[0].text, "So far");
    open();
    const { seq } = await late.nextEvent("turn.ended");
    assert.deepEqual(
      late.events.map((event) => event.seq),
      Array.from({ length: seq - 2 }, (_, index) => index + 3),
    );
  });

  it("shows a session's status live in another process", async () => {
    await using app = await startTiller({ model: [callTool("Bash", { command: "make" })] });
    const watcher = await connect(app);
    await watcher.request("session/watch", { cwd: app.project });
    await (await app.openSession()).start("build");
    assert.equal((await watcher.nextSummary(({ status }) => status === "waiting")).approval.subject, "make");
  });

  it("names a session that does not exist", async () => {
    await using app = await startTiller();
    const error = await app.refusal("turn/start", { sessionId: "nope", text: "hi" });
    assert.equal(error.kind, "notFound");
    assert.match(error.message, /"nope".*session\/list/);
  });
});
