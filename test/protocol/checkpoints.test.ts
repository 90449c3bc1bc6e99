import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync, renameSync, rmSync, statSync } from "node:fs";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { connect } from "../support/tiller";
import { attachBuffer, bash, edit, editLine, lines, MANY, rewrite, startWork, write } from "../support/work";

const listing = (folder) =>
  execFileSync("find", [folder, "-type", "f", "-printf", "%p %s %T@\n"]).toString().split("\n").sort();
/** A command that runs until the test lets it end. */
const waiting = (app, then) => {
  execFileSync("mkfifo", [app.path("../door")]);
  return bash(`echo waiting; cat ../door; ${then}`);
};
const letEnd = (app) => app.writeFile("../door", "");

describe("checkpoints", () => {
  it("takes back file tools and commands without a repository, says which was which, and can be undone", async () => {
    await using app = await startWork({
      files: { "a.txt": "a\n", ...MANY, "gone.bin": Buffer.from([0, 1]), "run.sh": "true\n" },
    });
    await app.act(edit("a.txt", "a", "first"));
    await app.act(
      edit("a.txt", "first", "second"),
      bash("rm gone.bin; chmod +x run.sh; mkdir new; ln -s ../a.txt new/link"),
    );
    assert.deepEqual(
      (await app.checkpoints()).map(({ kind }) => kind),
      ["turn", "turn"],
    );
    assert.deepEqual((await app.preview(1)).files.map(Object.values), [
      ["a.txt", "change", "captured"],
      ["gone.bin", "create", "observed"],
      ["new/link", "delete", "observed"],
      ["run.sh", "change", "observed"],
    ]);
    const checkpointId = await app.idOf(1);
    assert.deepEqual(await app.request("checkpoint/read", { checkpointId, path: "a.txt" }), {
      now: "second\n",
      restored: "first\n",
    });
    assert.equal(
      (await app.refusal("checkpoint/restore", { checkpointId, scope: "files" })).kind,
      "confirmationRequired",
    );

    const { undoCheckpointId } = await app.restore(1);
    const isExecutable = () => Boolean(statSync(app.path("run.sh")).mode & 0o100);
    assert.deepEqual(
      [app.readFile("a.txt"), app.readFile("gone.bin"), app.exists("new"), isExecutable()],
      ["first\n", "\0\x01", false, false],
    );
    await app.restore(undoCheckpointId);
    assert.deepEqual(
      [app.readFile("a.txt"), readlinkSync(app.path("new/link")), isExecutable()],
      ["second\n", "../a.txt", true],
    );
    await app.restore(0);
    await app.run("and now?");
    assert.equal(app.readFile("a.txt"), "a\n");
    assert.match(app.model.lastText(), /put these files back to a checkpoint: a\.txt/);
  });

  it("restores only what this session did, and leaves other files unwritten", async () => {
    await using app = await startWork({ files: { a: "a", b: "b", d: "d" }, git: true });
    await app.act(bash("echo one > a"));
    await (await app.open()).act(bash("echo two > b"));
    app.writeFile("c", "mine");
    await app.act(bash("touch d"));
    const [others, repository] = [
      () => listing(app.project).filter((line) => /\/shop\/[bcd] /.test(line)),
      listing(app.path(".git")),
    ];
    const before = others();
    assert.deepEqual((await app.restore(0)).restored, ["a"]);
    assert.deepEqual([app.readFile("a"), others(), listing(app.path(".git"))], ["a", before, repository]);
  });

  it("does not take the user's save, or another session's edit, for the work of a running command", async () => {
    await using app = await startWork({ files: { a: "a", b: "b", c: "c" } });
    app.plan(waiting(app, "echo agent > a"));
    await app.start("go");
    await app.nextDelta(({ text }) => text.includes("waiting"));
    app.writeFile("b", "mine");
    await app.request("editor/saved", { path: app.path("b") });
    await (await app.open()).act(...rewrite("c", "theirs"));
    letEnd(app);
    await app.nextEvent("turn.ended");
    await app.restore(0);
    assert.deepEqual(
      ["a", "b", "c"].map((name) => app.readFile(name)),
      ["a", "mine", "theirs"],
    );
  });

  it("keeps the user's later edits, and on a clash changes nothing until they leave that file out", async () => {
    await using app = await startWork({ files: { "a.txt": lines(), "b.txt": lines() } });
    await app.act(editLine("a.txt", 2, "agent"), editLine("b.txt", 2, "agent"));
    app.writeFile("a.txt", lines({ 2: "agent", 10: "mine" }));
    await app.act(editLine("a.txt", 18, "again"));
    app.writeFile("b.txt", lines({ 2: "agent, and mine" }));

    assert.match((await app.preview(0)).files[1].conflict, /near line 2/);
    const clash = await app.refusal("checkpoint/restore", {
      checkpointId: await app.idOf(0),
      scope: "both",
      confirm: true,
    });
    assert.deepEqual(
      [clash.kind, clash.conflicts.map(({ path }) => path), (await app.state()).rewinds],
      ["conflict", ["b.txt"], []],
    );
    assert.equal(app.readFile("a.txt"), lines({ 2: "agent", 10: "mine", 18: "again" }));
    await app.restore(0, "files", { paths: ["a.txt"] });
    assert.deepEqual(
      [app.readFile("a.txt"), app.readFile("b.txt")],
      [lines({ 10: "mine" }), lines({ 2: "agent, and mine" })],
    );

    app.writeFile("a.txt", lines({ 2: "mine as well", 10: "mine" }));
    assert.deepEqual((await app.restore(0, "files", { paths: ["a.txt"] })).restored, []);
  });

  it("restores into an unsaved buffer, whose file has a byte order mark", async () => {
    await using app = await startWork({ files: { "a.txt": `\uFEFF${lines()}` } });
    await app.act(editLine("a.txt", 1, "agent"));
    const buffer = await attachBuffer(app, { text: lines({ 1: "agent", 9: "typed" }) });
    await app.restore(0);
    assert.equal(buffer.text, lines({ 9: "typed" }));
  });

  it("rewinds the conversation alone, with its to-dos, and never the spend", async () => {
    await using app = await startWork({ files: { a: "a" } });
    await app.run("remember the sparrow");
    const { checkpointId } = await app.request("checkpoint/save", {
      sessionId: app.sessionId,
      label: "before the owl",
    });
    app.plan(...rewrite("a", "owl"), ["TodoWrite", { todos: [{ content: "Feed it", status: "pending" }] }]);
    await app.run("now an owl");
    const { usage } = await app.state();

    const { undoCheckpointId } = await app.restore(checkpointId, "conversation");
    const state = await app.state();
    assert.deepEqual([app.readFile("a"), state.todos, state.usage], ["owl", [], usage]);
    await app.run("which bird?");
    assert.match(app.model.lastText(), /sparrow.*left the files alone.*which bird\?$/s);
    assert.doesNotMatch(app.model.lastText(), /owl/);
    const { events } = await (await connect(app)).request("session/subscribe", { sessionId: app.sessionId });
    assert.deepEqual(
      events.slice(1).map(({ parentId }) => parentId),
      events.slice(0, -1).map(({ id }) => id),
    );
    assert.deepEqual(
      (await app.checkpoints()).map(({ isActive }) => isActive),
      [true, false, false, true],
    );

    await app.restore(undoCheckpointId, "conversation");
    await app.run("/checkpoint back again");
    await app.run("and now?");
    assert.match(app.model.lastText(), /now an owl/);
    assert.doesNotMatch(app.model.lastText(), /which bird/);
    assert.equal((await app.checkpoints()).at(-2).label, "back again");
  });

  it("refuses while a turn runs, and an id that is no checkpoint", async () => {
    await using app = await startWork({ session: { permissionMode: "default" } });
    app.plan(bash("make"));
    await app.start("go");
    await app.nextEvent("approval.requested");
    const refused = async (checkpointId) =>
      (await app.refusal("checkpoint/restore", { checkpointId, scope: "both", confirm: true })).kind;
    assert.equal(await refused(await app.idOf(0)), "turnRunning");
    for (const id of ["x", `${app.sessionId}@1`, `${app.sessionId}@9999`]) assert.equal(await refused(id), "notFound");
  });
});

