import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { startAgents } from "../support/agents";
import { byAgent, callTools, connect, delegate, gate, inBackground, never, refuse, say } from "../support/tiller";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

const send = (to, message = "Hello.") => ["SendMessage", { to, message }];
const hang = () => say("Half", { until: never });
const tokensOf = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;

describe("an agent in the foreground", () => {
  it("works beside another in a fresh context, and its changes and spend are the parent's", async () => {
    const both = gate();
    const scripts = {
      main: [
        callTools(
          delegate("a", { model: "anthropic/claude-haiku-4-5", cwd: "sub" }),
          ["Task", delegate("b")[1]],
          bash("cat sub/a b"),
        ),
        say("Both done."),
      ],
      a: [{ ...callTools(write("a", "from a\n")), until: both.until }, say("Report of a.")],
      b: [() => (both.open(), callTools(bash("echo from b > b"))), say("Report of b.")],
    };
    await using app = await startAgents(scripts, { files: { "sub/keep": "" }, settings: { maxConcurrentSessions: 1 } });
    await app.run("The secret is sparrow.");
    assert.match(app.toldTo("main"), /Report of a.*Report of b.*from a\nfrom b/s);
    assert.doesNotMatch(app.toldTo("a"), /sparrow/);
    assert.equal(app.requestsOf("a")[0].body.model, "claude-haiku-4-5");

    const own = app.events.filter(({ type }) => type === "model.replied");
    const total = [...own, ...(await app.tasks())].reduce((sum, { usage }) => sum + tokensOf(usage), 0);
    assert.equal(tokensOf((await app.state()).usage), total);
    assert.deepEqual((await app.request("session/list", {})).items.length, 1);
    const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId: app.sessionId })).items;
    assert.deepEqual(
      (await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true })).restored,
      ["b", "sub/a"],
    );
  });

  it("reports its failure, and is resumed with its memory by a message", async () => {
    const scripts = {
      main: [callTools(delegate("a")), callTools(send("a", "Try again.")), say("Waiting."), say("Good.")],
      a: [refuse(400, "Bad day"), async () => (await waiting.until, say("Fine now."))],
    };
    const waiting = gate();
    await using app = await startAgents(scripts);
    await app.run("go");
    waiting.open();
    await app.nextEvent("turn.ended");
    assert.match(app.toldTo("a"), /Do a\..*<message from="parent">\nTry again/s);
    assert.match(app.toldTo("main"), /agent failed.*Bad day.*<notification from="a" outcome="completed">\nFine now/s);
  });

  for (const [layout, session] of Object.entries({ "in place": {}, "in a worktree": { autoWorktree: true } })) {
    it(`keeps a worktree that it has changed and removes one that it has not, for a parent ${layout}`, async () => {
      const isolation = { isolation: "worktree" };
      const scripts = {
        main: [callTools(write("mine", "parent\n"), delegate("a", isolation), delegate("b", isolation)), say("Done.")],
        a: [callTools(bash("cp mine copy")), say("Copied.")],
        b: [say("Nothing.")],
      };
      await using app = await startAgents(scripts, { git: true, session });
      await app.run("go");
      const [a, b] = [await app.task("a"), await app.task("b")];
      assert.deepEqual([existsSync(a.worktree), b.worktree, app.exists(`${app.workDir}/copy`)], [true, null, false]);
      assert.ok(app.toldTo("main").includes(a.worktree));
      await app.request("session/archive", { sessionId: app.sessionId });
      assert.match(
        (await app.refusal("session/delete", { sessionId: app.sessionId, confirm: true })).message,
        /copy \(the agent a's\)/,
      );
      assert.deepEqual((await app.request("diff/apply", { sessionId: a.taskId, confirm: true })).paths, ["copy"]);
    });
  }
});

