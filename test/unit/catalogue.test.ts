import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { calcPrice } from "@pydantic/genai-prices";
import { downloadPriceList } from "../../app-server/platform/models/catalogue/price-download";
import { bundledList, findPricedModel, priceOf } from "../../app-server/platform/models/catalogue/price-list";
import { costOf } from "../../app-server/platform/models/catalogue/rates";
import { Stored } from "../../app-server/platform/models/catalogue/stored";
import { PROVIDER_PROFILES } from "../../app-server/platform/models/profiles";
import { startLists } from "../support/model/lists";
import { ROOT } from "../support/world";

const at = (profile, baseUrl = PROVIDER_PROFILES[profile].baseUrl) => ({ provider: profile, profile, baseUrl });
const gateway = (baseUrl: string) => ({ provider: "work", profile: undefined, baseUrl });

function namesIn(file: string, type: string) {
  const union = new RegExp(`export type ${type} = (.+)`).exec(readFileSync(`${ROOT}/node_modules/${file}`, "utf8"))[1];
  return [...union.matchAll(/'(.+?)'/g)].map(([, name]) => name);
}

describe("the price list", () => {
  const claudes = namesIn("@anthropic-ai/sdk/resources/messages/messages.d.ts", "Model");

  it("gives a window and a price to every chat model of the installed SDKs, and to every suggestion", async () => {
    const gpts = ["ChatModel", "ResponsesModel"].flatMap((type) => namesIn("openai/resources/shared.d.ts", type));
    assert.ok(claudes.length > 10 && gpts.length > 50);
    const wanted = { anthropic: claudes, openai: gpts };
    const unknown = [];
    for (const [name, { suggestions }] of Object.entries(PROVIDER_PROFILES)) {
      for (const model of [...suggestions, ...(wanted[name] ?? [])]) {
        const found = await findPricedModel(at(name), model);
        if (!found?.contextWindow || !found.price[0].output) unknown.push(`${name}/${model}`);
      }
    }
    assert.deepEqual(unknown, []);
  });

  it("suggests the newest Claude of each line that the installed SDK lists", () => {
    const newestOf = (line: string) => claudes.find((name) => name.startsWith(`claude-${line}-`));
    assert.deepEqual(PROVIDER_PROFILES.anthropic.suggestions, ["sonnet", "opus", "haiku", "fable"].map(newestOf));
  });

  it("estimates a new, dated, prefixed or renamed model from the nearest known one", async () => {
    const remote = gateway("https://llm.example.com/v1");
    const cases = [
      [at("anthropic"), "claude-sonnet-5-9", "claude-sonnet-5-5"],
      [at("anthropic"), "claude-opus-6", "claude-opus-5-5"],
      [at("anthropic"), "claude-fable-5-2", "claude-fable-5-1"],
      [at("anthropic"), "claude-mythos-5-1", "claude-fable-5-1"],
      [remote, "us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"],
      [remote, "global.anthropic.claude-sonnet-5-6-v1:0", "claude-sonnet-5-5"],
      [remote, "claude-opus-4-1@20250805", "claude-opus-4-1"],
      [remote, "vertex_ai/claude-opus-5-6@20261201", "claude-opus-5-5"],
      [remote, "Anthropic/Claude-Sonnet-4.5", "claude-sonnet-4-5"],
      [remote, "team-2-claude-haiku", "claude-haiku-5-5"],
      [gateway("http://localhost:4000"), "claude-sonnet-4-6", "claude-sonnet-4-6"],
      [at("azure", "https://shop.openai.azure.com/openai/v1"), "prod-gpt5-mini-02", "gpt-5-mini"],
      [at("openai"), "gpt-5.7-luna", "gpt-5.6-luna"],
      [at("openai"), "gpt-5.6-nano-2027-01-05", "gpt-5.4-nano"],
      [at("gemini"), "gemini-3.9-flash-lite-preview", "gemini-3.5-flash-lite"],
    ] as const;
    const known = (await bundledList()).filter(({ id }) => /^(anthropic|openai|google)$/.test(id));
    for (const [seller, model, nearest] of cases) {
      const expected = known.flatMap(({ models }) => models).find(({ id }) => id === nearest);
      const { price, contextWindow, isEstimate } = (await findPricedModel(seller, model)) ?? {};
      assert.deepEqual(
        { model, price, contextWindow, isEstimate },
        { model, price: priceOf(expected), contextWindow: expected.context_window, isEstimate: true },
      );
    }
  });

  it("does not price an open model at a private address, or a name that says nothing", async () => {
    const cases = [
      [at("openai-chat", "http://localhost:9000/v1"), "gpt-oss-120b"],
      [gateway("http://192.168.1.20:9000/v1"), "deepseek-v4-flash"],
      [gateway("http://gpu-box:9000/v1"), "devstral-2512"],
      [gateway("https://llm.example.com/v1"), "my-gpt"],
      [gateway("https://llm.example.com/v1"), "coder-7"],
    ] as const;
    for (const [seller, model] of cases) assert.equal(await findPricedModel(seller, model), undefined, model);
  });

  it("keeps yesterday's download when today's is bad, and does not ask again at once", async () => {
    const whole = JSON.stringify(await bundledList());
    const bad = ["<html>", "[]", whole.slice(0, -100), whole.replace(/(put_mtok":)[\d.]+/g, "$10")];
    for (const answer of [...bad, whole]) {
      using server = await startLists({ "/": answer });
      let saved = { value: "yesterday's", fetchedAt: 1, triedAt: 1 };
      const documents = { get: async () => saved, put: async (_, copy) => void (saved = copy) };
      const stored = new Stored(documents as never, "prices");
      await stored.refresh(() => downloadPriceList(server.url));
      await stored.refresh(() => downloadPriceList(server.url));
      assert.equal(saved.value === "yesterday's", answer !== whole);
      assert.equal(server.seen.length, 1);
    }
  });

  it("reckons a cost as the library does, with its tiers, dates and hours", async () => {
    const providers = (await bundledList()).filter(({ id }) => /^(anthropic|openai|deepseek|x-ai)$/.test(id));
    const times = ["2026-03-01T02:30:00Z", "2026-12-01T05:00:00Z", "2026-12-01T07:00:00Z", "2026-12-01T20:00:00Z"];
    for (const model of providers.flatMap(({ models }) => models)) {
      const provider = { id: "", name: "", api_pattern: "", models: [{ ...model, match: { equals: "it" } }] };
      for (const timestamp of times.map((time) => new Date(time))) {
        for (const inputTokens of [9000, 300_000]) {
          const usage = {
            input_tokens: inputTokens,
            cache_read_tokens: 4000,
            cache_write_tokens: 2000,
            output_tokens: 700,
          };
          const tokens = { inputTokens, cacheReadTokens: 4000, cacheWriteTokens: 2000, outputTokens: 700 };
          const expected = calcPrice(usage, "it", { provider, timestamp }).total_price;
          assert.ok(Math.abs(costOf(priceOf(model), tokens, timestamp.getTime()) - expected) < 1e-9, model.id);
        }
      }
    }
  });
});
