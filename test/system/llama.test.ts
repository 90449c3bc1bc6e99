import assert from "node:assert/strict";
import { startLlama, TRAINED_WINDOW } from "../support/llama";
import { startTiller } from "../support/tiller";

const env = { TILLER_MODEL: "llamacpp/tiny" };

describe("llama.cpp's real server", () => {
  it("takes Tiller's tools over all three APIs, and names the window that it runs with", async () => {
    const window = TRAINED_WINDOW / 4;
    await using llama = await startLlama(window);
    const providers = {
      llamacpp: { baseUrl: `${llama.url}/v1` },
      responses: { baseUrl: `${llama.url}/v1`, api: "openai", profile: "llamacpp" },
      messages: { baseUrl: llama.url, api: "anthropic", profile: "llamacpp" },
      unnamed: { baseUrl: `${llama.url}/v1` },
    };
    const scripted = [{ text: "Looking.", calls: [{ name: "Glob", input: { pattern: "*" } }] }, { text: "Empty." }];
    await using app = await startTiller({ model: scripted, settings: { providers } });
    // The tiny model calls no tool, so another model gives the conversation a call and its result.
    const { sessionId, run, state } = await app.openSession();
    await run("What is here?");

    for (const name of Object.keys(providers)) {
      await app.request("session/update", { sessionId, model: `${name}/tiny` });
      const { status, error } = await run("Say ok.");
      assert.equal(error?.message ?? status, "completed", name);
      const { parts, usage } = app.events.findLast(({ type }) => type === "model.replied");
      assert.equal(parts[0].text, "ok", name);
      assert.ok(usage.inputTokens > 4000, `${name} counted ${usage.inputTokens} tokens, which leaves out the tools`);
      if (name !== "unnamed") assert.deepEqual([(await state()).context.window, usage.costUsd], [window, 0], name);
    }
    assert.deepEqual(
      app.events.filter(({ type }) => type === "notice.added" || type === "model.retrying"),
      [],
    );
    assert.doesNotMatch(llama.log(), /(fail|error).*grammar|grammar.*(fail|error)/i);
    const { items } = await app.request("provider/discover", {});
    assert.deepEqual(
      items.map(({ name, models }) => [name, models[0].id, models[0].contextWindow]),
      [["llamacpp", "tiny.gguf", window]],
    );
  });

  it("says how to raise a window that the first request does not fit", async () => {
    await using llama = await startLlama(2048);
    await using app = await startTiller({ env, settings: { providers: { llamacpp: { baseUrl: `${llama.url}/v1` } } } });
    const { code, stderr } = await app.cli("run", "hi");
    assert.notEqual(code, 0);
    assert.match(stderr, /window of 2,048 tokens.+llama-server with -c/);
  });
});
