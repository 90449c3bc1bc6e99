import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, MANY, startWork, write } from "../support/work";

const IGNORING = { ".gitignore": "*.cfg\ndata/\ndist/\n", "a.txt": "a\n" };
const pathsOf = (files = []) => files.map(({ path }) => path);

describe("a rewind after a command that destroys", () => {
  it("brings back ignored files, named or not, and says which build output is gone", async () => {
    await using app = await startWork({ files: IGNORING, git: true });
    const mine = { "local.cfg": "mine", "data/deep/rows.csv": "rows", "data/build/model": "weights", untracked: "new" };
    for (const [name, text] of Object.entries({ ...mine, "dist/bundle.js": "built" })) app.writeFile(name, text);
    for (const command of ["git clean -fdxq", "rm -r data local.cfg", `node -e 'fs.writeFileSync("local.cfg", "")'`]) {
      await app.act(bash(command));
      const { uncovered } = await app.restore(-1);
      assert.deepEqual(
        Object.keys(mine).map((name) => app.readFile(name)),
        Object.values(mine),
        command,
      );
      assert.deepEqual(
        uncovered.map(({ subject }) => subject),
        command.includes("clean") ? ["dist"] : [],
      );
    }
  });

  it("deletes an ignored file that a command made, and its discard never deletes the user's own of that name", async () => {
    await using app = await startWork({ files: IGNORING, git: true, session: { autoWorktree: true } });
    app.writeFile("local.cfg", "agent\n");
    await app.act(bash("echo agent > local.cfg"));
    await app.request("diff/discard", app.sure);
    assert.deepEqual(await app.changes(), []);
    await app.act(bash("echo agent > other.cfg"));
    assert.deepEqual((await app.restore(-1)).restored, ["other.cfg"]);
  });

  it("brings back what was deleted while the store had no room to record it, once it has", async () => {
    const mine = randomBytes(3 * 2 ** 20);
    await using app = await startWork({ files: { ...IGNORING, "data/mine.bin": mine } });
    await app.act(bash("make"));
    const limitFiles = (bytes) => execFileSync("prlimit", [`--pid=${app.pid}`, `--fsize=${bytes}:`]);
    limitFiles(2 * 2 ** 20);
    await app.act(bash("rm -r data"));
    assert.ok(!app.events.some(({ changes }) => changes?.length));
    limitFiles("unlimited");
    await app.restore(0);
    assert.ok(mine.equals(readFileSync(app.path("data/mine.bin"))));
  });

  it("stages again what was staged, but not what the agent staged or committed itself", async () => {
    await using app = await startWork({ files: { a: "a", b: "b" }, git: true });
    app.writeFile("a", "staged");
    app.git("add", "a");
    app.writeFile("a", "working");
    await app.act(bash("echo agent > b; git add b"), bash("git reset -q --hard"));
    assert.deepEqual((await app.restore(0)).staged, ["a"]);
    assert.deepEqual([app.git("show", ":a"), app.readFile("a"), app.git("show", ":b")], ["staged", "working", "b"]);

    await app.act(bash("git commit -qm Staged"));
    assert.equal((await app.restore(-1)).staged, undefined);
  });

  it("brings back empty folders and closes one that was opened, but not a folder of the agent's", async () => {
    await using app = await startWork({ files: { "vault/key": "k" }, git: true });
    mkdirSync(app.path("uploads/today"), { recursive: true });
    chmodSync(app.path("vault"), 0o700);
    await app.act(bash("mkdir scratch; chmod 755 vault"), bash("git clean -fdq"));
    await app.restore(0);
    assert.deepEqual([app.exists("uploads/today"), app.exists("scratch")], [true, false]);
    if (process.platform !== "win32") assert.equal(statSync(app.path("vault")).mode & 0o777, 0o700);
  });

  it("brings back what was staged in a nested repository, and the work in a removed worktree", async () => {
    await using app = await startWork({ files: { a: "a" }, git: true });
    app.git("clone", "--quiet", ".", "lib");
    app.writeFile("lib/a", "staged");
    app.git("-C", "lib", "add", "a");
    app.writeFile("lib/a", "working");
    const other = join(app.path(".."), "other");
    app.git("worktree", "add", "--quiet", other);
    writeFileSync(join(other, "notes"), "mine");
    await app.act(bash("git -C lib reset -q --hard; git worktree remove --force ../other"));
    await app.restore(0);
    assert.deepEqual(
      [app.git("-C", "lib", "show", ":a"), readFileSync(join(other, "notes"), "utf8")],
      ["staged", "mine"],
    );
  });

  it("brings back files outside the workspace that a variable, a loop or a pipe names", async () => {
    await using app = await startWork({ files: { "../docs/plan.md": "mine" } });
    for (const command of [
      'D=../docs; rm -r "$D"',
      'for f in ../docs/*; do rm "$f"; done',
      "find ../docs -type f | xargs rm",
    ]) {
      await app.act(bash(command));
      assert.equal(app.exists("../docs/plan.md"), false, command);
      await app.restore(-1);
      assert.equal(app.readFile("../docs/plan.md"), "mine", command);
    }
  });

  it("brings back a file that a slow script in the command line names", async () => {
    await using app = await startWork({ files: { "notes.md": "mine" } });
    await app.act(bash(`node -e 'fs.writeFileSync("notes.md", ""); setTimeout(() => {}, 1100)'`));
    assert.deepEqual((await app.restore(0)).restored, ["notes.md"]);
  });

  it("brings back a file too large to hold, undoes that, and lets the copies go with the session", async () => {
    const video = Buffer.alloc(33 * 2 ** 20, randomBytes(999));
    await using app = await startWork({ files: { "talk.mp4": video } });
    await app.act(bash("echo cut > talk.mp4"));
    const { undoCheckpointId } = await app.restore(0);
    assert.ok(video.equals(readFileSync(app.path("talk.mp4"))));
    await app.restore((await app.restore(undoCheckpointId)).undoCheckpointId);
    assert.ok(video.equals(readFileSync(app.path("talk.mp4"))));

    await app.request("session/archive", { sessionId: app.sessionId });
    await app.request("session/delete", app.sure);
    // Nothing announces the end of this clean-up.
    while (readdirSync(join(app.home, "checkpoints")).length) await sleep(20);
  });

  it("brings back more files than one batch holds, and a nested repository with its history", async () => {
    const files = Object.fromEntries(
      Array.from({ length: 2100 }, (_, index) => [`lib/${index % 20}/${index}`, `${index}`]),
    );
    await using app = await startWork({ files });
    app.git("init", "--quiet", "lib/0");
    app.git("-C", "lib/0", "commit", "--quiet", "--allow-empty", "--message=Only here");
    await app.act(bash("rm -rf lib"));
    assert.deepEqual((await app.restore(0)).uncovered, []);
    assert.deepEqual(
      [app.readFile("lib/19/2099"), app.git("-C", "lib/0", "log", "--format=%s")],
      ["2099", "Only here"],
    );
  });

  it("gives files and folders the permissions that they had, also where the command made them again", async () => {
    await using app = await startWork({ files: { ...MANY, "vault/key": "k", "group.conf": "g", opened: "o" } });
    const modes = { vault: 0o700, "vault/key": 0o400, "group.conf": 0o640, opened: 0o600 };
    for (const [name, mode] of Object.entries(modes)) chmodSync(app.path(name), mode);
    await app.act(bash("sh -c 'rm -rf $0 $1; mkdir $0; echo x > $1' vault group.conf; chmod 666 opened"));
    await app.restore(0);
    assert.deepEqual(
      Object.keys(modes).map((name) => statSync(app.path(name)).mode & 0o777),
      Object.values(modes),
    );
  });

  it("covers the user's folder when a worktree's script reaches it, and says so at once", async () => {
    await using app = await startWork({ files: IGNORING, git: true, session: { autoWorktree: true } });
    app.writeFile("a.txt", "mine");
    await app.act(write("tidy.sh", `cd ${app.project} && git checkout -q .`), bash("sh tidy.sh"));
    assert.match((await app.nextEvent("notice.added", ({ text }) => text.includes("your own folder"))).text, /a\.txt/);
    await app.restore(0);
    assert.equal(app.readFile("a.txt"), "mine");
  });

  it("covers what a command destroys after it has gone to the background", async () => {
    await using app = await startWork({ files: IGNORING });
    await app.act(bash("until [ -e ../go ]; do sleep 0.05; done; rm a.txt", { run_in_background: true }));
    app.writeFile("notes", "mine");
    app.writeFile("../go", "");
    await app.nextEvent("files.changed", ({ changes }) => changes.length);
    await app.nextEvent("turn.ended");
    const { restored, unattributed } = await app.restore(0);
    assert.deepEqual([restored, pathsOf(unattributed)], [["a.txt"], ["notes"]]);
  });

  it("says that the user's folder keeps what was applied, until the next apply", async () => {
    await using app = await startWork({ files: IGNORING, git: true, session: { autoWorktree: true } });
    await app.act(write("new", "agent"));
    await app.request("diff/apply", app.sure);
    assert.deepEqual([(await app.restore(0)).stillApplied, app.exists("new")], [["new"], true]);
    await app.request("diff/apply", app.sure);
    assert.equal(app.exists("new"), false);
  });
});

