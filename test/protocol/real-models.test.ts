import assert from "node:assert/strict";
import { PROVIDER_PROFILES } from "../../app-server/platform/models/profiles";
import { API_KEY, startModel } from "../support/model/server";
import { callTool, connect, never, refuse, say, startTiller, withSummaries } from "../support/tiller";
import { MODELS } from "../support/world";

const files = { "a.txt": "one\ntwo\n" };
const reading = callTool("Read", { file_path: "a.txt" }, { reasoning: "I will read it." });
const ending = (content, finish_reason, more = {}) => ({
  chunks: [{ choices: [{ delta: { content, ...more }, finish_reason }] }],
});
const limited = (seconds: number) => ({
  refusal: { status: 429, message: "Slow down", headers: { "retry-after": `${seconds}` } },
});
const noticesOf = ({ events }) => events.flatMap(({ type, text }) => (type === "notice.added" ? text : []));
const thinkingIn = ({ body }) =>
  body.messages.flatMap(({ content }) => content).filter(({ type }) => type === "thinking");

describe("a chat's title", () => {
  it("is asked for again after a rate limit", async () => {
    const titles = [limited(0.001), say("Fix the cart")];
    const model = withSummaries(() => titles.shift(), [say("Done.")]);
    await using app = await startTiller({ model, door: "foreground daemon" });
    await (await app.openSession()).run("please fix the cart ".repeat(20));
    await app.nextEvent("session.updated", ({ changes }) => changes.title === "Fix the cart");
  });
});

describe("a built-in provider", () => {
  const models = {
    azure: "gpt-5.6-terra",
    openrouter: "anthropic/claude-sonnet-5.5",
    gemini: "gemini-3.8-flash",
    deepseek: "deepseek-v4-pro",
    mistral: "devstral-2512",
    xai: "grok-4.7",
    groq: "openai/gpt-oss-120b",
    ollama: "qwen3-coder",
    lmstudio: "qwen3-coder",
    llamacpp: "local",
    vllm: "kimi-k2",
  };

  it("takes its key from its variable, and continues another model's work by its own rules", async () => {
    const servers = {};
    for (const provider of Object.keys(models))
      servers[provider] = await startModel([reading, say("Done.")], { provider });
    const names = Object.keys(servers);
    const providers = Object.fromEntries(names.map((name) => [name, { baseUrl: `${servers[name].url}/v1` }]));
    const env = Object.fromEntries(names.map((name) => [PROVIDER_PROFILES[name].apiKeyEnv, API_KEY]));
    await using app = await startTiller({ files, env, settings: { providers }, model: [reading, refuse(400, "no")] });
    const { sessionId, run } = await app.openSession({ effort: "max" });
    // The first turn fails after a result, so that the user's next message follows that result.
    await run("first");

    for (const [name, model] of Object.entries(models)) {
      await app.request("session/update", { sessionId, model: `${name}/${model}` });
      const { error } = await run(`Now ${name}.`);
      servers[name].close();
      servers[name].verify();
      assert.equal(error, undefined);
    }
    const { messages } = servers.openrouter.requests[1].body;
    assert.ok(messages[0].content[0].cache_control && messages.at(-1).content[0].cache_control);
    assert.equal(servers.azure.requests[0].headers["api-key"], API_KEY);
    assert.ok(noticesOf(app).includes("gemini/gemini-3.8-flash has no effort max, so Tiller uses high."));
  });

  it("is the main model if only its key is set", async () => {
    const env = {
      TILLER_MODEL: undefined,
      ANTHROPIC_API_KEY: undefined,
      OPENAI_API_KEY: undefined,
      XAI_API_KEY: API_KEY,
    };
    await using app = await startTiller({ env });
    assert.match((await app.request("model/list", {})).model, /^xai\/grok/);
  });
});