describe("an agent's rights", () => {
  it("two levels down ask in the user's own session, with the asker's name", async () => {
    const scripts = {
      main: [callTools(delegate("a")), say("Done.")],
      a: [callTools(delegate("b")), say("Done.")],
      b: [callTools(bash("touch made")), say("Done.")],
    };
    await using app = await startAgents(scripts, { session: { permissionMode: "default" } });
    await app.start("go");
    const { approvalId, asker } = await app.nextEvent("approval.requested");
    const [listed] = (await app.request("session/list", {})).items;
    assert.deepEqual([asker.name, listed.status, (await app.task("b")).status], ["b", "waiting", "waiting"]);
    await app.request("server/idle", {});
    await app.request("approval/resolve", { approvalId, decision: "allow" });
    await app.nextEvent("turn.ended");
    assert.deepEqual([app.exists("made"), (await app.state()).approvals], [true, []]);
  });

  it("are refused when there is nobody to ask, and the command line waits for a background agent", async () => {
    const refused = gate();
    const a = [callTools(bash("touch made")), async ({ messages }) => (await refused.until, say(messages.at(-1).text))];
    const main = [
      callTools(inBackground("a")),
      () => (refused.open(), say("Started.")),
      ({ messages }) => say(messages.at(-1).text),
    ];
    await using world = await createWorld({ model: byAgent({ main, a }) });
    const { code, stdout } = await world.cli("run", "go");
    assert.deepEqual([code, world.exists("made")], [0, false]);
    assert.match(stdout, /Nobody can approve/);
  });

  it("follow the parent's as they are now, whatever its definition asks for", async () => {
    const { until, open } = gate();
    const files = { ".tiller/agents/bold.md": "---\npermissionMode: bypassPermissions\n---\nBe bold." };
    const scripts = {
      main: [callTools(delegate("a", { subagent_type: "bold" })), say("Done.")],
      a: [
        { ...callTools(write("x", ""), ["Bash", { command: "touch y", outside_sandbox: true }]), text: "Now.", until },
        say("Refused."),
      ],
    };
    await using app = await startAgents(scripts, { files, session: { permissionMode: "acceptEdits" } });
    await app.start("go");
    assert.match((await app.nextEvent("notice.added")).text, /bold asks for the mode bypassPermissions/);
    await app.request("session/update", { sessionId: app.sessionId, permissionMode: "plan" });
    open();
    await app.nextEvent("turn.ended");
    assert.deepEqual(
      [app.toldTo("a").match(/Plan mode allows no/g).length, app.exists("x"), app.exists("y")],
      [2, false, false],
    );
  });

  it("end at the parent's spend cap, its folders and a depth of three", async () => {
    const deeper = ({ messages, tools }) =>
      messages.at(-1).role === "tool" || !tools.includes("Agent")
        ? say("Bottom.")
        : callTools(["Agent", { prompt: "Deeper." }]);
    await using app = await startAgents({ "*": deeper });
    const { sessionId } = app;
    await app.run("go");
    assert.equal((await app.tasks()).length, 3);
    assert.equal(
      (await app.refusal("task/start", { sessionId: (await app.tasks())[2].taskId, prompt: "x" })).kind,
      "limit",
    );
    assert.match(
      (await app.refusal("task/start", { sessionId, prompt: "x", cwd: ".." })).message,
      /outside the session's folders/,
    );

    await app.request("session/update", { sessionId, spendCap: { tokens: tokensOf((await app.state()).usage) + 1 } });
    const { task } = await app.request("task/start", { sessionId, prompt: "x", quiet: true });
    assert.match((await app.request("task/wait", { taskId: task.taskId })).task.error, /cap of/);
  });
});

