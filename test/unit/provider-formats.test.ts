import assert from "node:assert/strict";
import * as anthropic from "../../app-server/platform/models/apis/anthropic-request";
import * as chat from "../../app-server/platform/models/apis/chat-request";
import * as responses from "../../app-server/platform/models/apis/responses-request";
import { readModels } from "../../app-server/platform/models/catalogue/provider-lists";
import { ratesOf } from "../../app-server/platform/models/catalogue/rates";
import { rulesOf } from "../../app-server/platform/models/profiles";
import { Reply } from "../../app-server/platform/models/reply";
import { sendRequest } from "../../app-server/platform/models/send";

describe("a conversation that is sent back", () => {
  const endpoint = { ref: "p/m", model: "m", rules: {} };
  const parts = [
    { type: "text", text: "\n\n" },
    { type: "toolCall", call: { callId: "a", name: "Read", arguments: '{"file_' } },
  ];
  const messages = [
    { role: "assistant", model: "p/m", parts },
    { role: "tool", callId: "a", text: "" },
  ];
  const request = { system: "System.", tools: [], messages, effort: "default" };

  it("has no blank text", () => {
    const contents = chat.bodyOf(endpoint, request).messages.map(({ content }) => content);
    assert.deepEqual(contents, ["System.", null, "(No text.)"]);
  });

  it("has no arguments that were cut off", () =>
    assert.equal(responses.bodyOf(endpoint, request).input[0].arguments, "{}"));

  it("marks the end of the last request for the cache, however many calls have followed", () => {
    const claude = { ...endpoint, rules: rulesOf(undefined, "claude-sonnet-5-6") };
    const longer = { ...request, messages: [{ role: "user", text: "Go." }, ...messages] };
    for (const api of [anthropic, chat]) {
      const sent = api.bodyOf(claude, longer).messages.slice(-3);
      assert.deepEqual(
        sent.map((message) => JSON.stringify(message).includes("cache_control")),
        [true, false, true],
      );
    }
  });

  it("has no ids without their reasoning, and keeps the phase for another model", () => {
    const note = { type: "text", text: "Looking.", native: { type: "message", id: "msg_1", phase: "commentary" } };
    const reply = { role: "assistant", model: "p/m", parts: [note, { ...parts[1], native: { id: "fc_1" } }] };
    for (const target of [endpoint, { ref: "p/other", rules: rulesOf(undefined, "gpt-5.6-sol") }]) {
      const [text, call] = responses.bodyOf(target, { ...request, messages: [reply] }).input;
      assert.deepEqual([text.id, text.phase, call.id], [undefined, "commentary", undefined]);
    }
  });

  it("asks an inference profile on Bedrock for the usual output limit", () => {
    const rules = rulesOf("bedrock", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc");
    assert.equal(anthropic.bodyOf({ ...endpoint, api: "bedrock", rules }, request).max_tokens, 32_000);
  });

  it("has a result's image after all the results, once the server has refused it in one", async () => {
    let input;
    let learned;
    async function fetch(_url, { body }) {
      input = JSON.parse(body).input;
      if (input.some(({ output }) => Array.isArray(output)))
        return Response.json({ error: { message: "Invalid type for 'input'." } }, { status: 400 });
      return Response.json({ output: [{ type: "message", content: [{ text: "Seen." }] }] });
    }
    const results = [{ ...messages[1], images: [{ blobId: "b", mediaType: "image/png" }] }, messages[1]];
    const call = {
      endpoint: { ...endpoint, api: "openai", baseUrl: "http://127.0.0.1/v1", headers: {}, fetch },
      request: { ...request, messages: results, imageData: new Map([["b", "AAAA"]]) },
      reply: new Reply(),
      signal: new AbortController().signal,
    };
    await sendRequest(call, async (rules) => (learned = rules));
    assert.deepEqual([input[2].content[0].type, learned], ["input_image", { textOnlyResults: true }]);
  });
});

describe("a provider's list", () => {
  const inputRates = ({ price }, ...sizes: number[]) => sizes.map((size) => ratesOf(price, size).input);

  it("gives OpenRouter's efforts, and its rate above a size", () => {
    const pricing = {
      prompt: "0.000002",
      completion: "0.00001",
      overrides: [{ min_prompt_tokens: 200_000, prompt: "0.000004" }],
    };
    const entry = { id: "m", pricing, reasoning: { supported_efforts: ["high", "low", null] } };
    const [model] = readModels({ data: [entry] }, { profile: "openrouter" });
    assert.deepEqual(model.rules.efforts, ["low", "high"]);
    assert.deepEqual(inputRates(model, 200_000, 200_001), [2, 4]);
    assert.equal(ratesOf(model.price, 200_001).output, 10);
  });

  it("gives xAI's efforts, and its rate from a size on", () => {
    const entry = {
      id: "m",
      capabilities: { reasoning_effort: ["none", "low", "high"] },
      prompt_text_token_price: 12_500,
      completion_text_token_price: 25_000,
      long_context_threshold: 200_000,
      prompt_text_token_price_long_context: 25_000,
    };
    const [model] = readModels({ data: [entry] }, { profile: "xai" });
    assert.deepEqual(model.rules.efforts, ["low", "high"]);
    assert.deepEqual(inputRates(model, 199_999, 200_000), [1.25, 2.5]);
  });
});
