import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { waitForUpdate } from "@pydantic/genai-prices";
import { ollamaRoutes, startLists } from "../support/model/lists";
import { API_KEY, startModel } from "../support/model/server";
import { callTool, connect, never, refuse, say, startTiller, withSummaries } from "../support/tiller";
import { createWorld } from "../support/world";

const NO_KEYS = { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined };
const noticesOf = ({ events }) => events.flatMap(({ type, text }) => (type === "notice.added" ? text : []));
const hello = () => say("Hello.");

async function scripted(script = hello) {
  const model = await startModel(script, { needsKey: false });
  return { ...model, [Symbol.dispose]: model.close };
}

/** The state of a new session after one turn. */
async function afterTurn(app, model?: string) {
  const { run, state } = await app.openSession({ model });
  assert.equal((await run("hi")).status, "completed");
  return state();
}

/** A refresh in the background logs no event, so turns are run until one shows its result. */
async function afterRefresh(app, model: string, isRefreshed: (state) => boolean) {
  while (true) {
    const state = await afterTurn(app, model);
    if (isRefreshed(state)) return state;
    await sleep(100);
  }
}

describe("the model catalogue", () => {
  it("runs the default model under a dollar cap, and marks what is an estimate", async () => {
    const settings = { spendCaps: { day: { usd: 20 } } };
    await using app = await startTiller({ model: hello, settings, env: { TILLER_MODEL: undefined } });
    const known = await afterTurn(app, "anthropic/claude-sonnet-5-5");
    const future = await afterTurn(app, "anthropic/claude-sonnet-5-9");
    assert.deepEqual(future.usage, { ...known.usage, isEstimate: true });
    assert.deepEqual(future.context, { ...known.context, isWindowEstimate: true });
    assert.ok(known.usage.costUsd > 0 && !known.usage.isEstimate && !known.context.isWindowEstimate);
    assert.equal((await afterTurn(app)).model, "anthropic/claude-sonnet-5-6");
    assert.equal((await afterTurn(app, "openai/gpt-5")).context.window, 272_000);
  });

  it("compacts while there is still room for the output limit", async () => {
    const counting = (tokens: number) => ({
      chunks: [
        {
          choices: [{ delta: { content: "word ".repeat(9000) }, finish_reason: "stop" }],
          usage: { prompt_tokens: tokens },
        },
      ],
    });
    await using app = await startTiller({
      model: withSummaries(say("Summary."), [counting(9000), counting(145_000), say("Done.")]),
    });
    const { run } = await app.openSession({ model: "openai-chat/claude-haiku-4-5", effort: "max" });
    for (const text of ["one", "two", "three"]) await run(text);
    assert.equal(app.events.filter(({ type }) => type === "context.compacted").length, 1);
  });

  it("takes limits from the provider's own list, keeps it, and suggests no model that it lacks", async () => {
    using model = await scripted();
    const effort = { low: { supported: true }, high: { supported: true }, max: { supported: false }, xhigh: null };
    const data = [
      { id: "claude-sonnet-4-5-20250929", max_input_tokens: 200_000, max_tokens: null, capabilities: null },
      { id: "claude-sonnet-5", max_input_tokens: 500_000, max_tokens: 20_000, capabilities: { effort } },
      { id: "claude-haiku-5-5-20261001" },
    ];
    using lists = await startLists({ "/v1/models": { data } }, model);
    await using app = await startTiller({ env: { TILLER_MODEL: undefined, ANTHROPIC_BASE_URL: lists.url } });
    await afterRefresh(app, "anthropic/claude-sonnet-5", ({ context }) => context.window === 500_000);
    assert.equal(lists.seen[0].headers["x-api-key"], API_KEY);

    const next = await connect(app);
    await (await next.openSession({ effort: "max" })).run("hi");
    const { body } = model.requests.at(-1);
    assert.deepEqual([body.model, body.max_tokens, body.output_config.effort], ["claude-sonnet-5", 20_000, "high"]);
    const { providers } = await next.request("model/list", {});
    assert.deepEqual(providers[0].models, ["claude-sonnet-5", "claude-haiku-5-5"]);
    assert.equal(lists.seen.length, 1);
  });

  it("reads each provider's list", async () => {
    const cases = {
      openai: {
        data: [{ id: "text-embedding-3-small" }, { id: "gpt-4o-mini-tts" }, { id: "gpt-5-mini" }],
        expected: { id: "gpt-5-mini", name: "GPT-5 mini", contextWindow: 272_000, isPriceEstimate: false },
      },
      openrouter: {
        data: [
          { id: "old/chatty", supported_parameters: ["temperature"] },
          {
            id: "new/coder",
            name: "New: Coder",
            context_length: 262_144,
            top_provider: { context_length: 131_072, max_completion_tokens: 8192 },
            architecture: { input_modalities: ["text"] },
            supported_parameters: ["tools"],
            pricing: { prompt: "0.0000003", completion: "0.0000012", input_cache_read: "0.00000003" },
          },
        ],
        expected: {
          name: "New: Coder",
          contextWindow: 131_072,
          maxOutputTokens: 8192,
          takesImages: false,
          price: { input: 0.3, output: 1.2, cacheRead: 0.03, cacheWrite: 0.3 },
        },
      },
      mistral: {
        data: [
          { id: "codestral-fim", capabilities: { completion_chat: false } },
          { id: "mistral-medium-latest", max_context_length: 131_072, capabilities: { vision: true } },
        ],
        expected: { contextWindow: 131_072, isWindowEstimate: false, takesImages: true },
      },
      groq: {
        data: [
          { id: "retired", active: false },
          { id: "openai/gpt-oss-120b", context_window: 131_000, max_completion_tokens: 65_536 },
        ],
        expected: { contextWindow: 131_000, maxOutputTokens: 65_536 },
      },
      xai: {
        data: [{ id: "grok-9", prompt_text_token_price: 20_000, completion_text_token_price: 60_000 }],
        expected: { price: { input: 2, output: 6, cacheRead: 2, cacheWrite: 2 }, isPriceEstimate: false },
      },
      vllm: {
        data: [null, { id: "bad\u001b[2J" }, { id: "openai/gpt-oss-120b", max_model_len: 40_960, name: 7 }],
        expected: { contextWindow: 40_960, price: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } },
      },
      gemini: {
        path: "/v1beta/models",
        base: "/v1beta/openai",
        models: [
          { name: "models/aqa", supportedGenerationMethods: ["generateAnswer"] },
          {
            name: "models/gemini-3.1-pro-preview",
            inputTokenLimit: 1_048_576,
            supportedGenerationMethods: ["generateContent"],
          },
        ],
        expected: { id: "gemini-3.1-pro-preview", contextWindow: 1_048_576, isWindowEstimate: false },
      },
      lmstudio: {
        path: "/api/v0/models",
        data: [
          { id: "nomic", type: "embeddings" },
          { id: "qwen3", type: "llm", max_context_length: 131_072, loaded_context_length: 20_000 },
        ],
        expected: { id: "qwen3", contextWindow: 20_000 },
      },
    };
    await using app = await startTiller({ env: { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined } });
    for (const [name, entry] of Object.entries(cases)) {
      const { path = "/v1/models", base = "/v1", expected, ...answer } = { path: undefined, base: undefined, ...entry };
      using lists = await startLists({ [path]: answer });
      const { items } = await app.request("provider/models", { name, baseUrl: lists.url + base, apiKey: "typed-key" });
      assert.deepEqual({ name, items }, { name, items: [{ ...items[0], ...expected }] });
      const { headers } = lists.seen.at(-1);
      assert.equal(
        name === "gemini" ? `Bearer ${headers["x-goog-api-key"]}` : headers.authorization,
        "Bearer typed-key",
      );
    }
  });

  it("keeps a good list through bad answers, and sends a saved key nowhere else", async () => {
    using elsewhere = await startLists({ "/v1/models": { data: [{ id: "other" }] } });
    using lists = await startLists({ "/v1/models": { data: [{ id: "big" }] } });
    const work = { baseUrl: `${lists.url}/v1`, apiKeyEnv: "WORK_KEY", headers: { "x-team": "secret" } };
    await using app = await startTiller({ settings: { providers: { work } }, env: { WORK_KEY: API_KEY } });
    await app.request("provider/models", { name: "work" });
    assert.equal(lists.seen[0].headers.authorization, `Bearer ${API_KEY}`);

    const answers = [
      ["<html>Sign in</html>", /not JSON/],
      [{ data: "none" }, /not a list of models/],
      [" ".repeat(17 * 1024 * 1024), /larger than 16 MB/],
      [(_, response) => response.writeHead(401).end(API_KEY), /refused the key/],
      [(_, response) => response.writeHead(307, { location: `${elsewhere.url}/v1/models` }).end(), /HTTP 307/],
    ] as const;
    for (const [answer, reason] of answers) {
      lists.routes["/v1/models"] = answer;
      const { items, problem } = await app.request("provider/models", { name: "work" });
      assert.match(problem, reason);
      assert.equal(items[0].id, "big");
    }
    const { items } = await app.request("provider/models", { name: "work", baseUrl: `${elsewhere.url}/v1` });
    assert.equal(items[0].id, "other");
    assert.equal(elsewhere.seen.length, 1);
    assert.doesNotMatch(JSON.stringify(elsewhere.seen), new RegExp(`${API_KEY}|secret`));
  });

  it("counts what OpenRouter says that it charged", async () => {
    const usage = { prompt_tokens: 4000, completion_tokens: 9, cost: 0.25 };
    const withOwnKey = { ...usage, is_byok: true, cost_details: { upstream_inference_cost: 5 } };
    const choices = [{ delta: { content: "Hello." }, finish_reason: "stop" }];
    const world = await createWorld({
      model: [usage, withOwnKey].map((given) => ({ chunks: [{ choices, usage: given }] })),
    });
    const openrouter = { baseUrl: `${world.model.url}/v1`, apiKeyEnv: "OPENAI_API_KEY" };
    world.writeFile(`${world.home}/settings.json`, JSON.stringify({ providers: { openrouter } }));
    const app = await connect(world);
    assert.equal((await afterTurn(app, "openrouter/qwen/qwen9")).usage.costUsd, 0.25);
    assert.equal((await afterTurn(app, "openrouter/qwen/qwen9")).usage.costUsd, 5.25);
  });
});

