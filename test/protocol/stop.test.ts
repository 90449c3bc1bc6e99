import assert from "node:assert/strict";
import { callTools, connect, never, say, startTiller } from "../support/tiller";
import { bash } from "../support/work";

const BYPASS = { permissionMode: "bypassPermissions" } as const;
const REMOVE = "echo $$; sleep 600; rm a.txt";

/** The user objects while a command runs, which moves it to the background. */
async function objectTo(command, reply) {
  const script = [callTools(command), reply];
  const app = await startTiller({ files: { "a.txt": "a" }, model: () => script.shift() ?? say("Noted.") });
  const session = await app.openSession(BYPASS);
  await session.start("go");
  const pid = parseInt((await app.nextDelta()).text);
  await app.request("turn/steer", { sessionId: session.sessionId, text: "no wait, don't!" });
  await app.nextEvent("background.started");
  return { ...app, ...session, commandPid: pid };
}

describe("a command that a message has moved to the background", () => {
  it("has ended before the stopped turn does, and the model learns of it with the next message", async () => {
    await using app = await objectTo(bash(REMOVE), say("One moment", { until: never }));
    await app.nextDelta(({ kind }) => kind === "text");
    await app.request("turn/cancel", { sessionId: app.sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    assert.deepEqual([app.isRunning(app.commandPid), (await app.state()).background], [false, []]);
    await app.run("Did it run?");
    assert.match(app.model.lastText(), /outcome="Stopped before it finished"/);
    assert.ok(app.exists("a.txt"));
  });

  it("is stopped after its turn has ended, also from another process", async () => {
    await using app = await objectTo(bash(REMOVE), say("I won't."));
    await app.nextEvent("turn.ended");
    await (await connect(app)).request("turn/cancel", { sessionId: app.sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    assert.deepEqual([app.isRunning(app.commandPid), app.model.requests.length], [false, 2]);
  });

  it("keeps its timeout", async () => {
    await using app = await objectTo(bash(REMOVE, { timeout: 3000 }), say("I won't."));
    assert.equal((await app.nextEvent("background.ended")).outcome, "Timed out, and was stopped");
    assert.equal(app.isRunning(app.commandPid), false);
  });
});

describe("Stop", () => {
  it("ends a process that has detached itself", async () => {
    await using app = await startTiller({
      model: [callTools(bash("(setsid sh -c 'echo $$; exec sleep 600' &); sleep 600"))],
    });
    const { sessionId, start } = await app.openSession(BYPASS);
    await start("go");
    const pid = parseInt((await app.nextDelta()).text);
    await app.request("turn/cancel", { sessionId });
    await app.nextEvent("turn.ended");
    assert.equal(app.isRunning(pid), false);
  });

  it("ends what the turn left running with &, and spares earlier turns' servers and run_in_background", async () => {
    await using app = await startTiller({
      model: [
        callTools(bash("sleep 601 &")),
        say("Serving."),
        callTools(bash("sleep 602 &"), bash("sleep 603", { run_in_background: true })),
        say("Thinking", { until: never }),
      ],
    });
    const { sessionId, run, start, state } = await app.openSession(BYPASS);
    await run("serve");
    await start("go");
    await app.nextDelta(({ text }) => text.includes("Thinking"));
    await app.request("turn/cancel", { sessionId });
    await app.nextEvent("turn.ended");
    assert.deepEqual(
      (await state()).background.map(({ command }) => command),
      ["sleep 601 &", "sleep 603"],
    );
  });
});