describe("a rejected request", () => {
  it("is sent again without the field, which a later process leaves out too", async () => {
    const model = ({ body }) =>
      body.stream_options ? refuse(400, 'json: unknown field "stream_options"') : say("Hi.");
    await using app = await startTiller({ env: { TILLER_MODEL: MODELS["openai-chat"] }, model });
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
    assert.equal((await (await (await connect(app)).openSession()).run("hi")).status, "completed");
    assert.deepEqual(
      app.model.requests.map(({ body }) => "stream_options" in body),
      [true, false, false],
    );
  });

  it("says that a workspace id is needed, and sends the one that is set", async () => {
    const model = ({ headers }) =>
      headers["anthropic-workspace-id"] === "wrkspc_1" ? say("Hi.") : refuse(400, "anthropic-workspace-id is required");
    await using app = await startTiller({ model });
    const { run } = await app.openSession();
    assert.equal((await run("hi")).error.kind, "missingWorkspace");
    app.writeFile(
      `${app.home}/settings.json`,
      JSON.stringify({ providers: { anthropic: { workspaceId: "wrkspc_1" } } }),
    );
    assert.equal((await run("again")).status, "completed");
  });
});

describe("a rate limit", () => {
  it("is waited out for longer than other failures, and the user can try at once", async () => {
    await using app = await startTiller({ model: [...Array(8).fill(limited(120)), say("Hello.")] });
    const { sessionId, start } = await app.openSession();
    await start("hi");
    for (let count = 0; count < 8; count++) {
      const { at, retryAt, isRateLimit } = await app.nextEvent("model.retrying");
      assert.ok(isRateLimit && retryAt - at > 110_000);
      await app.request("turn/retry", { sessionId });
    }
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });

  it("of an hour fails a chat at once, is waited out for a goal, and ends with a change of model", async () => {
    await using app = await startTiller({ model: [limited(3600), limited(3600), say("Done.")] });
    const { sessionId, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    assert.match((await run("hi")).error.message, /limiting the rate of requests \(Slow down\)/);

    await app.request("goal/set", { sessionId, objective: "Finish.", check: "true" });
    const { at, retryAt } = await app.nextEvent("model.retrying");
    assert.ok(retryAt - at > 3_500_000);
    await app.request("session/update", { sessionId, model: MODELS.openai });
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });
});

describe("a silent provider", () => {
  it("is asked again when the user says so", async () => {
    await using app = await startTiller({ model: [say("", { until: never }), say("Hello.")] });
    const { sessionId, start } = await app.openSession();
    await start("hi");
    await app.model.requested(1);
    await app.request("turn/retry", { sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });
});

describe("Claude", () => {
  it("shows its notes between calls as text, gets them back signed, and streams long inputs", async () => {
    await using app = await startTiller({ files, model: [reading, say("Done.")] });
    await (await app.openSession({ effort: "max" })).run("go");
    const { parts } = await app.nextEvent("model.replied");
    assert.deepEqual([parts[0].type, parts[0].text], ["text", "I will read it."]);
    const { body } = app.model.requests[1];
    assert.equal(thinkingIn({ body }).length, 1);
    assert.ok(body.max_tokens >= 64_000 && body.tools.find(({ name }) => name === "Write").eager_input_streaming);
  });

  it("keeps its tools and its reasoning when a notebook comes up", async () => {
    await using app = await startTiller({
      model: [callTool("Glob", { pattern: "*.ipynb" }, { reasoning: "Look." }), say("None.")],
    });
    await (await app.openSession()).run("go");
    assert.deepEqual(app.model.requests[1].tools, app.model.requests[0].tools);
    assert.equal(thinkingIn(app.model.requests[1]).length, 1);
  });

  it("is sent no signed reasoning after results are cleared, the tools change or the chat is compacted", async () => {
    const model = withSummaries(say("So far."), ({ messages }) =>
      messages.at(-1).role === "tool"
        ? say("Done.", { reasoning: "Enough." })
        : { ...reading, calls: [1, 2, 3].map((offset) => ({ name: "Read", input: { file_path: "a.txt", offset } })) },
    );
    await using app = await startTiller({ files, model, settings: { apiMicrocompactClearToolResults: true } });
    const { sessionId, run } = await app.openSession();
    for (const text of ["one", "two", "three"]) await run(text);
    assert.ok(app.events.some(({ type }) => type === "context.resultsCleared"));
    await app.request("session/equip", {
      sessionId,
      tools: [{ name: "Mine", description: "Mine.", inputSchema: { type: "object" } }],
    });
    await run("four");
    await run("/compact");
    await run("five");
    // The scripted model checks each signature, and a retry would mean that one was rejected.
    assert.deepEqual(
      app.events.filter(({ type }) => type === "model.retrying"),
      [],
    );
    assert.equal(thinkingIn(app.model.requests.at(-1)).length, 1);
  });
});

describe("a reply that is no answer", () => {
  const env = { TILLER_MODEL: MODELS["openai-chat"] };

  it("is continued if it was cut off, and the result is the whole text", async () => {
    await using app = await startTiller({
      env,
      model: [ending("Step one ", "length"), ending("is to ", "length"), say("rest.")],
    });
    const { stdout } = await app.cli("run", "go", "--json");
    assert.equal(JSON.parse(stdout).text, "Step one is to rest.");
    assert.match(app.model.lastUserText(), /cut off at the output limit/);
  });

  it("fails the turn if it is declined, cut off again and again, or all reasoning", async () => {
    const [cut, thought] = [ending("More", "length"), ending("", "length", { reasoning_content: "Hm." })];
    await using app = await startTiller({
      env,
      model: [ending("I", "content_filter"), cut, cut, cut, thought, thought],
    });
    const { run } = await app.openSession();
    assert.equal((await run("one")).error.kind, "modelDeclined");
    assert.equal((await run("two")).error.kind, "outputLimit");
    assert.match((await run("three")).error.message, /before it began to answer\. Lower the effort/);
  });

  it("is run if it is a call written as text, under the name and the rules of the real tool", async () => {
    const written =
      "<tool_call><function=bash><parameter=command>touch made</parameter><parameter=timeout>5000</parameter></function></tool_call>";
    await using app = await startTiller({ env, model: [say(written), say("<tool_call>\n{oops"), say("Done.")] });
    await (await app.openSession()).start("go");
    assert.equal((await app.answer("allow")).toolName, "Bash");
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
    assert.ok(app.exists("made"));
    assert.match(app.model.lastUserText(), /written as text, so nothing was run/);
  });

  it("gets a reminder if it is empty twice", async () => {
    await using app = await startTiller({ env, model: [ending("", "stop"), ending("", "stop"), say("Done.")] });
    assert.equal((await (await app.openSession()).run("go")).status, "completed");
    assert.match(app.model.lastUserText(), /Your reply was empty/);
  });
});

describe("a tool call on its way", () => {
  it("is asked for again if it is announced and does not arrive", async () => {
    const lost = ending("I will look.", "tool_calls", { tool_calls: [{ index: 0 }] });
    const lostByClaude = {
      chunks: [
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "I will look." } },
        { type: "message_delta", delta: { stop_reason: "tool_use" } },
      ],
    };
    const model = [lost, reading, say("Done."), lostByClaude, lostByClaude, lostByClaude];
    await using app = await startTiller({ files, model });
    const { sessionId, run } = await app.openSession({ model: MODELS["openai-chat"] });
    assert.equal((await run("go")).status, "completed");
    assert.match(app.model.requests[1].messages.at(-1).text, /none arrived/);
    await app.request("session/update", { sessionId, model: MODELS.anthropic });
    assert.match((await run("again")).error.message, /keeps announcing tool calls/);
  });

  it("shows its progress while it is long and unfinished, and none of it as text", async () => {
    const start = `{"file_path":"b.txt","content":"${"x".repeat(500)}`;
    async function* chunks() {
      yield ending(null, null, { tool_calls: [{ index: 0, id: "a", function: { name: "Write", arguments: start } }] })
        .chunks[0];
      await never;
    }
    await using app = await startTiller({ model: [{ chunks: chunks() }] });
    const session = await app.openSession({ model: MODELS["openai-chat"] });
    await session.start("go");
    const { attemptId } = await app.nextDelta();
    const delta = { attemptId, kind: "call", text: "", call: { name: "Write", characters: start.length } };
    assert.deepEqual(app.deltas, [{ sessionId: session.sessionId, ...delta }]);
    assert.deepEqual((await app.request("session/subscribe", { sessionId: session.sessionId })).live, [delta]);
  });
});
