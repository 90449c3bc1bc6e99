import assert from "node:assert/strict";
import { png } from "../support/samples";
import { execute, rowsOf } from "../support/store";
import { callTool, callTools, connect, gate, refuse, say, startTiller, withSummaries } from "../support/tiller";
import { MODELS } from "../support/world";

const page = (index) => `page ${index} ${"filler ".repeat(200)}\n`.repeat(8);
const files = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`${index}.txt`, page(index)]));
const reads = (count) =>
  Array.from({ length: count }, (_, index) => callTool("Read", { file_path: `${index}.txt` }, { reasoning: "Next." }));
const SUMMARY = say("SUMMARY: some pages were read.");
const LONG = "words ".repeat(3000);

const windowOf = (contextWindow) => ({
  providers: { anthropic: { models: { "claude-sonnet-5-5": { contextWindow } } } },
});
const compactions = (app) => app.events.filter(({ type }) => type === "context.compacted");

describe("compaction", () => {
  it("happens inside a turn, and carries over the request, the instructions, the to-dos and the changed files", async () => {
    const todos = [{ content: "Ship it", status: "pending" }];
    await using app = await startTiller({
      files: { ...files, "AGENTS.md": "Use tabs." },
      settings: windowOf(20_000),
      model: withSummaries(SUMMARY, [
        callTool("TodoWrite", { todos }),
        callTool("Write", { file_path: "new.ts", content: "" }),
        ...reads(12),
        say("Done."),
      ]),
    });
    const { sessionId, run } = await app.openSession({ permissionMode: "acceptEdits" });
    assert.equal((await run("read all twelve pages")).status, "completed");

    assert.ok(Math.max(...app.model.sizes) < 20_000 * 3.5);
    assert.match(app.model.lastText(), /Use tabs\..*SUMMARY.*new\.ts.*Ship it.*read all twelve pages/s);
    assert.doesNotMatch(app.model.lastText(), /page 0 /);
    const { items } = await app.request("session/compactions", { sessionId });
    assert.deepEqual(
      [items.length, items[0].trigger, items[0].summary],
      [compactions(app).length, "auto", SUMMARY.text],
    );
    assert.match(JSON.stringify(await app.request("session/events", { sessionId })), /page 0 /);
  });

  it("happens between turns, when the next model has a smaller window", async () => {
    const settings = { providers: { "openai-chat": { models: { "local-coder": { contextWindow: 10_000 } } } } };
    await using app = await startTiller({
      files,
      settings,
      model: withSummaries(SUMMARY, [...reads(6), say("One."), say("Two.")]),
    });
    const { sessionId, run } = await app.openSession();
    await run("first");
    await app.request("session/update", { sessionId, model: MODELS["openai-chat"] });
    await run("second");
    assert.ok(app.model.sizes.slice(-2).every((size) => size < 10_000 * 3.5));
    assert.match(app.model.lastText(), /SUMMARY.*second$/s);
  });

  for (const [api, model] of Object.entries(MODELS)) {
    it(`shrinks a request that ${api} refuses, whatever its window is said to be`, async () => {
      await using app = await startTiller({
        files,
        maxBytes: 60_000,
        model: withSummaries(SUMMARY, [...reads(12), say("Done.")]),
      });
      assert.equal((await (await app.openSession({ model })).run("read all")).status, "completed");
      assert.ok(compactions(app).length > 1 && compactions(app).every(({ trigger }) => trigger === "reactive"));
    });
  }

  it("shrinks even one message that is too long by itself", async () => {
    await using app = await startTiller({ maxBytes: 80_000, model: withSummaries(SUMMARY, [say("Done.")]) });
    assert.equal((await (await app.openSession()).run(`START ${LONG.repeat(10)} END`)).status, "completed");
    assert.match(app.model.lastUserText(), /^START.*END$/s);
  });

  it("sends a long message whole while it fits", async () => {
    await using app = await startTiller({ settings: windowOf(20_000), model: [say("Done.")] });
    await (await app.openSession()).run(`${"a ".repeat(13_000)}MIDDLE${" b".repeat(13_000)}`);
    assert.match(app.model.lastUserText(), /MIDDLE/);
  });

  it("keeps the task and its image beside a later message, and waits out a rate limit and a broken reply without tripping the breaker", async () => {
    const { until, open } = gate();
    const summaries = [refuse(429, "Slow down"), say("Half", { breaksOff: true }), SUMMARY];
    await using app = await startTiller({
      files,
      settings: windowOf(20_000),
      model: withSummaries(() => summaries.shift() ?? SUMMARY, [{ ...reads(1)[0], until }, ...reads(6), say("Done.")]),
    });
    const { sessionId, start } = await app.openSession();
    await start("THE TASK", { attachments: [{ path: "shot", image: png().toString("base64") }] });
    await app.model.requested(1);
    await app.request("turn/steer", { sessionId, text: "use tabs" });
    open();
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
    assert.match(app.model.lastText(), /SUMMARY.*THE TASK\n\nuse tabs/s);
    assert.equal(app.model.requests.at(-1).messages.flatMap(({ images = [] }) => images).length, 1);
    assert.equal(app.events.filter(({ type }) => type === "context.compactionFailed").length, 0);
  });

  it("leaves out the images when a request is still too large, so that the chat can go on", async () => {
    const tooLarge = refuse(413, "Request Entity Too Large");
    await using app = await startTiller({ model: [tooLarge, SUMMARY, tooLarge, say("Done.")] });
    const attachments = [{ path: "shot", image: png().toString("base64") }];
    assert.equal((await (await app.openSession()).run("look", { attachments })).status, "completed");
    assert.match(app.model.lastText(), /An image is left out/);
  });

  it("follows a reply that a full window has cut off after a few tokens", async () => {
    const usage = { prompt_tokens: 32_760, completion_tokens: 8 };
    const cutOff = { chunks: [{ choices: [{ delta: { content: "I" }, finish_reason: "length" }], usage }] };
    await using app = await startTiller({ model: [say(LONG), cutOff, SUMMARY, say("Done.")] });
    const { run } = await app.openSession({ model: MODELS["openai-chat"] });
    await run("first");
    assert.deepEqual([(await run("second")).status, compactions(app).length], ["completed", 1]);
  });

  it("counts no failure for /compact on a short chat", async () => {
    await using app = await startTiller({ model: [say("Hello."), SUMMARY] });
    const { sessionId, run } = await app.openSession();
    await run("hi");
    assert.equal((await app.request("session/compact", { sessionId })).consecutiveFailures, 0);
  });

  it("retries an overflow once, and does not take another 400 for one", async () => {
    const overflow = refuse(400, "This model's maximum context length is 8192 tokens");
    await using app = await startTiller({
      model: [say(LONG), refuse(400, "messages.0: invalid"), overflow, SUMMARY, overflow],
    });
    const { run } = await app.openSession();
    await run("first");
    assert.deepEqual([(await run("second")).error.kind, compactions(app).length], ["providerRefused", 0]);
    assert.deepEqual([(await run("third")).error.kind, compactions(app).length], ["contextOverflow", 1]);
  });

  const failures = {
    fails: refuse(400, "no"),
    overflows: refuse(400, "prompt is too long"),
    "frees nothing": say(LONG + LONG),
  };
  for (const [name, failure] of Object.entries(failures)) {
    it(`stops and says why when the summary ${name} three times, and stays stopped after a restart`, async () => {
      const overflow = refuse(400, "prompt is too long");
      await using app = await startTiller({
        model: [say(LONG), overflow, failure, failure, failure, overflow, SUMMARY],
      });
      const { sessionId, run } = await app.openSession();
      await run("first");
      assert.match((await run("second")).error.message, /failed 3 times.*\/compact/);
      await app.kill();

      const next = await connect(app);
      await next.request("session/subscribe", { sessionId });
      await next.request("turn/start", { sessionId, text: "third" });
      assert.match((await next.nextEvent("turn.ended")).error.message, /compaction is off/);
      assert.deepEqual(await next.request("session/compact", { sessionId, force: false }), {
        compacted: false,
        reason: "breakerOpen",
        consecutiveFailures: 3,
      });
      const { compacted, consecutiveFailures } = await next.request("session/compact", { sessionId });
      assert.deepEqual([compacted, consecutiveFailures], [true, 0]);
    });
  }

  it("is asked for with instructions, and returns a structured result", async () => {
    await using app = await startTiller({ model: [say(LONG), refuse(400, "no thanks"), SUMMARY, say("Two.")] });
    const { sessionId, run, state } = await app.openSession();
    assert.equal((await app.request("session/compact", { sessionId })).reason, "notNeeded");
    await run("first");
    const failed = await app.request("session/compact", { sessionId });
    assert.deepEqual([failed.reason, failed.consecutiveFailures], ["failed", 1]);
    assert.match(failed.error, /no thanks/);
    await app.nextEvent("turn.ended", ({ error }) => error);

    await run("/compact keep the file paths");
    assert.match(app.model.lastText(), /keep the file paths$/);
    await run("second");
    assert.doesNotMatch(app.model.lastText(), /words|\/compact/);
    assert.equal((await state()).usage.outputTokens, 3 * 50);
  });

  it("clears old results only where the user has asked for that", async () => {
    await using app = await startTiller({
      files,
      settings: { apiMicrocompactClearToolResults: true },
      model: [...reads(7), say("One."), say("Two.")],
    });
    const { run } = await app.openSession();
    await run("first");
    assert.match(app.model.lastText(), /page 0 /);
    await run("second");
    assert.deepEqual([/page 1 /.test(app.model.lastText()), /page 2 /.test(app.model.lastText())], [false, true]);
  });
});

