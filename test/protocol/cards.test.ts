import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { callTool, callTools, say, startTiller } from "../support/tiller";

type App = Awaited<ReturnType<typeof startTiller>>;

const files = { "a.txt": "one\ntwo\nthree\n", "other/b.txt": "" };
const edit = (from: string, to: string) => ["Edit", { file_path: "a.txt", old_string: from, new_string: to }];
const write = (file_path: string) => ["Write", { file_path, content: "new\n" }];
const touch = (name: string) => ["Bash", { command: `touch ${name}` }];
const question = ["AskUserQuestion", { questions: [{ question: "Which?" }] }];
const done = say("Done.");

/** Starts a turn, and returns a function that waits for its next requests and gives all the open ones. */
async function start(app: App, options = {}) {
  const session = await app.openSession(options);
  const state = async () => (await app.request("session/get", { sessionId: session.sessionId })).state;
  await session.start("Go.");
  async function card() {
    await app.nextEvent("approval.requested");
    const { approvals } = await state();
    for (let seen = 1; seen < approvals.length; seen++) await app.nextEvent("approval.requested");
    return approvals;
  }
  return { session, state, card };
}

const allow = (app: App, { approvalId }, more = {}) =>
  app.request("approval/resolve", { approvalId, decision: "allow", ...more });
const subjects = (approvals) => approvals.map(({ subject }) => subject);
const has = (app: App, name: string) => existsSync(join(app.project, name));

describe("the calls of one reply", () => {
  it("ask together, run in order whichever is answered first, and each goes by its own answer", async () => {
    const reply = callTools(touch("x"), ["Read", { file_path: "a.txt" }], write("y"), touch("z"));
    await using app = await startTiller({ files, model: [reply, done] });
    const { card, state } = await start(app);
    const [x, y, z] = await card();
    assert.deepEqual(subjects([x, y, z]), ["touch x", "y", "touch z"]);

    await allow(app, z);
    assert.ok((await state()).turn.calls.every(({ started }) => !started));
    await allow(app, x);
    assert.equal((await app.nextEvent("tool.finished")).callId, x.callId);
    assert.deepEqual([has(app, "x"), has(app, "z")], [true, false]);
    await app.request("approval/resolve", { approvalId: y.approvalId, decision: "deny" });
    await app.nextEvent("turn.ended");
    assert.deepEqual([has(app, "y"), has(app, "z")], [false, true]);
  });

  it("keep their approvals through the reply's own edits of a file, though the model's view of it is old", async () => {
    const edits = callTools(edit("one", "1"), edit("two", "2"), edit("three", "3"));
    await using app = await startTiller({
      files,
      model: [callTool("Read", { file_path: "a.txt" }), done, edits, done],
    });
    const { session, card } = await start(app);
    await app.nextEvent("turn.ended");
    app.writeFile("a.txt", "one\ntwo\nthree\nmine\n");
    await session.start("Edit.");
    const [first, second, third] = await card();
    await allow(app, second);
    await allow(app, first);
    while ((await app.nextEvent("tool.finished")).callId !== second.callId);
    await allow(app, third);
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile("a.txt"), "1\n2\n3\nmine\n");
  });

  it("ask again, in order, after anyone else's change, even one that the model has read", async () => {
    const change = ["Bash", { command: "echo theirs >> a.txt" }];
    const reply = callTools(edit("one", "1"), change, ["Read", { file_path: "a.txt" }], edit("two", "2"), touch("z"));
    await using app = await startTiller({ files, model: [reply, done] });
    const { card } = await start(app);
    for (const approval of (await card()).slice(0, 3).reverse()) await allow(app, approval);
    const again = await card();
    assert.deepEqual(subjects(again), ["a.txt", "touch z"]);
    assert.match(again[0].reason, /changed after you allowed/);
    for (const approval of again) await allow(app, approval);
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile("a.txt"), "1\n2\nthree\ntheirs\n");
  });

  it("stop at a question, a denied read and an edit that depends on an earlier one, and Stop withdraws all", async () => {
    const stoppers = [
      question,
      edit("1", "uno"),
      ["Edit", { file_path: "other/b.txt", old_string: "a", new_string: "b" }],
    ];
    const model = stoppers.map((stopper) => callTools(edit("one", "1"), touch("x"), stopper, touch("z")));
    await using app = await startTiller({ files, model });
    for (let round = 0; round < stoppers.length; round++) {
      const permissions = [{ toolName: "Read", pattern: "other/**", behavior: "deny" }];
      const { session, card, state } = await start(app, { permissions });
      assert.deepEqual(subjects(await card()), ["a.txt", "touch x"]);
      assert.equal((await state()).turn.calls.length, 4);
      await app.request("turn/cancel", { sessionId: session.sessionId });
      await app.nextEvent("turn.ended");
      assert.deepEqual((await state()).approvals, []);
    }
    assert.equal(app.readFile("a.txt"), files["a.txt"]);
  });

  it("are checked again before they run, so a new deny rule beats an earlier answer", async () => {
    await using app = await startTiller({ files, model: [callTools(touch("x"), touch("z")), done] });
    const { session, card } = await start(app);
    const [x, z] = await card();
    await allow(app, z);
    const permissions = [{ toolName: "Bash", pattern: "touch z", behavior: "deny" }];
    await app.request("session/update", { sessionId: session.sessionId, permissions });
    await allow(app, x);
    await app.nextEvent("turn.ended");
    assert.deepEqual([has(app, "x"), has(app, "z")], [true, false]);
  });
});

