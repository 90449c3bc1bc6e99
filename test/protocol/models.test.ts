import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { API_KEY, startModel } from "../support/model/server";
import { callTool, gate, refuse, say, startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

const withoutCacheMarkers = (value) =>
  JSON.parse(JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner)));

for (const [api, model] of Object.entries(MODELS)) {
  describe(`the ${api} API`, () => {
    it("streams reasoning and text before the reply is over", async () => {
      const { until, open } = gate();
      await using app = await startTiller({ model: [say("Hello there.", { reasoning: "A greeting.", until })] });
      await (await app.openSession({ model })).start("hi");

      await app.nextDelta(({ kind, text }) => kind === "text" && text.endsWith("there."));
      const streamed = (kind) => app.deltas.flatMap((delta) => (delta.kind === kind ? delta.text : [])).join("");
      assert.deepEqual([streamed("reasoning"), streamed("text")], ["A greeting.", "Hello there."]);
      open();
      assert.equal((await app.nextEvent("turn.ended")).status, "completed");
    });

    it("only appends to its requests, reasoning included, so that the provider's cache hits", async () => {
      await using app = await startTiller({
        files: { "a.txt": "a\n" },
        model: [callTool("Read", { file_path: "a.txt" }, { reasoning: "Look first." }), say("One."), say("Two.")],
      });
      const { sessionId, run } = await app.openSession({ model });
      await run("first");
      await app.request("session/update", { sessionId, permissionMode: "plan" });
      await run("second");

      const sent = app.model.requests.map(({ body }) => {
        const { messages, input, ...rest } = withoutCacheMarkers(body);
        return JSON.stringify([rest, ...(messages ?? input)]).slice(0, -1);
      });
      assert.ok(sent[1].startsWith(sent[0]) && sent[2].startsWith(sent[1]));
      assert.match(sent[1], /Look first\./);
    });

    it("repeats a reply that broke off, and keeps none of the half", async () => {
      await using app = await startTiller({ model: [say("Half a", { breaksOff: true }), say("Whole.")] });
      assert.equal((await (await app.openSession({ model })).run("hi")).status, "completed");
      assert.equal((await app.nextEvent("model.retrying")).error.kind, "providerBusy");
      assert.doesNotMatch(app.model.lastText(), /Half a/);
    });

    it("names a wrong key without quoting it, and sends the kept prompt once the key is right", async () => {
      const env = { ANTHROPIC_API_KEY: "sk-wrong-key", OPENAI_API_KEY: "sk-wrong-key" };
      await using app = await startTiller({ env, model: [say("Hello.")] });
      const { run } = await app.openSession({ model });
      const { error } = await run("my long prompt");
      assert.equal(error.kind, "authentication");
      assert.match(error.message, /refused the API key.*Enter a valid key/);
      assert.doesNotMatch(JSON.stringify(app.events), /sk-wrong-key/);

      await app.request("credentials/set", { provider: api, apiKey: API_KEY });
      assert.equal((await run("again")).status, "completed");
      assert.match(app.model.lastText(), /my long prompt/);
    });

    it("names a model that the provider does not have", async () => {
      await using app = await startTiller();
      const { error } = await (await app.openSession({ model: `${api}/no-such` })).run("hi");
      assert.equal(error.kind, "unknownModel");
      assert.match(error.message, /"no-such".*pick another model/);
    });

    it("passes the effort on", async () => {
      await using app = await startTiller({ model: [say("Done.")] });
      await (await app.openSession({ model, effort: "high" })).run("hi");
      const { output_config, reasoning, reasoning_effort } = app.model.requests[0].body;
      assert.equal(output_config?.effort ?? reasoning?.effort ?? reasoning_effort, "high");
    });
  });
}

