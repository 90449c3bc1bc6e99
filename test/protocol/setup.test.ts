import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createConnection } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { passConnectionTest } from "../support/model/connection-test";
import { API_KEY, startModel } from "../support/model/server";
import { callTools, connect, refuse, say, startTiller } from "../support/tiller";
import { createWorld, MODELS } from "../support/world";

const NO_KEYS = { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined };

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  return { server, host: `127.0.0.1:${server.address().port}`, [Symbol.dispose]: close };
}

/** Passes requests for one path on to the scripted model, which itself answers under any prefix. */
function serveOnly(modelUrl: string, route: { url: string; statusElsewhere: number }) {
  return serve(async (request, response) => {
    if (request.url !== route.url)
      return response.writeHead(route.statusElsewhere).end('{"error":"Unexpected endpoint"}');
    const body = JSON.stringify(await json(request));
    const headers = { "api-key": request.headers["api-key"] ?? "" };
    const answer = await fetch(`${modelUrl}/v1/chat/completions`, { method: "POST", headers, body });
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") });
    response.end(await answer.text());
  });
}

describe("the connection test", () => {
  it("makes a call and sends its result on each API, and tells a weak model from a refusal", async () => {
    await using app = await startTiller();
    for (const ref of Object.values(MODELS)) {
      const [name, model] = ref.split("/");
      app.model.follow([passConnectionTest, passConnectionTest]);
      assert.deepEqual((await app.request("provider/test", { name, model })).warnings, []);
      assert.match(app.model.lastToolResult(), /^\d{3}$/);
    }

    const choice = { name: "openai-chat", model: "local-coder" };
    const weak = [
      [[say("OK")], /did not call/],
      [[callTools(["LookUpCode", "{door"]), say("OK")], /wrong name or input/],
      [[passConnectionTest, say("OK")], /ignored its result/],
    ];
    for (const [script, warning] of weak) {
      app.model.follow(script);
      assert.match((await app.request("provider/test", choice)).warnings[0], warning);
    }
    app.model.follow([refuse(400, "local-coder does not support tools")]);
    assert.match((await app.refusal("provider/test", choice)).message, /cannot call tools/);
    app.model.follow([passConnectionTest, refuse(400, "Unknown role")]);
    assert.match((await app.refusal("provider/test", choice)).message, /request with its result failed.*Unknown role/);

    // What one test has learned holds for its second request, and is forgotten by the next test.
    const sent = app.model.requests.length;
    const rejection = refuse(400, "Unknown field stream_options");
    app.model.follow([rejection, passConnectionTest, passConnectionTest, say("OK")]);
    await app.request("provider/test", choice);
    await app.request("provider/test", choice);
    const hasField = app.model.requests.slice(sent).map(({ body }) => "stream_options" in body);
    assert.deepEqual(hasField, [true, false, false, true]);
  });

  it("ends its request when it is cancelled, and when the client goes away", async () => {
    await using world = await createWorld();
    using silent = await serve(() => undefined);
    const app = await connect(world, "foreground daemon");
    const choice = { name: "desk", model: "local-coder", baseUrl: silent.host };
    const failure = app.refusal("provider/test", { ...choice, askId: "t" });
    const [, first] = await once(silent.server, "request");
    await Promise.all([once(first, "close"), app.request("model/abort", { askId: "t" })]);
    assert.equal((await failure).kind, "cancelled");

    const socket = createConnection(join(world.home, "daemon/socket"));
    const message = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "provider/test", params: choice });
    socket.write(`Content-Length: ${message.length}\r\n\r\n${message}`);
    const [, second] = await once(silent.server, "request");
    socket.destroy();
    await once(second, "close");
  });

  it("finds a missing /v1 and a needless one, and saves the address that worked", async () => {
    await using app = await startTiller({ env: NO_KEYS, needsKey: false, model: passConnectionTest });
    const route = { url: "", statusElsewhere: 404 };
    using strict = await serveOnly(app.model.url, route);
    const cases = [
      ["", "/v1", 404],
      ["", "/v1", 200],
      ["", "/api/v1", 405],
      ["/v1", "", 404],
      ["/v1/v1/chat/completions", "/v1", 404],
    ];
    for (const [index, [typed, path, status]] of cases.entries()) {
      route.url = `${path}/chat/completions`;
      route.statusElsewhere = status;
      const choice = { name: `desk${index}`, model: "local-coder", baseUrl: strict.host + typed };
      assert.equal((await app.request("provider/test", choice)).baseUrl, `http://${strict.host}${path}`);
      await app.request("provider/save", choice);
      const { providers } = JSON.parse(app.readFile(join(app.home, "settings.json")));
      assert.equal(providers[choice.name].baseUrl, `http://${strict.host}${path}`);
    }
    const wrongModel = await app.refusal("provider/test", { name: "desk", model: "nothing", baseUrl: strict.host });
    assert.match(wrongModel.message, /no model "nothing" at \S+\/v1 /);
  });

  it("takes Azure's target address, and a key with what was copied around it", async () => {
    const env = { ANTHROPIC_API_KEY: `“${API_KEY}”`, OPENAI_API_KEY: "sk-proj…6789" };
    await using app = await startTiller({ env, model: say("OK") });
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
    const { error } = await (await app.openSession({ model: MODELS.openai })).run("hi");
    assert.match(error.message, /^The key in OPENAI_API_KEY has an ellipsis/);

    const target = "/openai/deployments/big/chat/completions?api-version=2025-01-01";
    using azure = await serveOnly(app.model.url, { url: target, statusElsewhere: 404 });
    const choice = { name: "azure", model: "gpt-5", baseUrl: azure.host + target };
    const { baseUrl, api } = await app.request("provider/test", { ...choice, apiKey: `Bearer ${API_KEY}\u200b` });
    await app.request("provider/save", { ...choice, baseUrl, api });
    await app.request("credentials/set", { provider: "azure", apiKey: `AZURE_OPENAI_API_KEY=${API_KEY}` });
    assert.equal((await (await app.openSession({ model: "azure/gpt-5" })).run("hi")).status, "completed");
  });
});

