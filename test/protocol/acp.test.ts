import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { everything } from "../support/mcp";
import { callTool, callTools, never, say } from "../support/model/script";
import { edit, editLine, lines } from "../support/work";
import { createWorld } from "../support/world";

/** The official SDK's client, as an editor whose user picks the option of one kind or name. `buffers` are by path. */
async function openEditor(world, { picks = "allow_once", buffers = undefined } = {}) {
  const child = world.spawn("acp");
  const [updates, asked, arrivals] = [[], [], new EventEmitter()];
  const { agent } = client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void arrivals.emit("update", updates.push(params.update)))
    .onRequest("session/request_permission", ({ params: { options, toolCall } }) => {
      asked.push(toolCall);
      return {
        outcome: {
          outcome: "selected",
          optionId: options.find(({ kind, name }) => [kind, name].includes(picks)).optionId,
        },
      };
    })
    .onRequest("fs/read_text_file", ({ params: { path } }) => ({ content: buffers[path] }))
    .onRequest("fs/write_text_file", ({ params: { path, content } }) => ((buffers[path] = content), {}))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  const fs = { readTextFile: Boolean(buffers), writeTextFile: Boolean(buffers) };
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: { fs } });
  const folder = { cwd: world.project, mcpServers: [] };
  const ofKind = (kind) => updates.filter((update) => update.sessionUpdate === kind);
  return {
    agent,
    asked,
    ofKind,
    create: async (more = {}) => (await agent.request("session/new", { ...folder, ...more })).sessionId,
    load: (sessionId) => agent.request("session/load", { sessionId, ...folder }),
    prompt: (sessionId, text) => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    textOf: (kind) =>
      ofKind(kind)
        .map(({ content }) => content.text)
        .join(""),
    async first(kind) {
      while (!ofKind(kind).length) await once(arrivals, "update");
      return ofKind(kind)[0];
    },
  };
}

