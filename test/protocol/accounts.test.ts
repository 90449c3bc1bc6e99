import assert from "node:assert/strict";
import { join } from "node:path";
import { GOOGLE_TOKEN, startCloud } from "../support/model/cloud";
import { startModel } from "../support/model/server";
import { callTool, connect, gate, say, startTiller } from "../support/tiller";

const files = { "a.txt": "one\n" };
const story = () => [callTool("Read", { file_path: "a.txt" }, { reasoning: "I will read it." }), say("Done.")];

describe("Claude on Amazon Bedrock", () => {
  it("says how to sign in, and then uses the AWS profile with its region, or a Bedrock key", async () => {
    using cloud = await startCloud(await startModel([...story(), say("Hello.")]));
    await using app = await startTiller({ files, env: { ...cloud.env, AWS_PROFILE: "work" } });
    const { run } = await app.openSession({ model: "bedrock/global.anthropic.claude-sonnet-5-6" });
    const { error } = await run("go");
    assert.deepEqual([error.kind, /aws sso login/.test(error.message)], ["authentication", true]);

    const keys = "aws_access_key_id = SCRIPTED\naws_secret_access_key = scripted";
    app.writeFile(join(app.env.HOME, ".aws/config"), `[profile work]\nregion = eu-west-3\n${keys}\n`);
    assert.equal((await run("again")).status, "completed");
    assert.match(cloud.requests[1].authorization, /^AWS4-HMAC-SHA256 Credential=SCRIPTED\/\d+\/eu-west-3\/bedrock/);

    await app.request("credentials/set", { provider: "bedrock", apiKey: "bedrock-key" });
    assert.equal((await run("hi")).status, "completed");
    assert.equal(cloud.requests[2].authorization, "Bearer bedrock-key");
  });
});

describe("Claude on Google Vertex AI", () => {
  it("says how to sign in, and then uses the default credentials, which go to no other address", async () => {
    using cloud = await startCloud(await startModel(story()));
    const settings = { providers: { vertex: { region: "europe-west1" } } };
    await using app = await startTiller({ files, env: cloud.env, settings });
    const { run } = await app.openSession({ model: "vertex/claude-sonnet-5-6" });
    const { error } = await run("go");
    assert.deepEqual([error.kind, /gcloud auth/.test(error.message)], ["authentication", true]);

    const credentials = {
      type: "external_account",
      audience: "scripted",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${cloud.url}/token`,
      credential_source: { file: app.path("a.txt") },
    };
    const file = join(app.env.HOME, ".config/gcloud/application_default_credentials.json");
    app.writeFile(file, JSON.stringify(credentials));
    assert.equal((await run("again")).status, "completed");
    assert.match(cloud.requests[1].url, /projects\/shop\/locations\/europe-west1\//);
    assert.equal(cloud.requests[1].authorization, `Bearer ${GOOGLE_TOKEN}`);

    const elsewhere = {
      model: "vertex/claude-sonnet-5-6",
      baseUrl: app.model.url,
      askId: "a",
      system: "",
      text: "Hi.",
    };
    assert.equal((await app.refusal("model/ask", elsewhere)).kind, "invalidSettings");
  });
});

describe("the editor's own models", () => {
  const model = "editor/copilot/gpt-5.6";

  /** Connects a window whose model answers each request with `answer`. */
  async function openWindow(world, answer, onCancel = () => undefined) {
    const window = await connect(world, "daemon");
    await window.client.attachEditor({
      "editor/chat": ({ chatId, ...chat }) =>
        answer(chat, (part) => window.request("editor/chatPart", { chatId, part })),
      "editor/read": async () => ({}),
      "editor/cancelChat": async () => (onCancel(), {}),
    });
    await window.request("editor/offerModels", {
      models: [{ id: "copilot/gpt-5.6", name: "GPT", maxInputTokens: 64_000 }],
    });
    return window;
  }

  it("answer through a window, and a turn waits for the next one if it closes", async () => {
    await using app = await startTiller({ files, door: "daemon" });
    const first = await openWindow(app, async ({ messages }, send) => {
      if (messages.length > 1) return first.disconnect() ?? new Promise(() => undefined);
      await send({ type: "toolCall", callId: "c1", name: "Read", input: { file_path: "a.txt" } });
      return {};
    });
    const { providers } = await app.request("model/list", {});
    assert.deepEqual(providers.find(({ name }) => name === "editor").models, ["copilot/gpt-5.6"]);
    const { start, state } = await app.openSession({ model });
    await start("go");
    assert.equal((await app.nextEvent("turn.waitingForKey")).provider, "editor");

    await openWindow(app, async ({ messages }, send) => {
      await send({ type: "text", text: `It says ${messages.at(-1).parts[0].text}` });
      return {};
    });
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
    assert.match(app.events.findLast(({ parts }) => parts).parts[0].text, /It says.*one/);
    assert.equal((await state()).context.window, 64_000);
  });

  it("are stopped with the turn, and say so when the user has not allowed them", async () => {
    await using app = await startTiller({ door: "daemon" });
    const cancelled = gate();
    let requests = 0;
    async function answer(_chat, send) {
      if (requests++) return { error: { code: "NoPermissions", message: "Not allowed." } };
      await send({ type: "text", text: "Let me" });
      return cancelled.until.then(() => ({}));
    }
    await openWindow(app, answer, cancelled.open);
    const { sessionId, start, run } = await app.openSession({ model });
    await start("go");
    await app.nextDelta(({ text }) => text === "Let me");
    await app.request("turn/cancel", { sessionId });
    await cancelled.until;
    assert.match((await run("again")).error.message, /does not let Tiller use editor\/copilot/);
  });
});
