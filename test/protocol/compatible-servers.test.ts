import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, never, refuse, say, startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

const env = { TILLER_MODEL: MODELS["openai-chat"] };
const files = { "a.txt": "A", "b.txt": "B" };
const chunk = (delta, finish_reason = null, more = {}) => ({ choices: [{ index: 0, delta, finish_reason }], ...more });
const reading = (name, more) => ({
  type: "function",
  function: { name: "Read", arguments: JSON.stringify({ file_path: name }) },
  ...more,
});
const calling = (...calls) => ({
  chunks: [...calls.map((call) => chunk({ tool_calls: [call] })), chunk({}, "tool_calls")],
});
const withProvider = (provider) => ({ providers: { "openai-chat": provider } });

describe("a server that is nearly OpenAI's", () => {
  const numberings = {
    "all at index 0": [
      { index: 0, id: "a" },
      { index: 0, id: "b" },
    ],
    "with no index": [{ id: "a" }, { id: "b" }],
    "with gaps in the indexes": [
      { index: 1, id: "a" },
      { index: 5, id: "b" },
    ],
    "with one index and one id": [
      { index: 0, id: "a" },
      { index: 0, id: "a" },
    ],
    "with no ids": [{ index: 0 }, { index: 0 }],
    "with one id for both": [
      { index: 0, id: "functions.Read:0" },
      { index: 1, id: "functions.Read:0" },
    ],
  };
  for (const [name, [first, second]] of Object.entries(numberings)) {
    it(`sends parallel calls ${name}`, async () => {
      await using app = await startTiller({
        env,
        files,
        model: [calling(reading("a.txt", first), reading("b.txt", second)), say("Done.")],
      });
      await (await app.openSession()).run("go");
      assert.match(app.model.lastText(), /1\tA\n1\tB$/);
    });
  }

  const shapes = {
    "a new id on each fragment": [
      { id: "a", function: { name: "Read", arguments: '{"file_path":' } },
      { id: "b", function: { arguments: '"a.txt"}' } },
    ],
    "its name once more at the end": [
      reading("a.txt", { id: "a" }),
      { id: "", function: { name: "Read", arguments: "" } },
    ],
    "an object for its arguments": [{ id: "a", function: { name: "Read", arguments: { file_path: "a.txt" } } }],
  };
  for (const [name, deltas] of Object.entries(shapes)) {
    it(`sends one call with ${name}`, async () => {
      await using app = await startTiller({ env, files, model: [calling(...deltas), say("Done.")] });
      await (await app.openSession()).run("go");
      assert.match(app.model.lastText(), /go\n\n1\tA$/);
    });
  }

  it("counts in text, with thinking only in the total, and ends on zeros", async () => {
    const usages = [
      { prompt_tokens: "3000", completion_tokens: "7", total_tokens: 3507 },
      { prompt_tokens: 0, completion_tokens: -1 },
    ];
    await using app = await startTiller({
      env,
      model: [{ chunks: usages.map((usage) => chunk({ content: [{ type: "text", text: "A" }] }, "stop", { usage })) }],
    });
    await (await app.openSession()).run("go");
    const { usage, parts } = await app.nextEvent("model.replied");
    assert.deepEqual([usage.inputTokens, usage.outputTokens, parts[0].text], [3000, 507, "AA"]);
  });

  for (const finish of ["stop", "tool_calls"]) {
    it(`ends text that has no calls with "${finish}"`, async () => {
      await using app = await startTiller({
        env,
        model: [{ chunks: [chunk({ content: "Done.", tool_calls: [] }, finish)] }],
      });
      assert.equal((await (await app.openSession()).run("go")).status, "completed");
    });
  }

  it("cuts arguments off, and nothing is guessed", async () => {
    const call = { index: 0, id: "a", function: { name: "Write", arguments: '{"file_path": "x", "content": "ha' } };
    await using app = await startTiller({
      env,
      model: [{ chunks: [chunk({ tool_calls: [call] }, "length")] }, say("Sorry.")],
    });
    await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.deepEqual([app.exists("x"), /not valid JSON/.test(app.model.lastToolResult())], [false, true]);
  });

  it("names its wait in retry-after-ms, which is more exact than Retry-After", async () => {
    const headers = { "retry-after-ms": "90000", "retry-after": "1" };
    await using app = await startTiller({ env, model: [{ refusal: { status: 429, message: "Slow down", headers } }] });
    const session = await app.openSession();
    const startedAt = Date.now();
    await session.start("go");
    assert.ok((await app.nextEvent("model.retrying")).retryAt >= startedAt + 90_000);
  });

  it("answers with nothing, an error or a tiny Retry-After: the wait grows, and the turn fails visibly", async () => {
    const [empty, errored] = [
      { chunks: [chunk({ content: " " }, "stop")] },
      { chunks: [chunk({ content: "Hal" }, "error")] },
    ];
    const limited = { refusal: { status: 429, message: "Slow down", headers: { "retry-after": "0.001" } } };
    await using app = await startTiller({
      env,
      model: [
        limited,
        limited,
        errored,
        { chunks: [chunk({ reasoning_content: "Hm." }, "stop")] },
        empty,
        empty,
        empty,
        empty,
      ],
    });
    const { status, error } = await (await app.openSession()).run("go");
    assert.deepEqual([status, /reply was empty/.test(error.message)], ["failed", true]);
    const waits = app.events.filter(({ type }) => type === "model.retrying").map(({ retryAt, at }) => retryAt - at);
    // Rate limits are counted apart, so that they use up none of the five retries.
    const [forLimits, forOthers] = [waits.slice(0, 2), waits.slice(2)];
    for (const some of [forLimits, forOthers])
      assert.deepEqual(
        some,
        some.toSorted((a, b) => a - b),
      );
    assert.ok(forLimits[0] > 100 && forOthers.length === 5 && forOthers[4] > 4 * forOthers[0]);
  }).timeout(60_000);

  it("repeats running totals, which count once, with DeepSeek's name for cache hits", async () => {
    const usage = (completion_tokens) => ({
      usage: { prompt_tokens: 3000, prompt_cache_hit_tokens: 2000, completion_tokens },
    });
    await using app = await startTiller({
      env,
      model: [{ chunks: [chunk({ content: "A" }, null, usage(1)), chunk({ content: "B" }, "stop", usage(2))] }],
    });
    const { run, state } = await app.openSession();
    await run("go");
    const { inputTokens, cacheReadTokens, outputTokens } = (await state()).usage;
    assert.deepEqual([inputTokens, cacheReadTokens, outputTokens], [3000, 2000, 2]);
  });

  it("counts far fewer tokens than it was sent, and the user is warned once", async () => {
    await using app = await startTiller({ env, model: [say("One."), say("Two.")] });
    const { run } = await app.openSession();
    for (const text of ["words ".repeat(5000), "more"]) await run(text);
    const notices = app.events.filter(({ type }) => type === "notice.added");
    assert.deepEqual(
      notices.map(({ text }) => /num_ctx/.test(text)),
      [true],
    );
  });

  it("goes silent or sends only whitespace, and is tried again; a slow first token is waited for", async () => {
    async function* blanks() {
      yield chunk({ content: "Hal" });
      for (let sent = 0; sent < 200; sent++) yield await sleep(20, chunk({ content: " " }));
    }
    const slowStart = () => sleep(600, say("Whole."));
    await using app = await startTiller({
      env,
      settings: withProvider({ silenceSeconds: 0.3 }),
      model: [say("Hal", { until: never }), { chunks: blanks() }, slowStart],
    });
    assert.equal((await (await app.openSession()).run("go")).status, "completed");
    assert.equal(app.events.filter(({ error }) => /sent nothing for 0.3 seconds/.test(error?.message)).length, 2);
  });

  it("gets its reasoning and thought signatures back unchanged", async () => {
    const [reasoning_details, extra_content] = [
      [{ type: "reasoning.encrypted", data: "xyz" }],
      { google: { thought_signature: "sig" } },
    ];
    const { chunks } = calling(reading("a.txt", { index: 0, id: "a", extra_content }));
    await using app = await startTiller({
      env,
      files,
      model: [{ chunks: [chunk({ reasoning_content: "Hm.", reasoning_details }), ...chunks] }, say("Done.")],
    });
    await (await app.openSession()).run("go");
    const sent = app.model.requests[1].body.messages.at(-2);
    assert.deepEqual(
      [sent.reasoning_content, sent.reasoning_details, sent.tool_calls[0].extra_content],
      ["Hm.", reasoning_details, extra_content],
    );
  });
});

describe("signed thinking", () => {
  it("returns after a restart, and is left out once its signature has been refused", async () => {
    await using app = await startTiller({
      model: [
        say("One.", { reasoning: "Signed." }),
        refuse(400, "Invalid `signature` in `thinking` block"),
        say("Two."),
      ],
    });
    const { sessionId, run } = await app.openSession();
    await run("first");
    await app.kill();
    assert.equal((await app.cli("run", "second", "--session", sessionId)).code, 0);
    assert.deepEqual(
      app.model.requests.slice(1).map(({ body }) => JSON.stringify(body).includes("Signed.")),
      [true, false],
    );
    assert.equal((await (await connect(app)).request("session/get", { sessionId })).state.lastTurnStatus, "completed");
  });
});