describe("tiller acp", () => {
  it("runs a prompt with a permission request, lists the session, and replays it on load", async () => {
    await using world = await createWorld({ model: [callTool("Bash", { command: "touch made" }), say("It is made.")] });
    const editor = await openEditor(world);
    const sessionId = await editor.create();
    assert.equal((await editor.prompt(sessionId, "make it")).stopReason, "end_turn");
    assert.deepEqual([editor.textOf("agent_message_chunk"), world.exists("made")], ["It is made.", true]);

    const later = await openEditor(world);
    const { sessions } = await later.agent.request("session/list", { cwd: world.project });
    assert.deepEqual(
      sessions.map((session) => [session.sessionId, session.title]),
      [[sessionId, "make it"]],
    );
    assert.equal((await later.load(sessionId)).modes.currentModeId, "default");
    assert.deepEqual(
      [later.textOf("user_message_chunk"), later.textOf("agent_message_chunk")],
      ["make it", "It is made."],
    );
  });

  it("shows an edit as a diff, and leaves the file alone when it is rejected", async () => {
    await using world = await createWorld({
      files: { a: "one\ntwo" },
      model: [callTools(edit("a", "two", "2")), say("Left.")],
    });
    const editor = await openEditor(world, { picks: "reject_once" });
    await editor.prompt(await editor.create(), "go");
    assert.deepEqual(editor.asked[0].content, [
      { type: "diff", path: world.path("a"), oldText: "one\ntwo", newText: "one\n2" },
    ]);
    assert.deepEqual(
      [editor.ofKind("tool_call")[0].locations, editor.ofKind("tool_call_update").at(-1).status],
      [[{ path: world.path("a") }], "failed"],
    );
    assert.equal(world.readFile("a"), "one\ntwo");
  });

  it("shows every file of a patch", async () => {
    const input = "*** Begin Patch\n*** Update File: a\n*** Move to: c\n*** Delete File: b\n*** End Patch";
    const model = [callTool("apply_patch", { input }), say("Done.")];
    await using world = await createWorld({ files: { a: "a\n", b: "b\n" }, model });
    const editor = await openEditor(world, { picks: "reject_once" });
    await editor.prompt(await editor.create(), "go");
    assert.deepEqual(
      editor.asked[0].content.map(({ content, oldText }) => content?.text ?? oldText),
      ["Move a to c", "Delete b", "b\n"],
    );
  });

  it("plans in plan mode, and tells the editor of the new mode, the list and the diff", async () => {
    const todos = [{ content: "Write it", status: "in_progress" }];
    const model = [
      callTool("ExitPlanMode", { plan: "Write a." }),
      callTools(["TodoWrite", { todos }], ["Write", { file_path: "a", content: "a\n" }]),
      say("Done."),
    ];
    await using world = await createWorld({ model });
    const editor = await openEditor(world, { picks: "allow_always" });
    const sessionId = await editor.create();
    await assert.rejects(editor.agent.request("session/set_mode", { sessionId, modeId: "wild" }), /permissionMode/);
    await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
    await editor.prompt(sessionId, "go");
    assert.deepEqual(
      [editor.asked.length, (await editor.first("current_mode_update")).currentModeId],
      [1, "acceptEdits"],
    );
    assert.deepEqual((await editor.first("plan")).entries, [{ ...todos[0], priority: "medium" }]);
    assert.deepEqual(editor.ofKind("tool_call_update").at(-1).content, [
      { type: "diff", path: world.path("a"), oldText: null, newText: "a\n" },
    ]);
  });

  it("offers all edits on an edit, and Auto on a plan in a trusted folder", async () => {
    const writes = ["a", "b"].map((file_path) => ["Write", { file_path, content: "" }]);
    const model = [callTools(...writes), say("Done."), callTool("ExitPlanMode", { plan: "Rest." }), say("Done.")];
    await using world = await createWorld({ model });
    const editing = await openEditor(world, { picks: "Allow all edits in this chat" });
    await editing.prompt(await editing.create(), "go");
    assert.deepEqual([editing.asked.length, world.exists("b")], [1, true]);

    await once(world.spawn("trust"), "close");
    const planning = await openEditor(world, { picks: "Go ahead in Auto" });
    const sessionId = await planning.create();
    await planning.agent.request("session/set_mode", { sessionId, modeId: "plan" });
    await planning.prompt(sessionId, "go");
    assert.equal((await planning.first("current_mode_update")).currentModeId, "auto");
  });

  it("offers slash commands, and uses the editor's MCP servers", async () => {
    const files = { ".tiller/commands/greet.md": "Echo a greeting to $ARGUMENTS." };
    await using world = await createWorld({ files, model: [callTool("mcp__zed__get-env", {}), say("Done.")] });
    const editor = await openEditor(world);
    const sessionId = await editor.create({
      mcpServers: [{ name: "zed", ...everything, env: [{ name: "FROM", value: "${the} editor" }] }],
    });
    const names = (await editor.first("available_commands_update")).availableCommands.map(({ name }) => name);
    assert.ok(names.includes("greet") && names.includes("compact"));
    await editor.prompt(sessionId, "/greet you");
    assert.match(world.model.lastText(), /greeting to you\..*"FROM": "\$\{the\} editor"/s);
    await editor.prompt(sessionId, "/mcp");
    assert.match(editor.textOf("agent_message_chunk"), /zed.*connected/);
  });

  it("edits an unsaved buffer in the editor, and a saved file on disk though the editor lags behind", async () => {
    const crlf = (text) => text.replaceAll("\n", "\r\n");
    const calls = [editLine("typed", 2, "agent"), editLine("saved", 2, "first"), editLine("saved", 9, "second")];
    await using world = await createWorld({
      files: { typed: crlf(lines()), saved: crlf(lines()) },
      model: [callTools(...calls), say("Done.")],
    });
    const buffers = { [world.path("typed")]: lines({ 20: "mine" }), [world.path("saved")]: lines() };
    const editor = await openEditor(world, { buffers });
    await editor.prompt(await editor.create(), "go");
    assert.deepEqual(
      [buffers[world.path("typed")], world.readFile("typed")],
      [lines({ 2: "agent", 20: "mine" }), crlf(lines())],
    );
    assert.equal(world.readFile("saved"), crlf(lines({ 2: "first", 9: "second" })));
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

  it("runs a prompt that comes right behind a cancel, and refuses one that comes without", async () => {
    await using world = await createWorld({ model: [say("Half", { until: never }), say("Changed.")] });
    const editor = await openEditor(world);
    const sessionId = await editor.create();
    const first = editor.prompt(sessionId, "go");
    await world.model.requested(1);
    await assert.rejects(editor.prompt(sessionId, "too early"), /still running/);
    const [, second] = await Promise.all([
      editor.agent.notify("session/cancel", { sessionId }),
      editor.prompt(sessionId, "do this instead"),
    ]);
    assert.deepEqual([(await first).stopReason, second.stopReason], ["cancelled", "end_turn"]);
    assert.match(world.model.lastUserText(), /do this instead/);
  });

  it("keeps a link's lines, and sends a prompt whose link or resource cannot be read", async () => {
    await using world = await createWorld({ files: { "a b.txt": "one\ntwo\n" }, model: [say("Seen.")] });
    const editor = await openEditor(world);
    const link = (uri) => ({ type: "resource_link", name: "file", uri });
    const prompt = [
      link(`${pathToFileURL(world.path("a b.txt"))}#L2:2`),
      link("file:///100%.txt"),
      { type: "resource", resource: { uri: "file:///50%.txt", text: "Embedded text" } },
      { type: "resource", resource: { uri: "file:///plan.pdf", blob: "AAAA" } },
    ];
    await editor.agent.request("session/prompt", { sessionId: await editor.create(), prompt });
    const sent = world.model.lastUserText();
    for (const part of ["2\ttwo", "a b.txt#L2:2", "@file:///100%.txt", "Embedded text", "Not attached: /plan.pdf"])
      assert.ok(sent.includes(part), `${part} is not in ${sent}`);
  });

  it("refuses each invalid line with its cause, and reads on", async () => {
    await using world = await createWorld();
    const child = world.spawn("acp");
    const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
    const sent = [
      "not JSON",
      "",
      `[${request(1, "session/list", {})}]`,
      request(2, "session/list", { cursor: "x".repeat(33 * 1024 * 1024) }),
      request(3, "session/dance", {}),
      request(4, "session/prompt", { sessionId: "s", prompt: [{ type: "text" }] }),
      `${request(5, "initialize", { protocolVersion: 1, clientCapabilities: { fs: "all" } })}\r`,
      request(6, "session/new", { cwd: world.project, mcpServers: null }),
    ];
    child.stdin.write(`${sent.join("\n")}\n`);
    const answers = [];
    for await (const line of createInterface(child.stdout)) if (answers.push(JSON.parse(line)) === 7) break;

    const refusals = answers.filter(({ id }) => id === null).map(({ error }) => [error.code, error.data.kind]);
    assert.deepEqual(refusals, [
      [-32700, "parseError"],
      [-32600, "invalidRequest"],
      [-32600, "tooLarge"],
    ]);
    const answerTo = (wanted) => answers.find(({ id }) => id === wanted);
    assert.equal(answerTo(3).error.code, -32601);
    assert.equal(answerTo(4).error.code, -32602);
    assert.match(answerTo(4).error.message, /prompt\.0\.text/);
    assert.equal(answerTo(5).result.protocolVersion, PROTOCOL_VERSION);
    assert.ok(answerTo(6).result.sessionId);
  });

  it("answers a last line that has no line break, and exits when its input ends", async () => {
    await using world = await createWorld();
    const child = world.spawn("acp");
    child.stdin.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } }));
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
    assert.equal(JSON.parse(output).result.agentInfo.name, "tiller");
    assert.equal(code, 0);
  });

  it("names a session that does not exist", async () => {
    await using world = await createWorld();
    await assert.rejects((await openEditor(world)).load("nope"), /no session "nope"/);
  });
});