describe("a provider's name and key", () => {
  it("never go together to another address", async () => {
    const other = await startModel(say("OK"), { needsKey: false });
    using _ = { [Symbol.dispose]: other.close };
    const work = { baseUrl: "http://127.0.0.1:9/v1", headers: { "x-token": "private" } };
    const settings = { providers: { work, groq: { baseUrl: work.baseUrl } } };
    await using app = await startTiller({ env: { GROQ_API_KEY: API_KEY }, settings });
    const there = { model: "local-coder", baseUrl: `${other.url}/v1` };

    await app.request("credentials/set", { provider: "groq", apiKey: API_KEY });
    for (const name of ["groq", "work", "openai"]) await app.request("provider/test", { name, ...there });
    assert.match((await app.refusal("provider/save", { name: "work", ...there })).message, /work\.headers/);
    assert.match((await app.refusal("provider/save", { name: "openai", ...there })).message, /OPENAI_BASE_URL/);
    await app.request("provider/save", { name: "groq", ...there });
    const session = await app.openSession({ model: "groq/local-coder" });
    await session.run("hi");
    // An editor sends its saved keys again each time that it connects.
    await app.request("credentials/set", { provider: "groq", apiKey: API_KEY, baseUrl: work.baseUrl });
    await session.run("hi");
    assert.deepEqual(
      other.requests.map(({ headers }) => headers.authorization ?? headers["x-token"]),
      Array(5).fill(undefined),
    );

    const renamed = await app.request("provider/test", { name: "work", ...there, ifNameTaken: "rename" });
    assert.equal(renamed.name, new URL(other.url).host.replace(":", "-"));
    const refused = await app.refusal("provider/test", { name: "Work", ...there, ifNameTaken: "refuse" });
    assert.equal(refused.kind, "alreadyExists");
  });

  it("are listed only if the user has them, and are otherwise presets", async () => {
    await using app = await startTiller({ env: { GROQ_API_KEY: API_KEY } });
    const { providers, presets } = await app.request("model/list", {});
    const had = ["anthropic", "openai", "openai-chat", "groq"];
    assert.deepEqual(
      providers.map(({ name }) => name),
      had,
    );
    assert.deepEqual((await app.request("definition/list", { cwd: app.project })).configs, had);
    const { title, isLocal, needsKey, needsAddress } = presets.find(({ name }) => name === "lmstudio");
    assert.deepEqual([title, isLocal, needsKey, needsAddress], ["LM Studio", true, false, true]);
  });

  it("come from a sign-in with a browser, which can be denied or cancelled", async () => {
    let challenge;
    using router = await serve(async (request, response) => {
      const { code, code_verifier } = await json(request);
      const isProven = createHash("sha256").update(code_verifier).digest("base64url") === challenge;
      if (request.url === "/api/v1/auth/keys" && code === "good" && isProven) response.end('{"key":"sk-or-new"}');
      else response.writeHead(403).end('{"error":{"message":"Invalid code"}}');
    });
    const baseUrl = `http://${router.host}/api/v1`;
    await using app = await startTiller({ settings: { providers: { openrouter: { baseUrl } } } });
    async function begin() {
      const url = new URL((await app.request("provider/beginSignIn", { name: "openrouter", askId: "s" })).url);
      assert.equal(url.origin + url.pathname, `http://${router.host}/auth`);
      challenge = url.searchParams.get("code_challenge");
      return url.searchParams.get("callback_url");
    }

    const callback = await begin();
    assert.equal((await fetch(new URL("/callback?code=good", callback))).status, 400);
    assert.match(await (await fetch(`${callback}?code=good`)).text(), /signed in/);
    assert.deepEqual(await app.request("provider/finishSignIn", { askId: "s" }), { apiKey: "sk-or-new", baseUrl });

    await fetch(`${await begin()}?code=stale`);
    assert.match((await app.refusal("provider/finishSignIn", { askId: "s" })).message, /Invalid code/);
    await begin();
    await app.request("model/abort", { askId: "s" });
    assert.equal((await app.refusal("provider/finishSignIn", { askId: "s" })).kind, "cancelled");
  });
});

