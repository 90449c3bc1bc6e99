import assert from "node:assert/strict";
import { say } from "../support/tiller";
import { bash, startWork, write } from "../support/work";

async function ask(app, sessionId, text) {
  await app.request("session/subscribe", { sessionId });
  const { turnId } = await app.request("turn/start", { sessionId, text });
  await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
  return app.model.lastText();
}

describe("the session tree", () => {
  it("forks from a message without touching the original, its files or git, and outlives it", async () => {
    await using app = await startWork({ git: true });
    const { sessionId } = app;
    app.plan(write("bird", "x"));
    await app.run("a sparrow");
    await app.run("an owl");
    const { items } = await app.request("session/messages", { sessionId });
    assert.deepEqual(
      items.map(({ text }) => text),
      ["a sparrow", "Done.", "an owl", "Done."],
    );
    const before = await app.state();

    const fork = await app.request("session/fork", {
      sessionId,
      messageId: items[1].messageId,
      permissionMode: "plan",
    });
    assert.deepEqual([await app.state(), app.exists("bird"), app.git("branch", "--list")], [before, true, "* main"]);
    await app.request("session/archive", { sessionId });
    await app.request("session/delete", app.sure);
    const text = await ask(app, fork.sessionId, "which bird?");
    assert.match(text, /a sparrow.*Created bird.*Plan mode.*which bird\?$/s);
    assert.doesNotMatch(text, /owl/);
    assert.equal((await app.request("session/tree", { sessionId: fork.sessionId })).branches.length, 1);
  });

  it("cuts only where every call has its result", async () => {
    await using app = await startWork({ session: { permissionMode: "default" } });
    const { sessionId } = app;
    app.plan(bash("make"));
    await app.start("build it");
    const { id: messageId } = await app.nextEvent("model.replied");
    const { approvalId } = await app.nextEvent("approval.requested");
    assert.equal((await app.refusal("session/fork", { sessionId, messageId })).kind, "turnRunning");
    assert.equal((await app.refusal("session/fork", { sessionId, messageId: "1" })).kind, "notFound");
    assert.match(
      await ask(app, (await app.request("session/fork", { sessionId })).sessionId, "well?"),
      /build it\nwell\?$/,
    );

    await app.request("approval/resolve", { approvalId, decision: "deny" });
    await app.nextEvent("turn.ended");
    assert.match(
      await ask(app, (await app.request("session/clone", { sessionId, messageId })).sessionId, "well?"),
      /denied this call\.\nwell\?$/,
    );
  });

  it("carries a compaction into a fork", async () => {
    await using app = await startWork({ aside: () => say("It was about a sparrow.") });
    await app.run(`a sparrow ${"chirp ".repeat(2000)}`);
    await app.run("/compact");
    await app.run("an owl");
    const text = await ask(app, (await app.request("session/fork", { sessionId: app.sessionId })).sessionId, "well?");
    assert.match(text, /It was about a sparrow.*an owl/s);
    assert.doesNotMatch(text, /chirp/);
  });

  it("shows forks and rewound stretches with labels and summaries, by slash command too", async () => {
    await using app = await startWork({
      aside: ({ messages }) => say(/owl/.test(messages[0].text) ? "Tried an owl." : "Only a sparrow."),
    });
    const { sessionId } = app;
    const slash = async (text) =>
      (await app.run(text)) && app.events.findLast(({ type }) => type === "command.finished");
    await app.run("a sparrow");
    const [, number] = /`(\d+)` Tiller: Done/.exec((await slash("/session tree")).text);
    await app.run("an owl");
    const { opens: forkId } = await slash(`/session fork ${number}`);
    await slash(`/session clone ${number}`);
    await slash("/Session label *main*");
    assert.match((await slash("/session fork 999")).text, /no message "999"/);
    await app.restore(1, "conversation");
    await app.run("a crow");

    assert.match(
      (await slash("/session summarise")).text,
      /\\\*main\\\*.*this one.*\n {2}- \*\*Rewound\*\*: Tried an owl\.\n {2}- \*\*Fork\*\*: Only a sparrow\./,
    );
    const requests = app.model.requests.length;
    const { branches } = await app.request("session/summarise", { sessionId });
    assert.deepEqual([app.model.requests.length, branches[2].branchId], [requests, forkId]);

    await app.restore(branches[1].branchId, "conversation");
    const after = (await app.request("session/tree", { sessionId })).branches;
    assert.deepEqual(
      after.map(({ kind, latest }) => `${kind}: ${latest}`),
      ["session: an owl", "rewound: a crow", "session: a sparrow"],
    );
  });

  it("gives the fork of a worktree session a worktree of its own, with the unapplied changes", async () => {
    await using app = await startWork({ files: { a: "a" }, git: true, session: { autoWorktree: true } });
    await app.act(bash("echo one > a; echo new > b"));
    const fork = await app.request("session/fork", { sessionId: app.sessionId });
    await app.request("diff/discard", app.sure);
    assert.deepEqual(
      (await app.request("diff/get", { sessionId: fork.sessionId })).files.map(({ path }) => path),
      ["a", "b"],
    );
    assert.ok((await ask(app, fork.sessionId, "where?")).includes(`Working folder: ${fork.workDir}`));
  });
});
