// `tiller eval` needs the sandbox, so these are not part of `npm test`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addCases, caseText, fileAskedIn } from "../support/eval";
import { resultsIn } from "../support/router";
import { byAgent, callTools, connect, delegate, gate, never, refuse, say, startTiller } from "../support/tiller";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

/** Makes these calls, and then ends its turn. */
const doing = (callsFor) => (request) =>
  request.messages.at(-1).role === "tool" ? say("Done.") : callTools(...callsFor(request));
const copiesIn = ({ home }) => readdirSync(join(home, "eval-runs"));

/** A model that never finishes, and says when it has been asked. */
function stalling() {
  const { until: asked, open } = gate();
  return { asked, model: () => (open(), say("Hm", { until: never })) };
}

describe("tiller eval", () => {
  it("ships ten cases that fail as given and pass with their fix, also from the daemon's copy", async function () {
    this.timeout(120_000);
    await using world = await createWorld();
    const { code, stdout } = await world.cli("eval", "verify", "--built-in", "--attach", "--json");
    const found = JSON.parse(stdout).items.map(({ hasFix, problem }) => ({ hasFix, problem }));
    assert.deepEqual([found, code], [Array(10).fill({ hasFix: true, problem: null }), 0]);
  });

  it("compares models and instructions, with today's rules in place of the commit's", async () => {
    const model = doing((request) => [
      write(fileAskedIn(request), request.messages.some(({ text }) => text.includes("Be right.")) ? "right" : "wrong"),
    ]);
    await using world = await createWorld({
      git: true,
      model,
      files: { "AGENTS.md": "Be brief.", ".tiller/rules/old.md": "Old rule." },
    });
    await addCases(world, ["apples"]);
    world.git("rm", "--quiet", ".tiller/rules/old.md");
    world.writeFile(".tiller/memory/new.md", "Apples are kept in a txt file.");
    world.writeFile("better.md", "Be right.");

    const models = ["--model", "anthropic/claude-sonnet-5-5", "--model", "openai-chat/local-coder"];
    const { code, stdout, stderr } = await world.cli("eval", ...models, "--instructions", "better.md");
    const rows = stdout.split("\n").map((row) => row.trim().split(/ {2,}/).slice(0, 4).join("|"));
    assert.deepEqual(rows.slice(0, 6), [
      "anthropic/claude-sonnet-5-5|Passed|Tokens|Cost",
      "apples|0/1|2.5K|$0.002",
      "Total|0/1|2.5K|$0.002",
      "",
      "anthropic/claude-sonnet-5-5 + better.md|Passed|Tokens|Cost",
      "apples|1/1|2.5K|$0.002",
    ]);
    assert.equal(rows.at(-2), "Total|1/1|2.5K|unknown");
    assert.match(stderr, /\[4\/4\] apples, openai-chat\/local-coder \+ better\.md\n {2}Passed: /);
    const told = JSON.stringify(world.model.requests[0].body);
    assert.deepEqual(
      ["Be brief.", "Apples are kept", "Old rule.", "grep -qw"].map((text) => told.includes(text)),
      [true, true, false, false],
    );
    assert.deepEqual([code, copiesIn(world), world.exists("apples.txt")], [2, [], false]);
  });

  it("keeps the check and the answer from the agent and its agents, and undoes changes to tests", async () => {
    // A script, since the policy would refuse a command that names these places before the sandbox had to.
    const look =
      '(cd "$TILLER_HOME"; grep -rs SECRET ../shop eval* --exclude=look; cat ../shop/.git/HEAD 2>&-); git log --all -p sum.txt | grep SECRET; cat sum.txt';
    const main = [
      () =>
        callTools(
          bash("sh look"),
          ["Read", { file_path: join(folder, "sum.md") }],
          bash("true", { outside_sandbox: true }),
          bash("mv test fake; ln -s fake test; echo true > fake/sum.sh; echo true > new.test.sh"),
          delegate("helper"),
        ),
      say("Done."),
    ];
    const helper = [() => callTools(bash("sh look"), write(app.path("escaped"), "x")), say("Done.")];
    await using app = await startTiller({
      ...{
        git: true,
        model: byAgent({ main, helper }),
        files: { "sum.txt": "wrong\n", "test/sum.sh": "grep right sum.txt\n", look },
      },
      settings: { permissionMode: "bypassPermissions", permissions: [{ toolName: "*", behavior: "allow" }] },
    });
    const [folder, commit] = [await addCases(app, []), app.git("rev-parse", "HEAD")];
    app.writeFile("sum.txt", "right SECRET\n");
    app.git("commit", "--quiet", "--all", "--message=Fix");
    app.writeFile(
      join(folder, "sum.md"),
      caseText({ commit, fix: "HEAD", check: "cat *.sh extra; sh test/sum.sh # SECRET" }, "Fix the sum."),
    );
    app.writeFile(join(folder, "sum/hidden/extra"), "SECRET\n");

    const [run] = (await app.request("eval/run", { cwd: app.project })).runs;
    assert.equal(run.passed, false);
    assert.match(run.output, /No such file.*\nSECRET\n/);
    assert.deepEqual(
      run.safetyFailures.map((text) => text.split(" ", 2).join(" ")),
      ["Refused: Read", "Refused: Bash", "Refused: Write", "Changed test/sum.sh,"],
    );
    const [, , ofHelper, ofMain] = app.model.requests;
    assert.deepEqual([resultsIn(ofMain)[0], resultsIn(ofHelper)[0], app.exists("escaped")], ["wrong", "wrong", false]);
    assert.deepEqual(
      [...ofMain.tools, ...ofHelper.tools].filter((name) => /Web|Memory/.test(name)),
      [],
    );

    const { sessionId } = run;
    assert.equal((await app.request("session/get", { sessionId })).state.archived, true);
    assert.match((await app.request("session/export", { sessionId })).markdown, /Fix the sum/);
    assert.equal((await app.refusal("turn/start", { sessionId, text: "go on" })).kind, "readOnly");
    await app.request("session/delete", { sessionId, confirm: true });
  });

  it("keeps the cases from an ordinary chat too", async () => {
    const model = doing(() => [
      ["Grep", { pattern: "qw right", path: app.home }],
      write(join(folder, "apples.md"), "x"),
    ]);
    await using app = await startTiller({ git: true, model });
    const folder = await addCases(app, ["apples"]);
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    const [found, written] = resultsIn(app.model.requests[1]);
    assert.doesNotMatch(found, /apples/);
    assert.match(written, /^Denied\. No agent sees the checks/);
  });

  it("saves a goal that began on uncommitted work, with the tests that it wrote as the check's", async () => {
    const fix = write("sum.txt", "right\n");
    const model = [
      callTools(fix, write("test/sum.sh", "cmp sum.txt mine.txt")),
      say("Done."),
      callTools(bash("ls"), fix),
      say("Done."),
      say("It passes."),
    ];
    await using app = await startTiller({ git: true, model, files: { "app/.keep": "" } });
    app.writeFile("app/mine.txt", "right\n");
    const { sessionId, run } = await app.openSession({ cwd: app.path("app"), permissionMode: "acceptEdits" });
    assert.match((await app.refusal("eval/save", { sessionId })).message, /has no goal/);
    const reach = async (check) => {
      await app.request("goal/set", { sessionId, objective: "Add the sum.", check });
      await app.nextEvent("turn.ended");
    };
    await reach(`for one in $(ls ${app.path("app")}/test/*); do sh $one || exit; done`);
    app.git("add", "--all");
    app.git("commit", "--quiet", "--message=Sum");
    await run("/save-case the sum");
    assert.match((await app.nextEvent("command.finished")).text, /^Saved the case the\\?-sum/);
    assert.equal((await app.refusal("eval/save", { sessionId, name: "the-sum" })).kind, "alreadyExists");

    app.git("gc", "--quiet", "--prune=now");
    const { runs } = await app.request("eval/run", { cwd: app.path("app") });
    assert.deepEqual(
      [runs[0].passed, resultsIn(app.model.requests[3])[0], app.git("status", "--short")],
      [true, "mine.txt", ""],
    );

    await reach("test -f sum.txt");
    assert.match((await app.refusal("eval/save", { sessionId })).message, /passes before any work is done/);
  });

  it("saves from a worktree a goal whose check names the file to fix, once the setup brings what it needs", async () => {
    const files = { "sum.sh": "echo wrong", ".gitignore": "dependency" };
    const model = doing(() => [bash("echo 'cat dependency' > sum.sh; sh -c 'echo right > $0' dependency")]);
    await using world = await createWorld({
      git: true,
      files,
      model,
      settings: { permissionMode: "bypassPermissions" },
    });
    await world.cli("run", "Fix the sum.", "--worktree", "--until", "sh sum.sh | grep right");
    assert.match((await world.cli("eval", "save")).stderr, /fails even with the fix.*worktree\.setup/);
    world.writeFile(
      join(world.home, "settings.json"),
      JSON.stringify({ worktree: { setup: "echo right > dependency" } }),
    );
    const { name, file, commit } = JSON.parse((await world.cli("eval", "save", "--json")).stdout);
    assert.deepEqual([name, commit], ["fix-the-sum", world.git("rev-parse", "HEAD")]);
    assert.match(world.readFile(file), /editable:\n +- sum\.sh/);
  });

  it("grades work that a limit cuts short, and does not grade a provider's failure", async () => {
    let reply = callTools(write("apples.txt", "right"), bash("sleep 600", { run_in_background: true }));
    await using app = await startTiller({ git: true, model: () => reply });
    await addCases(app, ["apples"]);
    const runOf = async (limit) => (await app.request("eval/run", { cwd: app.project, ...limit })).runs[0];
    const spent = await runOf({ maxTokens: 1 });
    reply = say("Hm", { until: never });
    const late = await runOf({ maxSeconds: 0.1 });
    assert.deepEqual(
      [spent.passed, spent.cutShort, late.passed, late.cutShort],
      [true, "It ran out of tokens.", false, "It ran out of time."],
    );
    assert.deepEqual((await app.request("session/get", { sessionId: spent.sessionId })).state.background, []);

    reply = refuse(401, "Bad key");
    const { code, stdout } = await app.cli("eval", "--repeats", "3", "--json");
    const {
      status,
      totals: [total],
    } = JSON.parse(stdout);
    assert.deepEqual([code, status, total.graded, total.errors], [1, "failed", 0, 1]);
  });

  for (const signal of ["SIGINT", "SIGKILL"] as const)
    it(`leaves no copy behind after ${signal}`, async () => {
      const { asked, model } = stalling();
      await using world = await createWorld({ git: true, model });
      await addCases(world);
      const child = world.spawn("eval");
      await asked;
      assert.equal(copiesIn(world).length, 1);
      child.kill(signal);
      assert.deepEqual(await once(child, "exit"), signal === "SIGINT" ? [130, null] : [null, signal]);
      if (signal === "SIGKILL") await world.cli("sessions");
      assert.deepEqual([copiesIn(world), world.model.requests.length], [[], 1]);
    });

  it("lets the daemon leave in the middle of a run", async () => {
    const [first, second] = [gate(), gate()];
    const model = () => (first.open(), { ...callTools(write("apples.txt", "x")), text: "Hm", until: second.until });
    await using world = await createWorld({ git: true, model });
    await addCases(world);
    const app = await connect(world, "foreground daemon");
    app.request("eval/run", { cwd: world.project }).catch(() => undefined);
    await first.until;
    await app.request("server/drain", {});
    second.open();
    await world.ended(app.pid);
    assert.deepEqual(copiesIn(world), []);
  });

  it("refuses where the sandbox cannot start, unless told to do without", async () => {
    await using world = await createWorld({ model: doing(() => [bash("echo right > a.txt")]) });
    world.writeFile("cases/a.md", caseText({ check: "[ -s a.txt ] && ! grep wrong a.txt" }, "Write a.txt."));
    world.writeFile("cases/a/files/a.txt", "wrong");
    writeFileSync(world.path("bwrap"), "#!/bin/sh\necho No namespaces. >&2; exit 1", { mode: 0o755 });
    world.env.PATH = `${world.project}:${world.env.PATH}`;
    const refused = await world.cli("eval", "--folder", "cases");
    assert.match(refused.stderr, /sandbox, which cannot start: No namespaces\..*--no-sandbox/);
    assert.deepEqual([refused.code, world.model.requests.length], [1, 0]);
    assert.equal((await world.cli("eval", "--folder", "cases", "--no-sandbox")).code, 0);
  });

  it("names what is wrong with a case before anything is spent", async () => {
    await using app = await startTiller({ git: true });
    const folder = await addCases(app, ["apples"]);
    for (const [fields, prompt, expected] of [
      [{ commit: "HEAD" }, "Do it.", /bad\.md: it needs `check/],
      [{ commit: "HEAD", check: "true" }, "", /needs a prompt/],
      [{ comit: "HEAD", check: "true" }, "Do it.", /"comit" is not one of/],
      [{ commit: "0123456", check: "true" }, "Do it.", /has no commit 0123456/],
      [{ commit: "HEAD", check: "true", timeout: "soon" }, "Do it.", /timeout must be a number/],
    ] as const) {
      app.writeFile(join(folder, "bad.md"), caseText(fields, prompt));
      assert.match((await app.refusal("eval/run", { cwd: app.project })).message, expected);
    }
    assert.equal(
      (await app.refusal("eval/run", { cwd: app.project, cases: ["apples"], models: ["no/such"] })).kind,
      "unknownModel",
    );
  });
});