describe("a card's choices", () => {
  it("save a rule for the chat, the project or everywhere", async () => {
    const rule = (pattern: string) => ({ toolName: "Bash", pattern, behavior: "allow" });
    const mkdir = (name: string) => ["Bash", { command: `mkdir ${name}` }];
    await using app = await startTiller({
      files,
      model: [
        ...[callTools(touch("x")), callTools(touch("y")), done],
        ...[callTools(touch("z"), mkdir("d")), done],
        ...[callTools(mkdir("e"), touch("w")), done],
      ],
    });
    const chat = await start(app);
    await allow(app, (await chat.card())[0], { scope: "chat", rules: [rule("touch *")] });
    await app.nextEvent("turn.ended");
    assert.deepEqual((await chat.state()).permissions, [rule("touch *")]);

    const [z, d] = await (await start(app)).card();
    await allow(app, d, { scope: "everywhere", rules: [rule("mkdir *")] });
    await allow(app, z, { scope: "project", rules: [rule(" touch * ")] });
    await app.nextEvent("turn.ended");
    assert.deepEqual(JSON.parse(app.readFile(join(app.home, "settings.json"))).permissions, [
      rule("mkdir *"),
      { ...rule("touch *"), project: app.project },
    ]);

    const elsewhere = await (await start(app, { cwd: join(app.project, "other") })).card();
    assert.deepEqual(subjects(elsewhere), ["touch w"]);
    await allow(app, elsewhere[0]);
    await app.nextEvent("turn.ended");
  });

  it("refuse a rule that the card did not offer, and let an edited one settle the calls that it covers", async () => {
    await using app = await startTiller({
      files,
      model: [callTools(touch("x"), ["Bash", { command: "mkdir d" }]), done],
    });
    const [first] = await (await start(app)).card();
    const rule = { toolName: "Bash", pattern: "*", behavior: "allow" };
    for (const more of [
      { rules: [rule] },
      { scope: "chat", rules: [{ ...rule, toolName: "Edit" }] },
      { scope: "chat", rules: [{ ...rule, pattern: " " }] },
      { scope: "chat", rules: [{ ...rule, behavior: "deny" }] },
    ]) {
      const params = { approvalId: first.approvalId, decision: "allow", ...more };
      assert.equal((await app.refusal("approval/resolve", params)).kind, "invalidParams");
    }
    await allow(app, first, { scope: "chat", rules: [rule] });
    await app.nextEvent("turn.ended");
    assert.ok(has(app, "d"));
  });

  it("allow all edits in the chat, the waiting ones too, but no command and no configuration", async () => {
    const reply = callTools(write("v"), write("x"), write(".vscode/tasks.json"), write("y"), touch("z"));
    await using app = await startTiller({ files, model: [reply, done] });
    const { card, state } = await start(app);
    const [v, x] = await card();
    await allow(app, v, { permissionMode: "default" });
    assert.equal((await state()).approvals.length, 4);
    await allow(app, x, { permissionMode: "acceptEdits" });
    const { approvals, permissionMode } = await state();
    assert.equal(permissionMode, "acceptEdits");
    assert.deepEqual(subjects(approvals), [".vscode/tasks.json", "touch z"]);
    for (const approval of approvals) await allow(app, approval);
    await app.nextEvent("turn.ended");
    assert.ok(has(app, "y"));
  });

  it("show the model's description, and pass a note on once with an allowed call or a question", async () => {
    const described = callTool("Bash", { command: "touch x", description: "Make the marker" });
    await using app = await startTiller({ files, model: [described, callTools(question), done] });
    const { card } = await start(app);
    const [command] = await card();
    assert.equal(command.description, "Make the marker");
    await allow(app, command, { note: "Remove it later." });
    const [asked] = await card();
    assert.match(app.model.lastToolResult(), /allowed this call, with a note: Remove it later\./);
    await allow(app, asked, { note: "The first." });
    await app.nextEvent("turn.ended");
    assert.equal(app.model.lastToolResult(), "Which?\nThe user: The first.");
  });
});
