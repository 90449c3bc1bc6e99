import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { API_KEY } from "../support/model/server";
import { serve } from "../support/samples";
import { callTool, connect, refuse, resultsOf, say, startTiller } from "../support/tiller";
import { createWorld, MODELS } from "../support/world";

const QUERY = "zod 4 & records?";
const search = callTool("WebSearch", { query: QUERY });
const found = say("Records take two arguments.", { sources: [{ url: "https://zod.test/v4", title: "Zod 4" }] });
const KEY = "search-key-0123456789";
const local = { TILLER_MODEL: MODELS["openai-chat"] };

describe("WebSearch", () => {
  it("uses the provider's own search, which is paid for, and asks except in Auto", async () => {
    await using world = await createWorld({ env: { OPENROUTER_API_KEY: API_KEY } });
    const price = { input: 0, output: 0 };
    const providers = {
      anthropic: { models: { "claude-sonnet-5-5": { price } } },
      openai: { models: { "gpt-5.6-terra": { price } } },
      openrouter: { baseUrl: `${world.model.url}/v1`, models: { "qwen/qwen3": { price } } },
    };
    world.writeFile(`${world.home}/settings.json`, JSON.stringify({ providers }));
    const app = await connect(world);
    await app.request("folder/trust", { cwd: world.project, trusted: true });

    for (const model of [MODELS.anthropic, MODELS.openai, "openrouter/qwen/qwen3"]) {
      world.model.follow([search, found, say("Done.")]);
      const { run, state } = await app.openSession({ model, permissionMode: "auto" });
      await run("go");
      assert.deepEqual(
        world.model.requests.at(-2).messages.map(({ text }) => text),
        [QUERY],
      );
      assert.equal(world.model.lastToolResult(), `${found.text}\n\nSources:\n1. Zod 4\n   https://zod.test/v4`);
      assert.equal((await state()).usage.costUsd, 0.01, model);
    }

    world.model.follow([search, say("Done.")]);
    await (await app.openSession()).start("go");
    const { subject, alwaysRules } = await app.answer("deny");
    assert.deepEqual([subject, alwaysRules[0].toolName, alwaysRules[0].pattern], [QUERY, "WebSearch", undefined]);
    await app.nextEvent("turn.ended");
  });

  it("passes off neither the model's memory nor a failure as a result, and keeps to a cap", async () => {
    await using app = await startTiller({
      model: [
        ...[search, say("From memory.")],
        ...[search, say("I could not search.", { sources: "too_many_requests" })],
        ...[search, refuse(400, "web search is not enabled for this organization")],
        say("Done."),
      ],
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.match(
      app.model.lastText(),
      /without searching.*failed: too_many_requests.*not enabled.*webSearch to false/s,
    );
    assert.doesNotMatch(app.model.lastText(), /From memory/);

    app.writeFile(`${app.home}/settings.json`, JSON.stringify({ spendCaps: { session: { tokens: 1000 } } }));
    app.model.follow([search]);
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.match(app.events.findLast(({ type }) => type === "tool.finished").output, /cap of 1,?000 tokens/);
  });

  it("is absent with a local model or a gateway, and a folder cannot name a service", async () => {
    await using world = await createWorld({
      files: {
        ".tiller/settings.json": JSON.stringify({ webSearch: { service: "searxng", url: "http://search.test" } }),
      },
      model: () => say("Hello."),
    });
    const gateway = { api: "anthropic", baseUrl: world.model.url, apiKeyEnv: "ANTHROPIC_API_KEY" };
    const providers = { gateway, searching: { ...gateway, webSearch: true } };
    world.writeFile(`${world.home}/settings.json`, JSON.stringify({ providers }));
    const app = await connect(world);
    await app.request("folder/trust", { cwd: world.project, trusted: true });
    for (const model of [local.TILLER_MODEL, "gateway/claude-sonnet-5-5", "anthropic/kimi-k2", "searching/kimi-k2"])
      await (await app.openSession({ model })).run("hi");
    assert.deepEqual(
      world.model.requests.map(({ tools }) => tools.includes("WebSearch")),
      [false, false, false, true],
    );
  });

  it("uses the service that the user names, as each documents its API", async () => {
    const hit = { url: "https://zod.test/v4", title: "Zod 4" };
    const services = {
      "GET /brave/res/v1/web/search": ({ query, headers }) =>
        query.get("q") === QUERY &&
        headers["x-subscription-token"] === KEY && { web: { results: [{ ...hit, description: "Two arguments." }] } },
      "POST /tavily/search": ({ body, headers }) =>
        body.query === QUERY &&
        headers.authorization === `Bearer ${KEY}` && { results: [{ ...hit, content: "Two arguments." }] },
      "POST /exa/search": ({ body, headers }) =>
        body.query === QUERY &&
        headers["x-api-key"] === KEY && { results: [{ ...hit, highlights: ["Two arguments."] }] },
      "GET /searxng/search": ({ query }) =>
        query.get("q") === QUERY &&
        query.get("format") === "json" && { results: [{ ...hit, content: "Two arguments." }] },
      "GET /down/search": () => ({ results: [], unresponsive_engines: [["google", "CAPTCHA"]] }),
    };
    using site = await serve(async (request, response) => {
      const { pathname, searchParams: query } = new URL(request.url, site.url);
      const body = JSON.parse((await text(request)) || "{}");
      const answer = services[`${request.method} ${pathname}`]?.({ query, body, headers: request.headers });
      response.writeHead(answer ? 200 : 403).end(JSON.stringify(answer || { error: "Forbidden" }));
    });
    await using app = await startTiller({ env: { ...local, BRAVE_API_KEY: KEY, TAVILY_API_KEY: KEY } });
    async function resultWith(service: string, path: string, more = {}) {
      const webSearch = { service, url: `${site.url}/${path}`, ...more };
      app.writeFile(`${app.home}/settings.json`, JSON.stringify({ webSearch }));
      app.model.follow([search, say("Done.")]);
      await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
      return app.model.lastToolResult();
    }

    const listed = "1. Zod 4\n   https://zod.test/v4\n   Two arguments.";
    assert.equal(await resultWith("brave", "brave"), listed);
    assert.equal(await resultWith("tavily", "tavily/search"), listed);
    assert.match(await resultWith("exa", "exa"), /no key for Exa.*EXA_API_KEY/);
    assert.equal(await resultWith("exa", "exa", { apiKeyCommand: `echo ${KEY}` }), listed);
    assert.equal(await resultWith("searxng", "searxng/"), listed);
    assert.match(await resultWith("searxng", "html-only"), /403.*search\.formats/);
    assert.match(await resultWith("searxng", "down"), /failed: google: CAPTCHA/);
  });

  it("keeps the service's key from commands and from the model", async () => {
    await using app = await resultsOf(
      {
        env: { FINDER: KEY },
        files: { "a.txt": KEY },
        settings: { webSearch: { service: "exa", url: "http://search.test", apiKeyEnv: "FINDER" } },
      },
      ["Bash", { command: 'echo "[$FINDER]"; cat a.txt' }],
    );
    assert.match(app.results[0], /^\[\]\n\[secret FINDER/);
  });
});
