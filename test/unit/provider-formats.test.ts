import assert from "node:assert/strict";
import * as chat from "../../app-server/platform/models/apis/chat-request";
import * as responses from "../../app-server/platform/models/apis/responses-request";
import { readModels } from "../../app-server/platform/models/catalogue/provider-lists";
import { ratesOf } from "../../app-server/platform/models/catalogue/rates";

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
