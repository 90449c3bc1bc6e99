import assert from "node:assert/strict";
import { connect as connectTo } from "node:net";
import { generate } from "selfsigned";
import { API_KEY } from "../support/model/server";
import { png, serve } from "../support/samples";
import { callTool, gate, refuse, say, startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

const imagesIn = ({ messages }) => messages.flatMap(({ images = [] }) => images).length;
const pasted = { attachments: [{ path: "Pasted image", image: png(3, 3).toString("base64") }] };

describe("providers at work", () => {
  it("takes Anthropic's bearer token, which commands do not see", async () => {
    const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: API_KEY };
    await using app = await startTiller({
      env,
      model: [callTool("Bash", { command: "echo [$ANTHROPIC_AUTH_TOKEN]" }), say("Done.")],
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("hi");
    assert.deepEqual(
      [app.model.requests[0].headers.authorization, app.model.lastToolResult()],
      [`Bearer ${API_KEY}`, "[]"],
    );
  });

  it("speaks to Azure: its own header for the key, a query, and extra headers", async () => {
    await using app = await startTiller({ env: { AZURE_KEY: API_KEY }, model: [say("Hello.")] });
    const azure = {
      api: "openai",
      baseUrl: `${app.model.url}/openai/v1`,
      apiKeyEnv: "AZURE_KEY",
      apiKeyHeader: "api-key",
      query: { "api-version": "preview" },
      headers: { "X-Team": "shop" },
    };
    app.writeFile(`${app.home}/settings.json`, JSON.stringify({ providers: { azure } }));
    await (await app.openSession({ model: "azure/gpt-deployment" })).run("hi");
    const [{ url, headers }] = app.model.requests;
    assert.deepEqual(
      [url, headers["api-key"], headers.authorization, headers["x-team"]],
      ["/openai/v1/responses?api-version=preview", API_KEY, undefined, "shop"],
    );
  });

  it("renews an expired key with the user's command, once", async () => {
    await using app = await startTiller({
      env: { ANTHROPIC_API_KEY: undefined },
      settings: {
        providers: {
          anthropic: { apiKeyCommand: `if [ -e used ]; then echo ${API_KEY}; else touch used; echo expired; fi` },
        },
      },
      model: [say("Hello."), refuse(401, "revoked"), refuse(401, "revoked")],
    });
    const { run } = await app.openSession();
    assert.equal((await run("hi")).status, "completed");
    assert.equal((await run("again")).error.kind, "authentication");
  });

  for (const model of [MODELS.anthropic, MODELS.openai]) {
    it(`reaches ${model} through the editor's proxy, and verifies it against a private authority`, async () => {
      const { cert, private: key } = await generate([{ name: "commonName", value: "llm.test" }], {
        algorithm: "sha256",
        extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: "llm.test" }] }],
      });
      const env = { ANTHROPIC_BASE_URL: "https://llm.test", OPENAI_BASE_URL: "https://llm.test/v1" };
      using proxy = await serve();
      await using app = await startTiller({
        env,
        tls: { cert, key },
        files: { "../ca.pem": cert },
        model: [say("Hello.")],
      });
      proxy.server.on("connect", (_request, socket) => {
        const upstream = connectTo(Number(new URL(app.model.url).port), "127.0.0.1", () =>
          socket.write("HTTP/1.1 200 OK\r\n\r\n"),
        );
        for (const side of [socket, upstream]) side.on("error", () => undefined);
        socket.pipe(upstream).pipe(socket);
      });
      await app.request("network/set", { proxy: proxy.url });
      const { run } = await app.openSession({ model });
      assert.match((await run("hi")).error.message, /SELF_SIGNED.*network\.caFile/);

      app.writeFile(`${app.home}/settings.json`, JSON.stringify({ network: { caFile: app.path("../ca.pem") } }));
      assert.equal((await run("again")).status, "completed");
    });
  }
});

describe("switching model", () => {
  const models = { ...MODELS, "a Claude with a thinking budget": "anthropic/claude-haiku-4-5" };
  for (const [from, first] of Object.entries(models)) {
    it(`from ${from} to each other one works between a call and its result, with reasoning and images`, async () => {
      let held;
      await using app = await startTiller({
        files: { "a.png": png() },
        model: ({ messages }) =>
          messages.some(({ role }) => role === "tool")
            ? say("Done.")
            : callTool("Read", { file_path: "a.png" }, { reasoning: "Private.", text: "Looking.", until: held.until }),
      });
      for (const second of Object.values(models).filter((other) => other !== first)) {
        held = gate();
        const { sessionId, start } = await app.openSession({ model: first, effort: "high" });
        await start("look", pasted);
        await app.nextDelta((delta) => delta.sessionId === sessionId);
        await app.request("session/update", { sessionId, model: second });
        held.open();
        assert.equal((await app.nextEvent("turn.ended")).status, "completed");
        const request = app.model.requests.at(-1);
        assert.deepEqual(
          [request.body.model, imagesIn(request), JSON.stringify(request.body).includes("Private.")],
          [second.split("/")[1], 2, false],
        );
      }
    });
  }

  it("to one that takes only text leaves the images out, whether the settings or its refusal say so", async () => {
    const settings = { providers: { "openai-chat": { models: { "local-text": { images: false } } } } };
    await using app = await startTiller({
      settings,
      model: [say("One."), refuse(400, "unknown variant `image_url`"), say("Two."), say("Three.")],
    });
    const { sessionId, run } = await app.openSession({ model: "openai-chat/local-text" });
    await run("look", pasted);
    assert.match(app.model.lastText(), /An image is left out/);
    for (const model of [MODELS["openai-chat"], MODELS.anthropic]) {
      await app.request("session/update", { sessionId, model });
      assert.equal((await run("again")).status, "completed");
    }
    assert.deepEqual(app.model.requests.map(imagesIn), [0, 1, 0, 1]);
  });
});
