import assert from "node:assert/strict";
import { exec, execSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { resultsIn, textOf } from "../support/router";
import { does, startTasks, statusesOf } from "../support/tasks";
import { callTool, callTools, connect, gate, say } from "../support/tiller";
import { attachBuffer, bash, lines } from "../support/work";
import { TILLER } from "../support/world";

const adds = (name, text = name) => does(`echo '${text}' > ${name}.txt`);
const setsLine = (number, text) => does(`sed -i '${number}s/.*/${text}/' list.txt`);
const dropsMarkers = () => does("sed -i '/^<<<<<<<\\|^=======\\|^>>>>>>>/d' list.txt", "Done: both are kept.");
const LIST = { "list.txt": lines() };

describe("landing", () => {
  it("lands many tasks with one run of the check, beside the user's own work, and leaves nothing behind", async () => {
    const names = ["a", "b", "c", "d", "e", "f"];
    await using app = await startTasks(
      { ...Object.fromEntries(names.map((name) => [name, adds(name)])), key: does("umask 077; echo k > key.txt") },
      { files: LIST },
    );
    const ids = await app.finish(...names, "key");
    app.writeFile("list.txt", lines({ 1: "mine" }));
    app.git("add", "list.txt");
    assert.equal((await app.taskOf(ids[0])).state, "ready");
    const asked = await app.refusal("landing/start", { sessionIds: ids, check: "true" });
    assert.match(asked.message, /7 tasks into your files, if `true` passes/);

    const landing = await app.land(ids);
    assert.deepEqual([landing.status, landing.checkRuns, app.runs()], ["done", 1, 1]);
    assert.deepEqual(new Set(statusesOf(landing)), new Set(["landed"]));
    assert.deepEqual(app.git("status", "--porcelain").split("\n").filter(Boolean), [
      "M  list.txt",
      ...[...names, "key"].map((name) => `?? ${name}.txt`),
    ]);
    assert.equal(statSync(join(app.project, "key.txt")).mode & 0o777, 0o600);
    assert.deepEqual(readdirSync(join(app.home, "worktrees")), []);
    assert.equal(app.git("branch", "--list", "tiller/*"), "");
    assert.deepEqual((await app.request("trash/list", {})).items, []);
    assert.deepEqual(
      [(await app.taskOf(ids[0])).state, (await app.diffOf(ids[0])).files, await app.needs()],
      ["landed", [], []],
    );
  });

  it("finds the task that breaks another, sends it back, and holds what it then writes for review", async () => {
    const scripts = {
      a: adds("a"),
      rename: does("echo 'DEFINES basket' > shop.txt"),
      b: adds("b"),
      use: [...adds("use", "USES cart"), ...adds("use", "USES basket")],
      c: adds("c"),
    };
    await using app = await startTasks(scripts);
    const ids = await app.finish(...Object.keys(scripts));
    const landing = await app.land(ids);
    assert.deepEqual(statusesOf(landing), ["landed", "landed", "landed", "failed", "landed"]);
    assert.match(
      textOf(app.requestsOf("use").at(-1)),
      /fails when it is merged with your files and .*"rename".*cart is not defined/s,
    );
    const { needsReview, newLines, attempts } = landing.items[3];
    assert.deepEqual([needsReview, attempts], [true, 1]);
    assert.deepEqual(newLines, [{ path: "use.txt", lines: ["+USES basket", "-USES cart"] }]);
    assert.ok(!existsSync(join(app.project, "use.txt")));
    assert.deepEqual(
      (await app.diffOf(ids[3])).files.map(({ path }) => path),
      ["use.txt"],
    );
    assert.deepEqual(
      (await app.needs()).map(({ kind, sessionId }) => [kind, sessionId]),
      [["review", ids[3]]],
    );

    assert.deepEqual(statusesOf(await app.land([ids[3]])), ["landed"]);
    assert.equal(app.readFile("use.txt"), "USES basket\n");
  });

  it("has tasks that conflict in one file resolve that in turn, and lands them if they only keep both sides", async () => {
    const appends = (name) => [...does(`echo ${name} >> list.txt`), ...dropsMarkers()];
    await using app = await startTasks(
      { a: appends("a"), b: appends("b"), c: appends("c"), d: appends("d") },
      { files: LIST },
    );
    const landing = await app.land(await app.finish("a", "b", "c", "d"));
    assert.deepEqual(
      landing.items.map(({ status, attempts }) => `${status} ${attempts}`),
      ["landed 0", "landed 1", "landed 1", "landed 1"],
    );
    assert.equal(app.readFile("list.txt"), `${lines()}a\nb\nc\nd\n`);
    assert.match(textOf(app.requestsOf("b").at(-1)), /It conflicts with "a" in list\.txt/);
  });

  it("holds a resolution that drops the other task's line, and lands new lines only if the user allowed that", async () => {
    const scripts = {
      a: setsLine(5, "from a"),
      b: [...setsLine(5, "from b"), ...does("sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' list.txt")],
      c: [...setsLine(5, "from c"), ...does("sed -i '/^<<<<<<</,/^>>>>>>>/c from a and c' list.txt")],
    };
    await using app = await startTasks(scripts, { files: LIST });
    const [a, b, c] = await app.finish("a", "b", "c");
    const first = await app.land([a, b]);
    assert.deepEqual(
      [statusesOf(first), first.items[1].newLines],
      [["landed", "failed"], [{ path: "list.txt", lines: ["-from a"] }]],
    );
    assert.deepEqual(statusesOf(await app.land([c], { allowNewLines: true })), ["landed"]);
    assert.equal(app.readFile("list.txt"), lines({ 5: "from a and c" }));
  });

  it("sends a task back twice at most, never lands conflict markers, and believes a worker that gives up", async () => {
    const scripts = {
      a: setsLine(5, "from a"),
      lazy: [...setsLine(5, "from lazy"), say("Done: it looks fine."), say("Done: really.")],
      broken: [...adds("broken", "BROKEN"), say("Not done: I cannot see why.")],
    };
    await using app = await startTasks(scripts, { files: LIST });
    const { items } = await app.land(await app.finish("a", "lazy", "broken"), { allowNewLines: true });
    assert.deepEqual(
      items.map(({ status, attempts }) => `${status} ${attempts}`),
      ["landed 0", "failed 2", "failed 1"],
    );
    assert.match(items[1].reason, /conflicts with "a" in list\.txt\. It has gone back to its worker twice/);
    assert.match(items[2].reason, /could not mend that\. Not done: I cannot see why/);
    assert.match(items[2].output, /broken\.txt:BROKEN/);
    assert.equal(app.git("status", "--porcelain"), " M list.txt");
    assert.equal(app.readFile("list.txt"), lines({ 5: "from a" }));
  });

  it("keeps a task's own version of a binary file, and holds a resolution that gives up a removal", async () => {
    const scripts = {
      a: does("printf 'a\\0' | tee logo.bin > old.bin; echo a >> list.txt"),
      logo: does("printf 'b\\0' > logo.bin"),
      prune: [...does("rm old.bin; sed -i 1d list.txt; touch new.txt"), ...does("sed -i '1i line 1' list.txt")],
    };
    const files = { "logo.bin": "\0", "old.bin": "\0\0", "list.txt": lines({ 1: "line 1" }) };
    await using app = await startTasks(scripts, { files });
    const ids = await app.finish("a", "logo", "prune");
    const landing = await app.land(ids);
    assert.deepEqual(statusesOf(landing), ["landed", "failed", "failed"]);
    assert.match(landing.items[1].reason, /conflicts with "a" in logo\.bin\. Only one version/);
    assert.equal(app.readFile(join((await app.stateOf(ids[1])).workDir, "logo.bin")), "b\0");
    assert.deepEqual(
      landing.items[2].newLines.map(({ path, lines: shown }) => `${path} ${shown.at(-1)}`),
      ["list.txt +line 1", "old.bin -(deleted)"],
    );
  });

  it("never lets two processes land what fails together", async () => {
    const givesUp = say("Not done: no.");
    await using app = await startTasks({
      rename: [...does("echo 'DEFINES basket' > shop.txt"), givesUp],
      use: [...adds("use", "USES cart"), givesUp],
    });
    const ids = await app.finish("rename", "use");
    // Each run of the check waits for the second, so that both landings come to write at the same moment.
    const started = join(app.home, "started");
    const check = `echo >> ${started}; until [ $(wc -l < ${started}) -gt 1 ]; do sleep 0.01; done; bash check.sh`;
    const results = await Promise.all(ids.map((id) => app.cli("land", id, "--check", check)));
    assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1]);
    execSync("bash check.sh", { cwd: app.project });
  });

  it("runs the check of each project in a repository, with a dependency that no lock file lists", async () => {
    const addsDependency = `echo '{"dependencies":{"pad":"file:../pad"}}' > package.json; echo 'require("pad")' > main.js`;
    const scripts = { web: does(addsDependency), api: [...adds("api", "BROKEN"), say("Not done: no.")] };
    const files = {
      ...{ ".gitignore": "node_modules\n", "web/package.json": "{}", "web/main.js": "", "api/a.txt": "" },
      ...{ "pad/package.json": '{"name":"pad","version":"1.0.0"}', "pad/index.js": "" },
      ...{ "web/Makefile": "test:\n\tnode main.js\n", "api/Makefile": "test:\n\tbash ../check.sh\n" },
    };
    await using app = await startTasks(scripts, { files, env: { npm_config_offline: "true" } });
    await app.request("folder/trust", { cwd: app.project, trusted: true });
    const ids = [];
    for (const title of ["api", "web"])
      ids.push((await app.request("worker/start", { cwd: app.path(title), title, task: "Do it." })).worker.workerId);
    await app.idle();
    const landing = await app.land(ids.toReversed(), { check: undefined });
    assert.deepEqual(statusesOf(landing), ["landed", "failed"]);
    assert.deepEqual(landing.warnings, ["web/package.json changed. Install the dependencies again in your folder."]);
  });

  it("does not let a task pass on a package that was installed for one that dropped out", async () => {
    const declares = `echo '{"dependencies":{"pad":"file:pad"}}' > package.json; echo 'throw 1' > broken.js`;
    const scripts = {
      declares: [...does(declares), say("Not done: no.")],
      uses: [...does(`echo 'require("pad")' > uses.js`), say("Not done: no.")],
      plain: does(`echo 'require("own")' > plain.js`),
    };
    const files = { ".gitignore": "node_modules\n", "package.json": "{}", "main.js": "", "pad/index.js": "" };
    const pad = { "pad/package.json": '{"name":"pad","version":"1.0.0"}' };
    await using app = await startTasks(scripts, { files: { ...files, ...pad }, env: { npm_config_offline: "true" } });
    app.writeFile("node_modules/own/index.js", "");
    const ids = await app.finish("declares", "uses", "plain");
    const landing = await app.land(ids, { check: "for file in *.js; do node $file || exit 1; done" });
    assert.deepEqual(statusesOf(landing), ["failed", "failed", "landed"]);
  });

  it("merges neighbouring lines only under a check, and follows a file that another task has renamed", async () => {
    const scripts = {
      a: setsLine(5, "five"),
      b: setsLine(6, "six"),
      c: [...setsLine(7, "seven"), say("Not done: no.")],
      move: does("git mv list.txt moved.txt"),
      d: setsLine(15, "fifteen"),
    };
    await using app = await startTasks(scripts, { files: LIST });
    const [a, b, c, move, d] = await app.finish(...Object.keys(scripts));
    assert.deepEqual(statusesOf(await app.land([a, b])), ["landed", "landed"]);
    assert.deepEqual(statusesOf(await app.land([c], { check: null })), ["failed"]);
    assert.deepEqual(statusesOf(await app.land([move, d])), ["landed", "landed"]);
    assert.equal(app.readFile("moved.txt"), lines({ 5: "five", 6: "six", 15: "fifteen" }));
    assert.ok(!existsSync(join(app.project, "list.txt")));
  });

  it("blames no task if the user's own files fail the check, and lands one that mends them", async () => {
    await using app = await startTasks(
      { a: adds("a"), b: adds("b"), fix: adds("old", "fine") },
      { files: { "old.txt": "BROKEN\n" } },
    );
    const [a, b, fix] = await app.finish("a", "b", "fix");
    const { items } = await app.land([a, b]);
    for (const { status, attempts, reason, output } of items) {
      assert.deepEqual([status, attempts], ["failed", 0]);
      assert.match(`${reason} ${output}`, /fails on your own files.*old\.txt:BROKEN/s);
    }
    assert.deepEqual(statusesOf(await app.land([a, fix, b])), ["landed", "landed", "landed"]);
  });

  it("checks again if the user edits during the check, and keeps their edits and unsaved text", async () => {
    const scripts = { a: setsLine(10, "ten"), use: [...adds("use", "USES cart"), say("Not done: cart is gone.")] };
    await using app = await startTasks(scripts, { files: LIST });
    const ids = await app.finish("a", "use");
    const buffer = await attachBuffer(app, { text: lines({ 20: "unsaved" }) }, join(app.project, "list.txt"));
    app.holdChecks();
    const landingId = await app.startLanding(ids);
    await app.nextEvent("check.started");
    app.writeFile("shop.txt", "DEFINES basket\n");
    rmSync(app.holdFile);
    assert.deepEqual(statusesOf(await app.ended(landingId)), ["landed", "failed"]);
    assert.deepEqual(
      [app.readFile("shop.txt"), buffer.text],
      ["DEFINES basket\n", lines({ 10: "ten", 20: "unsaved" })],
    );
    // Until the user saves, the worktree has the only copy on disk.
    assert.ok(existsSync((await app.stateOf(ids[0])).workDir));
  });

  for (const door of ["daemon", "stdio"]) {
    it(`goes on after its process is killed during a check, and while a worker mends a conflict (${door})`, async () => {
      const mending = gate();
      const scripts = {
        a: does("echo a >> list.txt"),
        b: [...does("echo b >> list.txt"), { ...dropsMarkers()[0], until: mending.until }, ...dropsMarkers()],
      };
      await using app = await startTasks(scripts, { files: LIST, door });
      const ids = await app.finish("a", "b");
      app.holdChecks();
      const landingId = await app.startLanding(ids);
      await app.nextEvent("check.started");
      await app.kill();
      rmSync(app.holdFile);
      assert.equal(app.readFile("list.txt"), lines());

      const asked = new Promise((resolve) => {
        const [held] = scripts.b.splice(0, 1, () => (resolve(), held));
      });
      const second = await connect(app, door);
      await second.request("landing/get", { landingId });
      await asked;
      await second.kill();
      const third = await connect(app, door);
      await third.request("session/subscribe", { sessionId: landingId, afterSeq: 0 });
      await third.request("landing/get", { landingId });
      // A command's workers end with it, and only a daemon's go on.
      const isResumed = door === "daemon";
      assert.deepEqual(statusesOf(await app.ended(landingId, third)), ["landed", isResumed ? "landed" : "failed"]);
      assert.equal(app.readFile("list.txt"), `${lines()}a\n${isResumed ? "b\n" : ""}`);
    });
  }

  it("can be cancelled for one task or all, and stops if the user changes branch", async () => {
    await using app = await startTasks({ a: adds("a"), b: adds("b"), c: adds("c") });
    const [a, b, c] = await app.finish("a", "b", "c");
    async function startHeld(ids) {
      app.holdChecks();
      const landingId = await app.startLanding(ids);
      await app.nextEvent("check.started", ({ sessionId }) => sessionId === landingId);
      return landingId;
    }
    const all = await startHeld([a, b]);
    assert.equal((await app.refusal("landing/start", { sessionIds: [b, c], confirm: true })).kind, "conflict");
    await app.request("landing/cancel", { landingId: all });
    assert.deepEqual(
      [statusesOf(await app.ended(all)), app.git("status", "--porcelain")],
      [["cancelled", "cancelled"], ""],
    );

    const one = await startHeld([a, b]);
    await app.request("diff/discard", { sessionId: a, confirm: true });
    await app.request("landing/cancel", { landingId: one, sessionIds: [a] });
    rmSync(app.holdFile);
    assert.deepEqual(
      [statusesOf(await app.ended(one)), app.git("status", "--porcelain")],
      [["cancelled", "landed"], "?? b.txt"],
    );

    await app.idle();
    assert.ok(!existsSync((await app.stateOf(a)).workDir));

    const moved = await startHeld([c]);
    app.git("switch", "-q", "-c", "other");
    rmSync(app.holdFile);
    assert.match((await app.ended(moved)).items[0].reason, /to other, so the landing stopped/);
    assert.match(
      (await app.request("landing/preview", { sessionIds: [c] })).warnings[0],
      /on other, and "c" began on another/,
    );
    assert.ok(!existsSync(join(app.project, "c.txt")));

    const overtaken = await startHeld([c]);
    await app.request("diff/apply", { sessionId: c, confirm: true });
    rmSync(app.holdFile);
    const [{ status, reason }] = (await app.ended(overtaken)).items;
    assert.deepEqual([status, reason], ["cancelled", "Its changes were applied or discarded meanwhile."]);
  });

  it("undoes one task or all, keeps later edits, and puts the work back into review", async () => {
    await using app = await startTasks(
      { a: setsLine(5, "five"), b: setsLine(6, "six"), c: does("mkdir new; echo c > new/c.txt") },
      { files: LIST },
    );
    const [a, b, c] = await app.finish("a", "b", "c");
    const { landingId } = await app.land([a, b, c]);
    app.writeFile("list.txt", lines({ 5: "five", 6: "mine", 20: "later" }));
    const refused = await app.refusal("landing/undo", { landingId, confirm: true });
    assert.match(refused.message, /Nothing was undone\. list\.txt/);
    assert.equal(app.readFile("new/c.txt"), "c\n");

    app.writeFile("list.txt", lines({ 5: "five", 6: "six", 20: "later" }));
    assert.deepEqual(await app.request("diff/undo", { sessionId: a, confirm: true }), { paths: ["list.txt"] });
    assert.equal(app.readFile("list.txt"), lines({ 6: "six", 20: "later" }));
    assert.deepEqual(statusesOf(await app.request("landing/undo", { landingId, confirm: true })), [
      "undone",
      "undone",
      "undone",
    ]);
    assert.deepEqual([app.readFile("list.txt"), existsSync(join(app.project, "new"))], [lines({ 20: "later" }), false]);
    assert.deepEqual(
      (await app.diffOf(c)).files.map(({ path }) => path),
      ["new/c.txt"],
    );
    assert.equal((await app.taskOf(c)).state, "ready");
    const again = await app.land([b, c]);
    assert.deepEqual(statusesOf(again), ["landed", "landed"]);
    assert.equal(app.readFile("list.txt"), lines({ 6: "six", 20: "later" }));

    const refusalOf = async (id) =>
      (await app.refusal("landing/undo", { landingId: again.landingId, sessionIds: [id], confirm: true })).message;
    await app.request("session/archive", { sessionId: c, archived: true });
    await app.request("session/delete", { sessionId: c, confirm: true });
    assert.match(await refusalOf(c), /deleted "c", so your files hold the only copy/);
    app.git("commit", "-qam", "Six");
    app.git("switch", "-qc", "older", "HEAD^");
    assert.match(await refusalOf(b), /landed on main.*Switch back/);
  });

  it("makes one commit for each task, with the user's hooks and none of their own work", async () => {
    const scripts = {
      five: does("sed -i '5s/.*/five/' list.txt", "Done: line 5 is new."),
      refused: adds("refused"),
      b: adds("b"),
    };
    await using app = await startTasks(scripts, { files: LIST });
    app.writeFile(
      ".git/hooks/commit-msg",
      '#!/bin/sh\nif grep -q refused "$1"; then echo "Not this one."; exit 1; fi\n',
    );
    chmodSync(join(app.project, ".git/hooks/commit-msg"), 0o755);
    app.writeFile(".git/hooks/pre-commit", "#!/bin/sh\n[ ! -e b.txt ] || { echo B > b.txt; git add b.txt; }\n");
    chmodSync(join(app.project, ".git/hooks/pre-commit"), 0o755);
    app.writeFile("list.txt", lines({ 1: "staged" }));
    app.git("add", "list.txt");
    app.writeFile("list.txt", lines({ 1: "staged", 20: "unstaged" }));
    const landing = await app.land(await app.finish("five", "refused", "b"), { publish: "commits" });
    assert.deepEqual(statusesOf(landing), ["landed", "landed", "landed"]);
    assert.match(landing.warnings.join(), /"refused" is in your files, but is not committed\..*Not this one/s);
    assert.equal(
      app.git("log", "-2", "--format=%s: %b").replace(/\n+/g, "\n"),
      "b: It is changed.\nfive: Line 5 is new.",
    );
    assert.equal(landing.items[2].commit, app.git("rev-parse", "HEAD").trim());
    assert.equal(app.git("show", "HEAD:list.txt"), lines({ 5: "five" }).trim());
    assert.equal(app.git("show", ":list.txt"), lines({ 1: "staged", 5: "five" }).trim());
    assert.equal(app.git("status", "--porcelain"), " M b.txt\nMM list.txt\n?? refused.txt");
    assert.match(landing.warnings.at(-1), /Your hook changed b\.txt in the commit of "b"/);
  });

  it("leaves the user's branch alone while their index is locked, or a merge is under way", async () => {
    await using app = await startTasks({ a: adds("a"), b: adds("b") });
    const [a, b] = await app.finish("a", "b");
    const head = app.git("rev-parse", "HEAD");
    app.writeFile(".git/index.lock", "");
    assert.match((await app.land([a], { publish: "commits" })).warnings.join(), /not committed.*index\.lock/);
    rmSync(app.path(".git/index.lock"));
    app.writeFile(".git/MERGE_HEAD", app.git("commit-tree", "-p", head, "-m", "Other", "HEAD^{tree}"));
    assert.match((await app.land([b], { publish: "commits" })).warnings.join(), /not committed.*merge is under way/);
    assert.deepEqual([app.git("rev-parse", "HEAD"), app.git("status", "--porcelain")], [head, "?? a.txt\n?? b.txt"]);
  });

  it("does not let one run's build output decide the next", async () => {
    const files = { ".gitignore": "out/\n" };
    const check = "mkdir -p out && cp *.txt out/ && ! grep -r BROKEN out";
    await using app = await startTasks(
      { a: adds("a"), bad: [...adds("bad", "BROKEN"), say("Not done: no.")] },
      { files },
    );
    assert.deepEqual(statusesOf(await app.land(await app.finish("a", "bad"), { check })), ["landed", "failed"]);
    assert.ok(!existsSync(join(app.project, "out")));
  });

  it("lands in a linked worktree that has moved on, also what is committed or merged by hand, and again after more work", async () => {
    const scripts = {
      a: [...adds("a"), ...adds("a", "more")],
      commits: does("echo c > c.txt && git add c.txt && git commit -qm c"),
      manual: adds("manual"),
    };
    await using app = await startTasks(scripts);
    const cwd = join(app.home, "../staging");
    app.git("worktree", "add", "-q", "-b", "dev", cwd);
    const sh = (command) => execSync(command, { cwd, env: app.env }).toString();
    const ids = [];
    for (const title of Object.keys(scripts))
      ids.push((await app.request("worker/start", { cwd, title, task: "Do it." })).worker.workerId);
    await app.idle();
    sh("echo manual > manual.txt && echo ahead > ahead.txt && git add . && git commit -qm ahead");
    const landing = await app.land(ids);
    assert.deepEqual(statusesOf(landing), ["landed", "landed", "landed"]);
    assert.deepEqual(landing.warnings, ['The worktree of "commits" stays, as it has 1 commit on no other branch.']);
    assert.deepEqual([sh("git status --porcelain"), app.git("status", "--porcelain")], ["?? a.txt\n?? c.txt\n", ""]);

    await app.request("turn/start", { sessionId: ids[0], text: "More." });
    await app.idle();
    assert.equal((await app.taskOf(ids[0])).state, "ready");
    assert.deepEqual([statusesOf(await app.land([ids[0]])), sh("cat a.txt")], [["landed"], "more\n"]);
  });

  it("works from the command line, which an agent cannot use for it", async () => {
    const scripts = {
      a: adds("a"),
      bad: [...adds("bad", "BROKEN"), say("Not done: no.")],
      half: does("touch h.txt", "Not done: half."),
    };
    await using app = await startTasks(scripts);
    const [a, bad, half] = await app.finish("a", "bad", "half");
    const listed = (await app.cli("sessions")).stdout;
    const { needId } = (await app.needs()).find(({ sessionId }) => sessionId === half);
    await app.request("need/dismiss", { needId });
    assert.match(listed, new RegExp(`^${a} .* ready +a  \\+1 −0$`, "m"));
    assert.match(listed, new RegExp(`^${half} .* not done +half`, "m"));
    assert.match((await app.cli("diff")).stdout, new RegExp(`^# ${a}: a\n.*\\+a\n# ${bad}: bad\n.*\\+BROKEN`, "s"));
    const asAgent = await promisify(exec)(`${process.execPath} ${TILLER} land`, {
      cwd: app.project,
      env: { ...app.env, TILLER_CHILD: "1" },
    }).catch((error) => error);
    assert.match(asAgent.stderr, /Only the user can land tasks/);
    assert.equal((await app.cli("land", "--dry-run")).stdout, `${a}\n${bad}\n`);

    const { code, stdout, stderr } = await app.cli("land", "--check", app.check);
    assert.equal(code, 1);
    assert.match(stdout, new RegExp(`^landed +${a}  a\nfailed +${bad}  bad\n.*could not mend.*bad.txt:BROKEN`, "s"));
    assert.match(stderr, new RegExp(`Left out, unless you name them: ${half}.*Landed 1 of 2`, "s"));
    assert.equal(app.git("status", "--porcelain"), "?? a.txt");
    const undone = await app.cli(.../tiller (land --undo \S+)/.exec(stderr)[1].split(" "));
    assert.deepEqual([undone.code, app.git("status", "--porcelain")], [0, ""]);
  });

  it("is only proposed by the Router, and refuses what cannot land", async () => {
    const working = gate();
    const scripts = {
      router: [callTool("ProposeLanding", {}), (request) => say(resultsIn(request)[0])],
      a: adds("a"),
      empty: [say("Done: there was nothing to do.")],
      slow: [callTools(bash("touch half.txt")), { ...say("Done."), until: working.until }],
    };
    await using app = await startTasks(scripts);
    const [a, empty] = await app.finish("a", "empty");
    const slow = await app.startWorker("slow");
    await slow.nextWords();
    await app.ask("Land what is ready.");
    assert.deepEqual((await app.nextEvent("landing.proposed")).tasks, [{ sessionId: a, title: "a" }]);
    assert.deepEqual([(await app.request("landing/list", {})).items, app.git("status", "--porcelain")], [[], ""]);

    const inPlace = await app.openSession();
    const kindOf = async (id) => (await app.refusal("landing/start", { sessionIds: [a, id], confirm: true })).kind;
    assert.deepEqual(
      [await kindOf(slow.workerId), await kindOf(inPlace.sessionId), await kindOf("gone")],
      ["turnRunning", "noWorktree", "notFound"],
    );
    await app.request("turn/cancel", { sessionId: slow.workerId });
    working.open();
    await app.idle();
    assert.equal((await app.taskOf(slow.workerId)).state, "needsYou");
    const landing = await app.land([empty, a, a]);
    assert.deepEqual(
      landing.items.map(({ status, reason }) => reason ?? status),
      ["It has no changes to land.", "landed"],
    );
    assert.equal((await app.refusal("turn/start", { sessionId: landing.landingId, text: "hi" })).kind, "readOnly");
    assert.equal(execSync("ls", { cwd: app.project }).toString(), "a.txt\ncheck.sh\nshop.txt\n");
  });
});
