import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, existsSync, watch } from "node:fs";
import { connect, createAgentSdk, createGitWorktreeWorkspace, createWorkspace, runTurn, tool } from "tiller";
import * as z from "zod";
import { findProgram } from "../../scripts/editors.mjs";
import { callTool, callTools, gate, never, refuse, say } from "../support/model/script";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

async function startSdk(worldOptions, options = {}) {
  const world = await createWorld(worldOptions);
  const reopen = (more = {}) => createAgentSdk({ workDir: world.project, env: world.env, ...more });
  const sdk = await reopen(options);
  return { ...world, sdk, reopen, [Symbol.asyncDispose]: () => sdk.close() };
}
const resultsOf = ({ toolCalls }) => toolCalls.map(({ status, output }) => `${status}: ${output}`);

describe("the SDK", () => {
  it("runs custom tools on parsed input, and gives the model their mistakes", async () => {
    const divide = tool({
      name: "divide",
      description: "Divides.",
      inputSchema: z.object({ a: z.number(), b: z.number().default(2) }),
      execute: ({ a, b }) => (b ? { quotient: a / b } : assert.fail("by zero")),
    });
    const calls = [{ a: 8 }, { a: "eight" }, { a: 8, b: 0 }].map((input) => ["divide", input]);
    await using app = await startSdk({ model: [callTools(...calls), say("Four.")] }, { tools: [divide] });
    const [good, mistyped, thrown] = resultsOf(await app.sdk.run("go"));
    assert.deepEqual([good, thrown], ['ok: {"quotient":4}', "error: by zero"]);
    assert.match(mistyped, /error: divide was not run\. a: /);
    await assert.rejects(app.reopen({ tools: [{ ...divide, inputSchema: z.string() }] }), /must be a z\.object/);
  });

  it("asks the approver, which cannot lift a deny rule, and denies without one", async () => {
    const asked = [];
    const approver = ({ publicName, input }) => (asked.push([publicName, input]), { behavior: "allow" });
    const permissions = [{ toolName: "Bash", pattern: "rm *", behavior: "deny" }];
    const turn = [callTools(write("a", "a"), bash("rm a")), say("Done.")];
    await using app = await startSdk({ model: [...turn, ...turn] }, { permissions });
    assert.deepEqual(
      (await app.sdk.run("go")).toolCalls.map(({ status }) => status),
      ["denied", "denied"],
    );
    await app.sdk.run("go", { approver });
    assert.deepEqual([asked, app.readFile("a")], [[["Write", { file_path: "a", content: "a" }]], "a"]);
  });

  it("resumes a session with its model, mode and rules, and loads a skill given in code", async () => {
    const skills = [{ name: "ship", description: "How to release.", prompt: "Pack first." }];
    const model = [callTools(["Skill", { skill: "ship" }], write("a", "a"), write("b", "b")), say("Done.")];
    await using app = await startSdk(
      { model },
      {
        model: "anthropic/claude-haiku-4-5",
        permissionMode: "acceptEdits",
        permissions: [{ toolName: "Edit", pattern: "b", behavior: "deny" }],
      },
    );
    const { id } = await app.sdk.createSession();
    await app.sdk.close();
    await assert.rejects(app.sdk.run("go"), { kind: "closed" });

    const later = await app.reopen({ skills });
    await (await later.resumeSession(id)).send("go");
    await assert.rejects(later.createSession({ id }), { kind: "alreadyExists" });
    await assert.rejects(later.createSession({ id: "../up" }), { kind: "invalidParams" });
    await later.close();
    assert.match(app.model.lastText(), /Pack first/);
    assert.deepEqual(
      [app.model.requests[0].body.model, app.exists("a"), app.exists("b")],
      ["claude-haiku-4-5", true, false],
    );
  });

  it("keeps two messages that are sent at once in order, and rewinds to a checkpoint", async () => {
    await using app = await startSdk({ model: ({ messages }) => say(`Re: ${messages.at(-1).text}`) });
    const session = await app.sdk.createSession();
    const [one, saved, two] = await Promise.all([
      session.send("one"),
      session.saveCheckpoint("here"),
      session.send("two"),
    ]);
    assert.deepEqual([one.text, two.text], ["Re: one", "Re: two"]);
    assert.deepEqual(await session.previewCheckpoint(saved.id), { files: [], uncovered: [], messages: 1 });
    await session.restoreCheckpoint(saved.id);
    await session.send("three");
    assert.match(app.model.lastText(), /Re: one/);
    assert.doesNotMatch(app.model.lastText(), /two/);
  });

  it("rejects a failed turn, and cancels its siblings with their tools", async () => {
    const [started, stopped] = [gate(), gate()];
    const wait = tool({ name: "wait", description: "Waits.", inputSchema: z.object({}) }, (_, { signal }) => {
      started.open();
      return once(signal, "abort").then(stopped.open);
    });
    const model = async ({ messages }) =>
      messages.at(-1).text === "fail" ? (await started.until, refuse(400, "No.")) : callTool("wait", {});
    await using app = await startSdk({ model }, { tools: [wait] });
    await assert.rejects(app.sdk.parallel([() => app.sdk.run("wait"), () => app.sdk.run("fail")]), /status 400/);
    await stopped.until;
  });

  it("sends nothing that is cancelled while it waits, and leaves another client's turn and approval alone", async () => {
    const [asked, allowed] = [gate(), gate()];
    const approver = () => (asked.open(), allowed.until.then(() => ({ behavior: "allow" })));
    await using app = await startSdk({ model: [callTools(write("a", "a")), say("Done.")] }, { approver });
    const session = await app.sdk.createSession();
    assert.equal((await session.send("never", { signal: AbortSignal.abort() })).status, "cancelled");
    const [first, queued] = [session.send("go"), session.stream("never")];
    queued.cancel();
    assert.equal((await queued.result).status, "cancelled");

    await asked.until;
    const other = await app.reopen();
    const theirs = await other.resumeSession(session.id);
    const behind = theirs.stream("never");
    while (!(await theirs.state()).inbox.length);
    behind.cancel();
    assert.equal((await behind.result).status, "cancelled");
    await other.close();
    allowed.open();
    assert.deepEqual([(await first).status, app.readFile("a")], ["completed", "a"]);
  });

  it("closes only once the snapshot that it took while the model was thinking has ended", async () => {
    const thinking = gate();
    await using world = await createWorld({
      files: { "a.txt": "a" },
      model: [say("Done.", { until: thinking.until })],
    });
    const bin = world.path("../bin");
    const slowGit = `case "$*" in *diff-files*) touch ${bin}/begun; sleep 0.3; touch ${bin}/ended;; esac`;
    world.writeFile(`${bin}/git`, `#!/bin/sh\n${slowGit}\nexec "${findProgram("git")}" "$@"\n`);
    chmodSync(`${bin}/git`, 0o755);
    const watcher = watch(bin, (_, name) => name === "begun" && thinking.open());
    const sdk = await createAgentSdk({
      workDir: world.project,
      env: { ...world.env, PATH: `${bin}:${world.env.PATH}` },
    });
    await sdk.run("go").finally(() => watcher.close());
    await sdk.close();
    assert.ok(world.exists("../bin/ended"));
  });

  it("lets a tool run turns of its own when all slots are taken", async () => {
    const ask = tool(
      { name: "ask", description: "Asks.", inputSchema: z.object({}) },
      async () => (await app.sdk.run("inner")).text,
    );
    await using app = await startSdk(
      { model: [callTool("ask", {}), say("Inner."), say("Outer.")], settings: { maxConcurrentSessions: 1 } },
      { tools: [ask] },
    );
    assert.deepEqual(resultsOf(await app.sdk.run("outer")), ["ok: Inner."]);
  });

  it("names a mistaken option, and archives only its own project's sessions", async () => {
    await using app = await startSdk({ files: { "../other/a": "" } });
    await assert.rejects(app.reopen({ cwd: "x" }), /unknown field "cwd"/);
    await assert.rejects(app.reopen({ sessionManager: { maxSessions: -1 } }), /maxSessions/);
    await app.sdk.createSession();
    const other = await app.reopen({ workDir: app.path("../other"), sessionManager: { maxSessions: 1 } });
    for (const title of ["old", "new"]) await other.createSession({ title });
    assert.deepEqual([(await other.sessions.list()).length, (await app.sdk.sessions.list()).length], [1, 1]);
    await other.close();
  });

  it("keeps an agent's mode under an option that is undefined, and warns of one that a run does not take", async () => {
    const agents = [{ name: "reader", permissionMode: "plan" }];
    await using app = await startSdk({ model: [say("Read.")] }, { agents, permissionMode: "bypassPermissions" });
    const session = await app.sdk.createAgentSession("reader", { permissionMode: undefined });
    assert.equal((await session.state()).permissionMode, "plan");
    const [[warning]] = await Promise.all([once(process, "warning"), session.send("go", { permissions: [] })]);
    assert.match(warning.message, /"permissions" has no effect/);
  });

  it("cancels a stream", async () => {
    await using app = await startSdk({ model: [say("Half", { until: never })] });
    const stream = app.sdk.stream("go");
    for await (const { type } of stream) if (type === "response.text.delta") stream.cancel();
    assert.equal((await stream.result).status, "cancelled");
  });

  it("makes workspaces that never take a file of the user's", async () => {
    await using world = await createWorld({ files: { "from/a": "new", "from/b": "new", "to/a": "mine" }, git: true });
    await createWorkspace({ path: world.path("to"), copyFrom: world.path("from") });
    assert.deepEqual([world.readFile("to/a"), world.readFile("to/b")], ["mine", "new"]);

    const { path, dispose } = await createGitWorktreeWorkspace({
      repositoryPath: world.project,
      path: world.path("../tree"),
    });
    world.writeFile("../tree/to/a", "work");
    await assert.rejects(dispose(), /modified or untracked/);
    world.writeFile("../tree/to/a", "mine");
    world.writeFile(".git/info/exclude", ".env\nnode_modules\n");
    for (const name of [".env", "node_modules/a.js"]) world.writeFile(`../tree/${name}`, "only here");
    await assert.rejects(dispose(), /\.env exists nowhere else/);
    world.writeFile(".env", "only here");
    await dispose();
    assert.deepEqual([existsSync(path), world.git("branch")], [false, "* main"]);
  });

  it("offers the bare protocol", async () => {
    await using world = await createWorld({ model: [callTools(write("a.txt", "a")), say("Done.")] });
    const { client, close } = await connect(world.env);
    const { sessionId } = await client.request("session/create", { cwd: world.project });
    const result = await runTurn(client, { sessionId, text: "go", approve: async () => ({ decision: "allow" }) });
    await close();
    assert.deepEqual([result.text, world.readFile("a.txt")], ["Done.", "a"]);
  });
});