describe("a checkpoint and what it guards", () => {
  it("writes outside the session's folder only to put back a file that a command named", async () => {
    await using app = await startWork({ files: { "frontend/a": "a", "backend/b": "b", "backend/c": "c" }, git: true });
    const session = await app.open({ cwd: app.path("frontend") });
    await session.act(bash("echo x > a; echo x > ../backend/b; echo x > ../backend/new"));
    app.writeFile("backend/c", "mine");
    assert.deepEqual(
      (await session.changes()).map(({ path }) => path),
      ["a"],
    );
    const { restored, uncovered } = await session.restore(0);
    assert.deepEqual(
      [restored, app.readFile("backend/b"), app.readFile("backend/c")],
      [[app.path("backend/b"), "a"], "b", "mine"],
    );
    assert.deepEqual(uncovered, [{ subject: app.path("backend/new"), reason: "it is outside the workspace" }]);
  });

  it("covers every root, and a nested repository without touching it, byte for byte despite .gitattributes", async () => {
    await using app = await startWork({ files: { ".gitattributes": "* text eol=lf\n", "../api/b": "b" }, git: true });
    for (const [name, text] of Object.entries({ ...MANY, a: "a\r\n" })) app.writeFile(`lib/${name}`, text);
    app.git("-C", "lib", "init", "--quiet");
    rmSync(join(app.env.HOME, ".gitconfig"));
    const nested = listing(app.path("lib/.git"));
    const session = await app.open({ roots: [app.path("../api")] });
    await session.act(bash("echo x | tee lib/a lib/new ../api/b"));
    await session.restore(0);
    assert.deepEqual([app.readFile("lib/a"), app.exists("lib/new"), app.readFile("../api/b")], ["a\r\n", false, "b"]);
    assert.deepEqual(listing(app.path("lib/.git")), nested);
  });

  it("never deletes a file that was there but ignored, and covers one that a command names", async () => {
    await using app = await startWork({
      files: { ...MANY, ".gitignore": "data/\n*.local\n", "data/rows": "mine", "app.local": "key" },
    });
    await app.act(bash("rm .gitignore app.local"));
    await app.restore(0);
    assert.deepEqual(
      [app.readFile("data/rows"), app.readFile("app.local"), app.exists(".gitignore")],
      ["mine", "key", true],
    );
  });

  it("covers a nested repository that has taken the place of a file", async () => {
    await using app = await startWork({ files: { ...MANY, lib: "a file" } });
    await app.act(bash("rm lib; git init -q lib"));
    app.writeFile("lib/a", "mine");
    await app.act(bash("echo x > lib/a"));
    await app.restore(1);
    assert.equal(app.readFile("lib/a"), "mine");
  });

  it("covers a new file in a folder that held only ignored ones", async () => {
    await using app = await startWork({ files: { ".gitignore": "*.log", "logs/a.log": "mine" } });
    await app.act(bash("sh -c 'date > $0' logs/new.txt"));
    assert.deepEqual((await app.restore(0)).restored, ["logs/new.txt"]);
  });

  it("covers large files, says what is still running, and in a home folder covers what a command names", async () => {
    const big = Buffer.alloc(9 * 1024 * 1024, 1);
    await using app = await startWork({ files: { ...MANY, "big.bin": big, grows: "small" } });
    await app.act(
      bash("echo x > big.bin; head -c 9000000 /dev/zero > grows"),
      bash("make -v; sleep 600", { run_in_background: true }),
    );
    const { uncovered } = await app.restore(0);
    assert.deepEqual(uncovered, [{ subject: "make -v; sleep 600", reason: "it is still running in the background" }]);
    assert.ok(big.equals(readFileSync(app.path("big.bin"))) && app.readFile("grows") === "small");

    app.writeFile(join(app.env.HOME, "letters/one"), "mine");
    const home = await app.open({ cwd: app.env.HOME });
    await home.act(bash("touch a; rm -r letters"), write("b", "b"));
    const preview = await home.preview(0);
    assert.deepEqual(
      preview.files.map(({ path }) => path),
      ["a", "b", "letters/one"],
    );
    assert.match(preview.uncovered[0].reason, /whole home folder/);
  });

  it("records what a hook changes after an edit", async () => {
    const hooks = { afterEdit: [{ command: 'echo formatted >> "$TILLER_FILE"' }] };
    await using app = await startWork({ files: { a: "a\n" }, settings: { hooks } });
    await app.act(edit("a", "a", "b"));
    await app.restore(0);
    assert.equal(app.readFile("a"), "a\n");
  });

  it("after a kill mid-command covers what it had done, and sweeps what was left", async () => {
    await using app = await startWork({ files: { ...MANY, a: "a" } });
    app.plan(bash("echo x > a; echo waiting; sleep 600"));
    await app.start("go");
    await app.nextDelta(({ text }) => text.includes("waiting"));
    const checkpointId = await app.idOf(0);
    await app.kill();
    const snapshots = join(app.home, "snapshots");
    const [cache] = readdirSync(snapshots);
    app.writeFile(join(snapshots, cache, "index.lock"), "");

    const next = await connect(app);
    const { files, uncovered } = await next.request("checkpoint/preview", { checkpointId });
    assert.deepEqual([files, uncovered.length], [[{ path: "a", effect: "change", coverage: "observed" }], 0]);
    app.plan(bash("echo y > a"));
    const { sessionId, run } = await next.openSession({ permissionMode: "bypassPermissions" });
    await run("go");
    assert.deepEqual(readdirSync(join(snapshots, cache, "claims")), []);
    const [{ checkpointId: later }] = (await next.request("checkpoint/list", { sessionId })).items;
    await next.request("checkpoint/restore", { checkpointId: later, scope: "files", confirm: true });
    assert.equal(app.readFile("a"), "x\n");
  });

  it("stays under its quota, and refuses a restore whose content has given way", async () => {
    await using app = await startWork({
      files: { ...MANY, a: randomBytes(100_000) },
      settings: { checkpoints: { quotaMegabytes: 2 } },
    });
    for (let turn = 0; turn < 25; turn++) await app.act(bash("head -c 100000 /dev/urandom > a; touch many/*"));
    const [cache] = readdirSync(join(app.home, "snapshots")).filter((name) => !name.startsWith("gone"));
    const cached = listing(join(app.home, "snapshots", cache)).reduce(
      (sum, line) => sum + Number(line.split(" ")[1] ?? 0),
      0,
    );
    assert.ok(cached + (await app.request("session/stats", {})).checkpointBytes <= 2 * 1024 * 1024, String(cached));
    assert.match((await app.preview(0)).files[0].conflict, /quota/);
    assert.deepEqual((await app.restore(-2)).restored, ["a"]);
  });

  it("follows a folder that was renamed", async () => {
    await using app = await startWork({ files: { a: "a" } });
    await app.act(write("a", "x"));
    renameSync(app.project, app.path("../store"));
    await app.request("session/list", { cwd: app.path("../store") });
    await app.restore(0);
    renameSync(app.path("../store"), app.project);
    assert.equal(app.readFile("a"), "a");
  });
});