describe("a long session", () => {
  it("goes on in another server without reading its log again, until it is rewound or deleted", async () => {
    const manyReads = () => callTools(...Array.from({ length: 130 }, () => ["Read", { file_path: "a.txt" }]));
    const edit = callTool("Edit", { file_path: "a.txt", old_string: "a", new_string: "b" });
    await using app = await startTiller({
      files: { "a.txt": "a" },
      model: [say("Noted."), ...Array.from({ length: 4 }, manyReads), say("Read."), edit, say("Done."), say("Back.")],
    });
    const { sessionId, run } = await app.openSession({ permissionMode: "acceptEdits" });
    await run("remember the sparrow");
    await run("read");
    await run("/checkpoint read");
    await app.kill();
    const sent = app.model.requests.at(-1).messages;
    await execute(app, "update events set body = replace(body, 'sparrow', 'owl')");

    assert.equal((await app.cli("run", "edit", "--session", sessionId)).code, 0);
    assert.deepEqual(app.model.requests.at(-1).messages.slice(0, sent.length), sent);
    assert.equal(app.readFile("a.txt"), "b");

    const next = await connect(app);
    const { checkpointId } = (await next.request("checkpoint/list", { sessionId })).items[1];
    await next.request("checkpoint/restore", { checkpointId, scope: "conversation", confirm: true });
    await app.cli("run", "which bird?", "--session", sessionId);
    assert.match(app.model.lastText(), /remember the owl/);
    assert.equal(app.model.lastToolResult(), undefined);

    await next.request("session/archive", { sessionId });
    await next.request("session/delete", { sessionId, confirm: true });
    assert.deepEqual(
      rowsOf(app, "select key from documents").filter(({ key }) => key.includes(sessionId)),
      [],
    );
  });
});