describe("tiller doctor --thorough", () => {
  function capable({ tools, messages }) {
    const last = messages.at(-1);
    if (last.role === "tool") return say(last.text);
    if (messages.some(({ images }) => images?.length)) return say("Green and yellow.");
    if (!tools.length) return say("one two three");
    return { ...callTools([tools[0], { door: "front" }], [tools[0], { door: "back" }]), reasoning: "Both doors." };
  }

  it("passes a capable model on each API", async () => {
    await using app = await startTiller({ model: capable });
    for (const model of Object.values(MODELS)) {
      const { checks } = await app.request("server/doctor", { thorough: true, model });
      assert.deepEqual(
        checks.slice(-6).map(({ name, status }) => `${name} ${status}`),
        ["streaming ok", "tools ok", "reasoning ok", "images ok", "caching ok", "cost ok"],
      );
    }
  });

  it("reports what failed and what was learned, with nothing private", async () => {
    await using world = await createWorld();
    const reason = `No credit for org-a1b2c3d4e5, jo@shop.example (${API_KEY}) at ${world.model.url} in /home/jo/llm`;
    world.model.follow((request) => {
      if (request.body.stream_options) return refuse(400, "Unknown field stream_options");
      return request.tools.length ? refuse(402, reason) : say("one two");
    });
    const acme = { baseUrl: `${world.model.url}/acme/v1`, apiKeyEnv: "OPENAI_API_KEY" };
    world.writeFile(join(world.home, "settings.json"), JSON.stringify({ providers: { acme } }));
    const { code, stdout, stderr } = await world.cli("doctor", "--thorough", "--model", "acme//home/jo/qwen.gguf");
    assert.equal(code, 1);
    assert.match(stderr, /15,000 tokens/);
    assert.match(stdout, /Model +qwen\.gguf\nLearned .*stream_options.*error +tools .*No credit.*warning images/s);
    assert.doesNotMatch(stdout, /acme|\bjo\b|a1b2|sk-|127\.0|\/tmp|\/home/);
  });
});