describe("the refresh of prices", () => {
  const MODEL = "anthropic/claude-sonnet-5-9";
  const sonnet = (id: string, input_mtok: number, match: object = { equals: id }) => ({
    id,
    match,
    context_window: 600_000,
    prices: { input_mtok, output_mtok: 5 * input_mtok },
  });
  const listWith = async (...models: object[]) =>
    (await waitForUpdate()).map((provider) =>
      provider.id === "anthropic" ? { ...provider, models: [...models, ...provider.models] } : provider,
    );

  /** The provider is not on loopback as far as Tiller can tell, because a stand-in is the proxy for every host. */
  async function start(prices, priceList = {}) {
    const model = await scripted();
    const lists = await startLists({ "/prices.json": prices }, model);
    const env = { ANTHROPIC_BASE_URL: "http://models.test", TILLER_PRICE_LIST_URL: undefined };
    const settings = { network: { proxy: lists.url }, priceList: { url: `${lists.url}/prices.json`, ...priceList } };
    const world = await createWorld({ env, settings });
    return {
      world,
      lists,
      model,
      [Symbol.dispose]: () => [model, lists].forEach((server) => server[Symbol.dispose]()),
    };
  }

  it("learns a new model's price in the background, and takes no price or pattern that cannot be right", async () => {
    const endless = sonnet("slow", 3, { regex: "^(.*.*)*.*!$" });
    using rig = await start(await listWith(endless, sonnet("claude-sonnet-5-9", 3), sonnet("claude-opus-5-5", 0)));
    const app = await connect(rig.world);
    const opusBefore = await afterTurn(app, "anthropic/claude-opus-5-5");
    const { usage, context } = await afterRefresh(app, MODEL, ({ usage }) => !usage.isEstimate);
    assert.equal(usage.costUsd, (3 * usage.inputTokens + 15 * usage.outputTokens) / 1e6);
    assert.equal(context.window, 600_000);
    assert.deepEqual((await afterTurn(app, "anthropic/claude-opus-5-5")).usage, opusBefore.usage);

    assert.deepEqual((await afterTurn(await connect(rig.world), MODEL)).usage, usage);
    const downloads = rig.lists.seen.filter(({ path }) => path === "/prices.json");
    assert.equal(downloads.length, 1);
    assert.doesNotMatch(JSON.stringify(downloads), new RegExp(API_KEY));
  });

  it("holds up neither a turn nor the end of `tiller run`", async () => {
    using rig = await start(() => never);
    rig.lists.routes["/v1/models"] = () => never;
    const until = Promise.all([rig.lists.asked("/prices.json"), rig.lists.asked("/v1/models")]);
    const look = (more = {}) => callTool("Glob", { pattern: "*" }, more);
    rig.model.follow([look(), look({ text: "Both downloads hang from here on.", until }), say("Done.")]);
    assert.equal((await rig.world.cli("run", "hi")).code, 0);
  });

  it("does not run when it is off, or for a provider on loopback", async () => {
    using off = await start([], { refresh: false });
    using local = await start([]);
    local.world.env.ANTHROPIC_BASE_URL = local.lists.url;
    for (const { world, lists } of [off, local]) {
      const app = await connect(world);
      lists.routes["/v1/models"] = { data: [{ id: "claude-sonnet-5-9", max_input_tokens: 123_000 }] };
      await afterRefresh(app, MODEL, ({ context }) => context.window === 123_000);
      await afterTurn(app, MODEL);
      assert.deepEqual(
        lists.seen.map(({ path }) => path),
        ["/v1/models"],
      );
    }
  });
});