describe("a command that would destroy what cannot be saved", () => {
  const settings = { checkpoints: { quotaMegabytes: 4 } };
  const files = { ...IGNORING, "data/huge.bin": Buffer.alloc(3 * 2 ** 20), "data/small.csv": "rows" };

  it("asks in every mode and names it, however it is put", async () => {
    await using app = await startWork({ files, settings, git: true });
    const commands = [
      "rm -rf data",
      "git clean -fdx",
      "cd data && rm *.bin",
      "sudo find . -name '*.bin' -delete",
      ": > data/huge.bin",
      "cp a.txt data/huge.bin",
      "sh -c 'rm -r da*'",
    ];
    for (const command of commands) {
      const turn = app.act(bash(command));
      const { reason, alwaysRules } = await app.answer("deny");
      assert.deepEqual(
        [reason, alwaysRules],
        ["Rewind could not bring back what this destroys: data/huge.bin.", []],
        command,
      );
      await turn;
    }
    await app.act(
      bash("rm data/small.csv; find . -name '*.tmp' -delete; git clean -fd; echo >> data/huge.bin; rm -rf dist"),
    );
    assert.equal(app.exists("data/small.csv"), false);
  });

  it("asks before a stash is dropped", async () => {
    await using app = await startWork({ files: IGNORING, git: true });
    app.writeFile("a.txt", "mine");
    app.git("stash", "push", "--quiet", "--message=half done");
    const turn = app.act(bash("git stash clear"));
    assert.match((await app.answer("deny")).reason, /the stash .*half done/);
    await turn;
  });

  it("asks before the only branch with some commits is deleted", async () => {
    await using app = await startWork({ files: IGNORING, git: true });
    app.git("branch", "merged");
    app.git("branch", "idea", app.git("commit-tree", "-p", "HEAD", "-m", "Idea", "HEAD^{tree}"));
    await app.act(bash("git branch -D merged"));
    const turn = app.act(bash("git branch -D idea"));
    assert.match((await app.answer("deny")).reason, /the branch idea \(1 commit on no other branch/);
    await turn;
  });

  if (process.platform === "linux")
    it("asks before a file whose name is not UTF-8 is deleted", async () => {
      await using app = await startWork({ files: IGNORING, git: true });
      writeFileSync(Buffer.concat([Buffer.from(app.path("caf")), Buffer.of(0xe9)]), "mine");
      const turn = app.act(bash("git clean -fd"));
      assert.match((await app.answer("deny")).reason, /destroys: caf/);
      await turn;
    });

  it("is reported when a program has deleted a nested repository's history", async () => {
    await using app = await startWork({ files: { "lib/a": "a" } });
    app.git("init", "--quiet", "lib");
    await app.act(bash(`node -e 'fs.rmSync("lib", { recursive: true })'`));
    const { restored, uncovered } = await app.restore(0);
    assert.deepEqual([restored, uncovered.map(({ subject }) => subject)], [["lib/a"], ["lib/.git"]]);
  });

  it("is reported when it was not foreseen, and a copy that it made is then not deleted", async () => {
    await using app = await startWork({ files, settings });
    await app.act(
      bash(`node -e 'fs.writeFileSync("copy", "all that is left"); fs.rmSync("data", { recursive: true })'`),
    );
    const { restored, uncovered } = await app.restore(0);
    assert.deepEqual([restored, app.exists("copy")], [["data/small.csv"], true]);
    assert.deepEqual(uncovered, [
      { subject: "data/huge.bin", reason: "it was deleted, and no copy of it could be kept" },
    ]);
  });
});

describe("a change while a long command ran", () => {
  /** The user acts while `program` runs, which it does for over a second. It first runs `script`. */
  async function during(app, command, script, userActs) {
    const wait = "echo waiting; until [ -e ../go ]; do sleep 0.05; done; sleep 1.1; rm ../go";
    app.writeFile(`../bin/${command.split(" ")[0]}`, `#!/bin/sh\n${script}\n${wait}\n`);
    chmodSync(app.path(`../bin/${command.split(" ")[0]}`), 0o755);
    const turn = app.act(bash(`../bin/${command}`));
    await app.nextDelta(({ text }) => text.includes("waiting"));
    userActs();
    app.writeFile("../go", "");
    await turn;
    const { files, unattributed } = await app.request("diff/get", { sessionId: app.sessionId });
    return [pathsOf(files), pathsOf(unattributed)];
  }

  it("is the user's until they claim it, but a deletion comes back", async () => {
    await using app = await startWork({ files: { "a.test.js": "a", gone: "g" } });
    const listed = await during(app, "npm test a.test.js", "rm gone; echo made > report", () =>
      app.writeFile("a.test.js", "mine"),
    );
    assert.deepEqual([listed[0], listed[1].sort()], [["gone"], ["a.test.js", "report"]]);
    await app.request("diff/discard", app.sure);
    assert.deepEqual([(await app.restore(0)).restored, app.readFile("gone"), app.exists("report")], [[], "g", true]);

    const { sessionId } = app;
    assert.equal((await app.refusal("diff/claim", { sessionId, paths: ["gone"] })).kind, "notFound");
    await app.request("diff/claim", { sessionId, paths: ["report"] });
    await app.request("diff/claim", { sessionId, owner: "user" });
    assert.deepEqual(pathsOf(await app.changes()), ["report"]);
    const { restored, unattributed } = await app.restore(0);
    assert.deepEqual([restored, unattributed, app.readFile("a.test.js")], [["report"], undefined, "mine"]);
  });

  it("is the agent's where a known writer changes such files, or the command names it", async () => {
    await using app = await startWork({ files: { "a.js": "a", "package.json": "{}" } });
    const mine = (name) => () => app.writeFile(name, "mine");
    assert.deepEqual(await during(app, "prettier --write .", "echo b > a.js", mine("one")), [["a.js"], ["one"]]);
    assert.deepEqual(await during(app, "npm install x", "echo {} > package-lock.json", mine("two")), [
      ["a.js", "package-lock.json"],
      ["one", "two"],
    ]);
    assert.deepEqual((await during(app, "convert out.png", "echo x > $1", mine("three")))[0], [
      "a.js",
      "out.png",
      "package-lock.json",
    ]);
  });

  it("is the user's, deletions too, when they switched the branch", async () => {
    await using app = await startWork({ files: { a: "a" }, git: true });
    app.git("branch", "bare");
    app.writeFile("later", "l");
    app.git("add", "later");
    app.git("commit", "--quiet", "--message=Later");
    assert.deepEqual(await during(app, "pytest", "", () => app.git("switch", "--quiet", "bare")), [[], ["later"]]);
  });
});
