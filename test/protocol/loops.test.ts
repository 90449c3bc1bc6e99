import assert from "node:assert/strict";
import { byAgent, callTool, callTools, connect, delegate, say, startTiller, withSummaries } from "../support/tiller";
import { bash } from "../support/work";

const BYPASS = { permissionMode: "bypassPermissions" } as const;
const files = { "a.txt": "a\n", "b.txt": "b\n" };
const read = (file_path) => callTool("Read", { file_path });
const edit = (old_string, new_string) => callTool("Edit", { file_path: "a.txt", old_string, new_string });
const times = (count, ...replies) => Array.from({ length: count }, () => replies).flat();

async function runScript(script) {
  const left = [...script];
  const next = (request) => {
    const step = left.shift() ?? say("Done.");
    return typeof step === "function" ? step(request) : step;
  };
  await using app = await startTiller({ files, model: next });
  const { status, error } = await (await app.openSession(BYPASS)).run("go");
  const isWarned = /turn will be stopped/.test(app.model.lastText());
  return { ending: error?.kind ?? status, isWarned, requests: app.model.requests.length };
}

describe("a model that gets nowhere", () => {
  for (const [name, script, requests] of [
    ["the same call with the same result", times(12, read("a.txt")), 10],
    ["a cycle of calls", times(12, read("a.txt"), read("b.txt"), callTools(bash("ls"))), 30],
    ["an edit that it keeps taking back", [read("a.txt"), ...times(12, edit("a", "x"), edit("x", "a"))], 21],
    ["a command whose output differs only in its timing", times(12, callTools(bash("echo ok in 0.$RANDOM s"))), 10],
    ["many copies of one call in each reply", times(12, callTools(...times(12, ["Glob", { pattern: "*" }]))), 10],
  ]) {
    it(`is warned and then stopped for ${name}`, async () => {
      assert.deepEqual(await runScript(script), { ending: "loop", isWarned: true, requests });
    });
  }

  it("is stopped as an agent, and so is a parent that starts the same agent again and again", async () => {
    const again = callTool("Agent", { description: "Look", prompt: "Look." });
    const main = [callTools(delegate("stuck")), ...times(12, again)];
    const model = byAgent({ main, stuck: read("a.txt"), "*": say("Nothing.") });
    await using app = await startTiller({ files, model });
    const { error } = await (await app.openSession()).run("go");
    assert.match(error.message, /same Agent call gave the same result 10 times/);
    assert.match(app.events.find(({ type }) => type === "tool.finished").output, /same Read call/);
  });

  it("is stopped across a restart, and starts afresh when the user speaks", async () => {
    let reached;
    const isReached = new Promise((resolve) => (reached = resolve));
    await using app = await startTiller({
      files,
      door: "foreground daemon",
      model: () => (app.model.requests.length === 7 ? new Promise(reached) : read("a.txt")),
    });
    const { sessionId, start } = await app.openSession();
    await start("go");
    await isReached;
    await app.kill();
    const again = await connect(app, "foreground daemon");
    await again.request("session/subscribe", { sessionId, afterSeq: 0 });
    assert.deepEqual([(await again.nextEvent("turn.ended")).error.kind, app.model.requests.length], ["loop", 11]);
    await again.request("turn/start", { sessionId, text: "Once more." });
    await again.nextEvent("turn.ended");
    assert.equal(app.model.requests.length, 21);
  });

  it("is warned and then stopped when each compaction only makes room to read the same again", async () => {
    let limit = 2000;
    await using app = await startTiller({
      files: { "big.txt": "some words here\n".repeat(1900) },
      settings: { providers: { anthropic: { models: { "claude-sonnet-5-5": { contextWindow: 12_000 } } } } },
      model: withSummaries(say("Still to read: big.txt."), () =>
        callTool("Read", { file_path: "big.txt", limit: limit++ }),
      ),
    });
    const { error } = await (await app.openSession()).run("go");
    assert.match(error.message, /compacted 4 times in a row/);
    assert.match(JSON.stringify(app.model.requests.findLast(({ tools }) => tools.length).messages), /filled up again/);
  });
});

describe("honest repetition", () => {
  const inBackground = callTools(bash("echo up; sleep 600", { run_in_background: true }));
  const poll = ({ messages }) =>
    callTool("BashOutput", { bash_id: /bash_id: (\w+)/.exec(JSON.stringify(messages))[1] });
  const between = Array.from({ length: 12 }, (_, index) => [callTools(bash(`echo ${index}`)), read("a.txt")]).flat();

  for (const [name, script] of [
    ["polling whose results differ", times(12, callTools(bash("echo x >> count; wc -l count")))],
    ["polling that fails with news", times(12, callTools(bash("echo x >> count; wc -l count; false")))],
    ["polling that waits", times(11, callTools(bash("sleep 0.1; test -e ready")))],
    ["polling a command that still runs", [inBackground, ...times(12, poll)]],
    ["a silent command that changes a file each time", times(12, callTools(bash("echo x >> count")))],
    ["the same look between new work", between],
  ]) {
    it(`goes on unwarned: ${name}`, async () => {
      assert.deepEqual(await runScript(script), { ending: "completed", isWarned: false, requests: script.length + 1 });
    });
  }
});