describe("models", () => {
  it("marks the system prompt and the end of the conversation for Anthropic's cache", async () => {
    await using app = await startTiller({ model: [say("Hello.")] });
    await (await app.openSession()).run("hi");
    const { system, messages } = app.model.requests[0].body;
    assert.ok(system[0].cache_control && messages.at(-1).content.at(-1).cache_control);
  });

  it("gives one provider's reasoning to no other", async () => {
    await using app = await startTiller({ model: [say("One.", { reasoning: "Private thoughts." }), say("Two.")] });
    const { sessionId, run } = await app.openSession();
    await run("first");
    await app.request("session/update", { sessionId, model: MODELS.openai });
    await run("second");
    assert.match(app.model.lastText(), /One\./);
    assert.doesNotMatch(JSON.stringify(app.model.requests[1].body), /Private thoughts/);
  });

  it("runs a tier on a named configuration, at the user's own price", async () => {
    const local = await startModel([say("Hello.")], { needsKey: false });
    const price = { input: 10, cacheRead: 1, output: 20 };
    const providers = { desk: { baseUrl: `${local.url}/v1`, models: { "local-small": { price } } } };
    await using app = await startTiller({ settings: { providers, tiers: { min: "desk/local-small" } } });
    const { tiers } = await app.request("model/list", {});
    assert.deepEqual(tiers, { min: "desk/local-small", medium: MODELS.anthropic, max: MODELS.anthropic });

    const { run, state } = await app.openSession({ model: "min" });
    await run("hi");
    local.close();
    assert.equal((await state()).usage.costUsd, (200 * 10 + 1000 * 1 + 50 * 20) / 1e6);
  });

  it("knows a listed model's price, and says when it knows none", async () => {
    await using app = await startTiller({ model: [say("One."), say("Two.")] });
    const [listed, local] = [await app.openSession(), await app.openSession({ model: MODELS["openai-chat"] })];
    await listed.run("hi");
    await local.run("hi");
    assert.ok((await listed.state()).usage.costUsd > 0);
    assert.equal((await local.state()).usage.costUsd, null);
  });

  it("waits out a busy provider", async () => {
    await using app = await startTiller({ model: [refuse(529, "Overloaded"), say("Hello.")] });
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
    assert.match((await app.nextEvent("model.retrying")).error.message, /Overloaded/);
  });

  it("names an address that does not answer", async () => {
    await using app = await startTiller();
    app.model.close();
    const { error } = await (await app.openSession()).run("hi");
    assert.equal(error.kind, "unreachable");
    assert.ok(error.message.includes(app.model.url));
  });

  it("says how to begin when there is no key and no model", async () => {
    const env = { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined };
    await using app = await startTiller({ env });
    assert.equal((await app.request("model/list", {})).ready, false);
    const { error } = await (await app.openSession()).run("hi");
    assert.equal(error.kind, "noModel");
    assert.match(error.message, /ANTHROPIC_API_KEY/);
  });

  it("refuses a model of no known provider, and lists the providers", async () => {
    await using app = await startTiller();
    const error = await app.refusal("session/create", { cwd: app.project, model: "sonnet" });
    assert.match(error.message, /PROVIDER\/MODEL, with one of: anthropic, openai, openai-chat/);
  });

  it("gets a key from the user's command", async () => {
    await using app = await startTiller({
      env: { ANTHROPIC_API_KEY: undefined },
      settings: { providers: { anthropic: { apiKeyCommand: `echo ${API_KEY}` } } },
      model: [say("Hello.")],
    });
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
  });
});

describe("first run", () => {
  const env = { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined };

  it("tests and saves a compatible server, keeps the user's comments, and stores no key", async () => {
    await using app = await startTiller({ env, settings: "{\n  // mine\n}\n", model: [say("OK"), say("Hello.")] });
    const choice = { name: "desk", model: "local-coder", baseUrl: `${app.model.url}/v1` };
    assert.equal((await app.refusal("provider/test", { ...choice, apiKey: "bad" })).kind, "authentication");
    await app.request("provider/test", { ...choice, apiKey: API_KEY });
    await app.request("provider/save", { ...choice, needsKey: true });
    await app.request("credentials/set", { provider: "desk", apiKey: API_KEY });

    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
    assert.match(app.readFile(join(app.home, "settings.json")), /\/\/ mine/);
    const stored = readdirSync(app.home, { recursive: true }).map((name) => join(app.home, name));
    assert.deepEqual(
      stored.filter((file) => statSync(file).isFile() && readFileSync(file).includes(API_KEY)),
      [],
    );
  });

  it("sends a key that is on file to no other address", async () => {
    const other = await startModel([]);
    await using app = await startTiller({ env: { ANTHROPIC_BASE_URL: undefined } });
    const error = await app.refusal("provider/test", { name: "anthropic", model: "claude-x", baseUrl: other.url });
    other.close();
    assert.match(error.message, /wants an API key/);
  });
});