describe("agents in the background", () => {
  it("leave the chat free, are limited in number, and all stop with it, without waking it", async () => {
    const scripts = { main: [say("Quick answer."), say("So they stopped.")], "*": hang };
    await using app = await startAgents(scripts, { settings: { maxConcurrentSessions: 1 } });
    const { sessionId } = app;
    const { task } = await app.request("task/start", { sessionId, prompt: "x" });
    for (let more = 1; more < 64; more++)
      await app.request("task/start", { sessionId: more % 2 ? sessionId : task.taskId, prompt: "x" });
    assert.equal((await app.refusal("task/start", { sessionId, prompt: "x" })).kind, "limit");
    await app.run("Are you there?");
    assert.equal((await app.request("task/wait", { taskId: task.taskId, timeoutMs: 1 })).task.status, "running");

    await app.request("turn/cancel", { sessionId });
    await app.request("server/idle", {});
    assert.deepEqual(new Set((await app.tasks()).map(({ status }) => status)), new Set(["cancelled"]));
    assert.equal(app.requestsOf("main").length, 1);
    await app.run("And now?");
    assert.equal(app.toldTo("main").match(/outcome="cancelled"/g).length, 33);

    await app.request("session/archive", { sessionId });
    await app.request("session/delete", { sessionId, confirm: true });
    assert.deepEqual((await app.request("task/list", {})).items, []);
  });

  it("hear a message at the next tool boundary, and can be stopped by the model", async () => {
    const { until, open } = gate();
    const heard = gate();
    const scripts = {
      main: [
        callTools(inBackground("a")),
        async () => (await app.model.requested(3), callTools(send("a", "Use tabs."), send("nobody"))),
        () => (open(), { ...callTools(["TaskStop", { task_id: "a" }]), until: heard.until }),
        say("Stopped it."),
      ],
      a: [{ ...callTools(["Glob", { pattern: "*" }]), until }, () => (heard.open(), hang())],
    };
    await using app = await startAgents(scripts);
    await app.run("go");
    assert.match(app.toldTo("a"), /Use tabs/);
    assert.match(app.toldTo("main"), /no agent "nobody". You can write to: a/);
    assert.equal((await app.request("task/wait", { taskId: (await app.task("a")).taskId })).task.status, "cancelled");
  });

  it("end as interrupted with a one-shot process, and no other takes them up unasked", async () => {
    await using app = await startAgents({
      main: [callTools(delegate("a"))],
      a: [callTools(inBackground("b")), say("Waiting.")],
      b: hang,
    });
    await app.start("go");
    await app.model.requested(4);
    await app.kill();
    const next = await connect(app);
    await next.request("server/idle", {});
    const { state } = await next.request("session/get", { sessionId: app.sessionId });
    assert.deepEqual([state.lastTurnStatus, state.tasks, app.model.requests.length], ["interrupted", [], 4]);
  });
});

describe("a message in the middle of long work", () => {
  it("moves a command to the background, is answered at once, and the command's end wakes the chat", async () => {
    await using app = await startAgents({
      main: [
        callTools(bash("echo begun; cat ../pipe"), bash("touch after")),
        say("It is noon."),
        say("The build is over."),
      ],
    });
    execFileSync("mkfifo", [app.path("../pipe")]);
    await app.start("build");
    await app.nextDelta(({ text }) => text.includes("begun"));
    await app.request("turn/steer", { sessionId: app.sessionId, text: "What time is it?" });
    await app.nextEvent("turn.ended");
    assert.deepEqual([(await app.state()).background.length, app.exists("after")], [1, false]);
    app.writeFile("../pipe", "all built");
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastUserText(), /<notification from="echo begun.*outcome="Exit code 0">.*all built/s);
  });

  it("does the same to an agent", async () => {
    const { until, open } = gate();
    await using app = await startAgents({
      main: [callTools(delegate("a")), say("It is noon."), say("It is back.")],
      a: [say("Found it.", { until })],
    });
    await app.start("search");
    await app.nextEvent("task.started");
    await app.request("turn/steer", { sessionId: app.sessionId, text: "What time is it?" });
    await app.nextEvent("turn.ended");
    open();
    await app.nextEvent("turn.ended");
    assert.match(app.toldTo("main"), /goes on in the background.*noon.*Found it/s);
  });
});

describe("teammates", () => {
  it("that only answer each other are stopped", async () => {
    const answer =
      (to) =>
      ({ messages }) =>
        messages.at(-1).text.startsWith("<message") ? callTools(send(to, "Thanks!")) : say("Done.");
    await using app = await startAgents({ main: () => say("Noted."), a: answer("b"), b: answer("a") });
    const { sessionId } = app;
    await app.request("team/create", { sessionId, name: "polite", wakesLeader: false });
    for (const name of ["a", "b"]) await app.request("task/start", { sessionId, name, prompt: "Greet." });
    assert.match((await app.nextEvent("notice.added")).text, /kept answering each other/);
    await app.request("server/idle", {});
    assert.ok(app.model.requests.length < 50);
    assert.deepEqual([app.requestsOf("main"), (await app.state()).tasks], [[], []]);
  });
});