describe("a server on the user's own hardware", () => {
  it("is free under a cap, is warned of once for its small window, and is believed when that is raised", async () => {
    let isFull = false;
    using model = await scripted(() =>
      isFull ? refuse(400, "This model's maximum context length is 4096 tokens") : hello(),
    );
    const loaded = { "qwen3-coder:latest": 4096 };
    using ollama = await startLists(ollamaRoutes(loaded), model);
    const settings = { providers: { ollama: { baseUrl: `${ollama.url}/v1` } }, spendCaps: { day: { usd: 1 } } };
    await using app = await startTiller({ settings, env: { TILLER_MODEL: "ollama/qwen3-coder" } });
    const { run, state } = await app.openSession();
    await run("one");
    await run("two");
    assert.equal(noticesOf(app).length, 1);
    assert.match(noticesOf(app)[0], /4,096 tokens.+OLLAMA_CONTEXT_LENGTH/);
    assert.equal((await state()).context.window, 4096);
    assert.match((await app.cli("doctor")).stdout, /4,096 tokens.+OLLAMA_CONTEXT_LENGTH/s);

    isFull = true;
    assert.equal((await run("three")).error.kind, "contextOverflow");
    isFull = false;
    loaded["qwen3-coder:latest"] = 65_536;
    assert.equal((await afterTurn(app)).context.window, 65_536);
    const { usage, context } = await afterTurn(app, "ollama/gpt-oss:20b");
    assert.deepEqual([usage.costUsd, usage.isEstimate, context.window], [0, undefined, 65_536]);
    assert.equal((await afterTurn(app, "ollama/qwen3:8b")).context.window, null);
  });

  it("is caught when its count stops growing, but not when it counts honestly", async () => {
    let window = Infinity;
    const model = ({ body, messages }) => {
      const usage = { prompt_tokens: Math.min(window, Math.round(JSON.stringify(body).length / 5)) };
      const call = { id: `c${messages.length}`, function: { name: "Read", arguments: '{"file_path":"b.js"}' } };
      const delta = messages.at(-1).role === "tool" ? { content: "Done." } : { tool_calls: [call] };
      return { chunks: [{ choices: [{ delta, finish_reason: "stop" }], usage }] };
    };
    const files = { "b.js": 'const value = compute(1, "some text to fill the line");\n'.repeat(300) };
    await using app = await startTiller({ model, files });
    await afterTurn(app, "openai-chat/qwen3-coder");
    assert.deepEqual(noticesOf(app), []);
    window = 500 + Math.round(app.model.sizes[0] / 5);
    await afterTurn(app, "openai-chat/qwen3-coder");
    assert.match(noticesOf(app).join(), /dropping part of the conversation/);
  });

  it("is found with its models that call tools, and named to a user who has no model", async () => {
    using ollama = await startLists(ollamaRoutes({ "qwen3-coder:latest": 4096 }));
    const llm = (key: string, trained_for_tool_use: boolean, loaded_instances = []) => ({
      key,
      type: "llm",
      max_context_length: 262_144,
      loaded_instances,
      capabilities: { trained_for_tool_use },
    });
    const instance = { id: "qwen/qwen3", config: { context_length: 8192 } };
    const models = [llm("idle", true), llm("chatty", false), llm("qwen/qwen3", true, [instance])];
    using lmstudio = await startLists({ "/api/v1/models": { models } });
    using gateway = await startLists({ "/v1/models": { data: [{ id: "gpt-5", owned_by: "openai" }] } });
    using website = await startLists({ "/v1/models": "<html></html>" });
    const servers = Object.entries({ ollama, lmstudio, vllm: gateway, llamacpp: website });
    const providers = Object.fromEntries(servers.map(([name, { url }]) => [name, { baseUrl: `${url}/v1` }]));
    await using app = await startTiller({ settings: { providers }, env: NO_KEYS });

    const { items } = await app.request("provider/discover", {});
    assert.deepEqual(
      items.map(({ title, models }) => [title, ...models.map(({ id, contextWindow }) => `${id} ${contextWindow}`)]),
      [
        ["Ollama", "gpt-oss:20b 65536", "qwen3-coder:latest 4096", "qwen3:8b null"],
        ["LM Studio", "qwen/qwen3 8192", "idle null"],
      ],
    );
    assert.match(items[1].models[0].warning, /8,192 tokens.+LM Studio/);
    assert.match((await app.cli("run", "hi")).stderr, /Ollama is running at .+ --model ollama\/gpt-oss:20b/);
  });
});
