import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { callTools, connect, never, say, startTiller } from "../support/tiller";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

const files = { "cart.js": "one\ntwo\n", "old.js": "old\n", "keys.pem": "first-secret\n" };
const finding = (more = {}) => [
  "ReportFinding",
  { file_path: "cart.js", line: 2, severity: "low", title: "Off by one", text: "An empty cart throws.", ...more },
];
const answerOf = ({ events }) => events.findLast(({ type }) => type === "command.finished").text;

describe("/review", () => {
  it("has a separate agent that cannot write leave findings, each of which can be fixed or dismissed", async () => {
    await using app = await startTiller({
      git: true,
      files,
      model: [
        callTools(
          write("cart.js", "mine"),
          bash("echo mine > cart.js"),
          finding({ file_path: "other.js" }),
          finding({ line: 9 }),
        ),
        callTools(finding(), finding({ file_path: "a/old.js", line: 1, severity: "high", title: "Still imported" })),
        say("Not ready to merge."),
        say("Fixed."),
      ],
    });
    app.git("rm", "-q", "old.js");
    for (const [name, text] of Object.entries({
      "cart.js": "one\nwrong\n",
      "new.js": "fresh\n",
      "keys.pem": "second-secret\n",
    }))
      app.writeFile(name, text);
    const status = app.git("status", "--porcelain");
    const { sessionId, run, state } = await app.openSession({ permissionMode: "bypassPermissions" });
    assert.equal((await run("/review mind the rounding")).status, "completed");

    const task = app.model.requests[0].messages.at(-1).text;
    assert.match(
      task,
      /uncommitted changes\. The user adds: mind the rounding[^]*1\t one\n\t-two\n2\t\+wrong[^]*\+fresh[^]*1 secret/,
    );
    assert.doesNotMatch(task, /-secret/);
    assert.match(app.model.lastText(), /other\.js is not in the diff[^]*cart\.js has only 2 lines/);
    assert.deepEqual([app.readFile("cart.js"), app.git("status", "--porcelain")], ["one\nwrong\n", status]);
    assert.match(
      answerOf(app),
      /^\*\*2 findings\*\*[^]*1\. \*\*Still imported\*\* \(high\) `old\.js:1`[^]*2\. \*\*Off by one[^]*Not ready/,
    );

    const { findings } = (await state()).codeReview;
    const [gone, wrong] = ["old.js", "cart.js"].map((name) => findings.find(({ path }) => path === name));
    assert.deepEqual([gone.side, wrong.side, wrong.quote], ["before", "after", "wrong"]);
    assert.deepEqual(await app.request("finding/read", { sessionId, contentId: wrong.before }), { text: "one\ntwo\n" });
    const secret = app.git("rev-parse", "HEAD:keys.pem");
    assert.equal((await app.refusal("finding/read", { sessionId, contentId: secret })).kind, "notFound");
    await app.request("finding/dismiss", { sessionId, findingId: gone.findingId });
    await app.request("finding/fix", { sessionId, findingId: wrong.findingId });
    await app.nextEvent("turn.ended");
    assert.match(
      app.model.lastUserText(),
      /path="cart\.js" lines="2">\nwrong\n[^]*An empty cart throws[^]*Fix this finding/,
    );
    assert.match(app.model.lastText(), /had another agent review/);
    assert.deepEqual((await state()).codeReview.findings, []);
  });

  it("takes a branch, a commit, a range or a pull request, and checks none of them out", async () => {
    const world = await createWorld({ git: true, files, model: () => say("Fine.") });
    const { git, writeFile, base } = world;
    const commit = (name) => (
      writeFile(name, `${name}\n`),
      git("add", "."),
      git("commit", "-m", `Add ${name}`),
      git("rev-parse", "HEAD")
    );
    git("branch", "-M", "main");
    git("switch", "-qc", "feature/cart");
    const first = commit("f1.js");
    commit("f2.js");
    git("switch", "-q", "main");
    const tip = commit("m.js");
    const remote = join(base, "acme/shop.git");
    git("clone", "-q", "--bare", ".", remote);
    git("remote", "add", "upstream", remote);
    const proposed = git("-C", remote, "commit-tree", "-p", tip, "-m", "Revert", `${tip}^^{tree}`);
    git("-C", remote, "update-ref", "refs/pull/7/head", proposed);
    const request = {
      number: 7,
      title: "Revert",
      url: "https://code.example/acme/shop/pull/7",
      baseRefOid: tip,
      headRefOid: proposed,
    };
    writeFile(
      "../bin/gh",
      `#!/bin/sh\n[ "$3" = 7 ] || { echo "no pull request $3" >&2; exit 1; }\necho '${JSON.stringify(request)}'\n`,
    );
    chmodSync(join(base, "bin/gh"), 0o755);
    world.env.PATH = `${join(base, "bin")}:${world.env.PATH}`;
    await using app = { ...world, ...(await connect(world)) };
    const { run } = await app.openSession();
    async function reviewed(args) {
      const { error } = await run(`/review ${args}`);
      if (error) return error.message;
      return [...app.model.lastUserText().matchAll(/^diff --git a\/(\S+)/gm)].map(([, name]) => name).join();
    }

    const refs = git("for-each-ref");
    assert.equal(await reviewed(""), "m.js");
    assert.equal(await reviewed("feature/cart for leaks"), "f1.js,f2.js");
    assert.match(app.model.lastUserText(), /The user adds: for leaks[^]*another version/);
    assert.equal(await reviewed(`commit ${first.slice(0, 8)}`), "f1.js");
    assert.equal(await reviewed(`${first}..feature/cart`), "f2.js");
    assert.equal(await reviewed("HEAD~1"), "cart.js,old.js");
    assert.equal(await reviewed("#7"), "m.js");
    assert.match(answerOf(app), /^\*\*No findings\*\* in pull request \\#7 \(Revert\)\.\n\nFine\.$/);
    assert.match(await reviewed("PR 8"), /no pull request 8/);
    assert.match(await reviewed("feature/crat"), /no branch or commit "feature\/crat"/);
    assert.deepEqual([git("for-each-ref"), git("status", "--porcelain")], [refs, ""]);

    git("switch", "-q", "feature/cart");
    writeFile("draft.js", "draft\n");
    assert.equal(await reviewed("main"), "draft.js,f1.js,f2.js");
    // The local main branch is now behind its remote, which has taken the first commit.
    git("update-ref", "refs/remotes/origin/main", first);
    assert.equal(await reviewed("main"), "draft.js,f2.js");
  });

  it("stops its reviewer with the turn", async () => {
    await using app = await startTiller({ git: true, files, model: [say("Reading.", { until: never })] });
    const { sessionId, start } = await app.openSession();
    await start("/review");
    await app.model.requested(1);
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    assert.equal((await app.nextEvent("task.ended")).outcome, "cancelled");
  });
});
