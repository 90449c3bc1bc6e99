import assert from "node:assert/strict";
import { join } from "node:path";
import { callTool, never, say, startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

const forEver = () => callTool("Glob", { pattern: "*" });

describe("the loop guard", () => {
  it("warns, then stops a failing call that is repeated between reads", async () => {
    const failing = callTool("Edit", { file_path: "a.txt", old_string: "nope", new_string: "x" });
    await using app = await startTiller({
      files: { "a.txt": "a" },
      model: () => (app.model.requests.length % 2 ? failing : callTool("Read", { file_path: "a.txt" })),
    });
    const { error } = await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.deepEqual([error.kind, app.model.requests.length], ["loop", 9]);
    assert.match(app.model.lastText(), /failed 3 times/);
  });

  it("lets a test fail again and again while the code is being changed", async () => {
    const tries = Array.from({ length: 7 }, (_, index) => [
      callTool("Write", { file_path: "a.txt", content: `${index}` }),
      callTool("Bash", { command: "false" }),
    ]);
    await using app = await startTiller({ model: [...tries.flat(), say("Done.")] });
    assert.equal(
      (await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go")).status,
      "completed",
    );
  });
});

describe("spend caps", () => {
  it("stop a session's requests, side requests too, until the user raises the cap", async () => {
    await using app = await startTiller({ settings: { spendCaps: { session: { tokens: 2500 } } }, model: forEver });
    const { sessionId, run } = await app.openSession();
    const { error } = await run("go");
    assert.deepEqual([error.kind, app.model.requests.length], ["spendCap", 2]);
    assert.match((await app.request("session/compact", { sessionId })).error, /cap of 2500 tokens/);
    await app.nextEvent("turn.ended");

    await app.request("session/update", { sessionId, spendCap: { tokens: 3000 } });
    await run("go on");
    assert.equal(app.model.requests.length, 3);
  });

  it("count a day across sessions and processes, in money", async () => {
    const models = { "claude-sonnet-5-5": { price: { input: 0, output: 20_000 } } };
    await using app = await startTiller({
      settings: { spendCaps: { day: { usd: 2 } }, providers: { anthropic: { models } } },
      model: [say("One."), say("OK")],
    });
    await app.cli("run", "first");
    await app.cli("doctor");
    assert.match((await (await app.openSession()).run("second")).error.message, /Today's cap of \$2 is reached/);
  });

  it("count a reply that was stopped before its usage came", async () => {
    await using app = await startTiller({ model: [say("So far", { until: never })] });
    const { sessionId, start, run } = await app.openSession({ model: MODELS.openai, spendCap: { tokens: 100 } });
    await start("first");
    await app.nextDelta();
    await app.request("turn/cancel", { sessionId });
    assert.equal((await run("second")).error.kind, "spendCap");
  });

  it("send nothing at zero, or when a cap in money meets an unknown price", async () => {
    await using app = await startTiller();
    assert.equal((await (await app.openSession({ spendCap: { tokens: 0 } })).run("hi")).error.kind, "spendCap");
    const { error } = await (await app.openSession({ model: MODELS["openai-chat"], spendCap: { usd: 5 } })).run("hi");
    assert.match(error.message, /price of .* is unknown/);
  });

  it("cannot be raised by the agent's tools, even in bypass mode", async () => {
    await using app = await startTiller({
      settings: { spendCaps: { day: { usd: 5 } } },
      model: [
        () => callTool("Write", { file_path: join(app.home, "settings.json"), content: "{}" }),
        () => callTool("Bash", { command: `echo {} > ${app.home}/settings.json` }),
      ],
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).start("go");
    assert.equal((await app.nextEvent("tool.finished")).status, "denied");
    assert.match((await app.nextEvent("approval.requested")).reason, /spend caps/);
  });
});
