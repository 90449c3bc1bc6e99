import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { Readable, Writable } from "node:stream";
import { callTool, never, say } from "../support/model/script";
import { createWorld } from "../support/world";

/** The official SDK's client, as an editor that allows each call once. */
async function openEditor(world) {
  const child = world.spawn("acp");
  const updates = [];
  const { agent } = client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params: { options } }) => {
      return { outcome: { outcome: "selected", optionId: options.find(({ kind }) => kind === "allow_once").optionId } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
  const folder = { cwd: world.project, mcpServers: [] };
  return {
    agent,
    create: async () => (await agent.request("session/new", folder)).sessionId,
    load: (sessionId) => agent.request("session/load", { sessionId, ...folder }),
    prompt: (sessionId, text) => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    textOf: (kind) => updates.flatMap((update) => (update.sessionUpdate === kind ? update.content.text : [])).join(""),
  };
}

describe("tiller acp", () => {
  it("runs a prompt with a permission request, and replays it on load", async () => {
    await using world = await createWorld({ model: [callTool("Bash", { command: "touch made" }), say("It is made.")] });
    const editor = await openEditor(world);
    const sessionId = await editor.create();
    assert.equal((await editor.prompt(sessionId, "make it")).stopReason, "end_turn");
    assert.deepEqual([editor.textOf("agent_message_chunk"), world.exists("made")], ["It is made.", true]);

    const later = await openEditor(world);
    await later.load(sessionId);
    assert.deepEqual(
      [later.textOf("user_message_chunk"), later.textOf("agent_message_chunk")],
      ["make it", "It is made."],
    );
  });

  it("answers a cancelled prompt with cancelled", async () => {
    await using world = await createWorld({ model: [say("Half", { until: never })] });
    const editor = await openEditor(world);
    const sessionId = await editor.create();
    const answer = editor.prompt(sessionId, "go");
    await world.model.requested(1);
    await editor.agent.notify("session/cancel", { sessionId });
    assert.equal((await answer).stopReason, "cancelled");
  });

  it("names a session that does not exist", async () => {
    await using world = await createWorld();
    await assert.rejects((await openEditor(world)).load("nope"), /no session "nope"/);
  });
});
