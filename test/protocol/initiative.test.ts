import assert from "node:assert/strict";
import { json, startInitiative } from "../support/initiative";
import { startRouter, textOf } from "../support/router";
import { callTools, connect, gate, never, say } from "../support/tiller";
import { bash, editLine, lines, write } from "../support/work";

const wait = json({ action: "wait", reason: "Nothing to do." });
const work = (title) => json({ action: "work", title, text: `Do it: ${title}.`, reason: "It has no tests." });
const share = (level, text) => json({ action: "share", level, title: "News", text });
const happen = (app, text) => app.ingest(text, { threadId: text }).then(app.idle).then(app.tick);

describe("initiative in the server", () => {
  it("is off until the user turns it on for a project", async () => {
    await using app = await startRouter({ chat: [say("Done.")] });
    const cwd = app.project;
    await (await app.openSession()).run("Go.");
    assert.deepEqual(await app.request("initiative/presence", { cwd, opened: true }), { enabled: false });
    assert.equal((await app.refusal("initiative/tick", { cwd })).kind, "unavailable");
    const { options, observations } = await app.request("initiative/get", { cwd });
    assert.deepEqual([options.enabled, observations, app.model.requests.length], [false, [], 1]);
  });

  it("starts a worker for a newly opened project, leaves it for review, and does not start covered work", async () => {
    await using app = await startInitiative(
      {
        decider: [work("Add tests"), work("Cover the cart"), wait],
        "add-tests": [callTools(write("cart.test.js", "test\n")), say("A test is there.")],
        coverage: [json({ covered: true, reason: "Add tests has it." })],
        chat: [say("It is a shop.")],
      },
      { workTokens: 50_000 },
      { settings: { permissionMode: "bypassPermissions" } },
    );
    await app.tick();
    const { workerId } = await app.report("add-tests");
    assert.match(textOf(app.requestsOf("decider")[0]), /project_opened.*README: # Shop/);
    assert.deepEqual([(await app.stateOf(workerId)).modeLimit, app.exists("cart.test.js")], ["acceptEdits", false]);
    assert.deepEqual(
      (await app.needs()).map(({ kind }) => kind),
      ["review"],
    );
    await app.call("initiative/presence", { opened: true });
    await app.tick();
    assert.equal(app.requestsOf("decider").length, 1);

    await (await app.openSession()).run("What is this?");
    const { decisions, actions, spent } = await app.tick();
    assert.match(textOf(app.requestsOf("decider")[1]), /turn_finished.*Asked: What is this\?.*Answer: It is a shop\./);
    assert.match(textOf(app.requestsOf("coverage")[0]), /Add tests \(completed\).*Cover the cart/s);
    assert.deepEqual(decisions[0].admission, { admitted: false, covered: true, reason: "Add tests has it." });
    assert.deepEqual(
      actions.map((action) => [action.status, action.tokens, action.workerId]),
      [["completed", 3 * 1250, workerId]],
    );
    assert.equal(spent, 6 * 1250);
  });

  it("shares to the inbox, a digest and the one conversation, where it does not speak while muted or typed into", async () => {
    const secret = share("inbox", `The key is sk-ant-api03-${"aB3x".repeat(12)}.`);
    await using app = await startInitiative(
      {
        decider: [
          secret,
          share("inbox", "A key is in the README."),
          share("digest", "Old news."),
          json({ action: "ask", text: "Which shop?" }),
          share("chat", "Later."),
        ],
        dispatch: say("No work."),
        router: [say("Noted.")],
      },
      { muted: true },
    );
    await app.tick();
    await happen(app, "Deployed");
    const muted = await happen(app, "Rolled back");
    assert.match(textOf(app.requestsOf("decider")[2]), /A trigger came from ci, and nobody has taken it up.*Deployed/);
    assert.deepEqual(
      muted.inbox.map(({ level, text }) => `${level}: ${text}`),
      ["digest: Old news.", "inbox: A key is in the README."],
    );
    assert.equal(muted.actions[0].status, "queued");
    await app.call("initiative/read", { shareIds: [muted.inbox[0].shareId] });
    assert.deepEqual(
      (await app.status()).inbox.map(({ isRead }) => isRead),
      [true, false],
    );

    await app.call("initiative/configure", { muted: false }).then(app.tick);
    assert.equal((await app.nextEvent("initiative.shared")).share.isQuestion, true);
    await app.ask("The small one.");
    assert.match(textOf(app.requestsOf("router")[0]), /Which shop\?.*The small one\./s);
    await app.call("initiative/presence", { typing: true });
    assert.equal((await happen(app, "Deployed again")).actions[0].status, "queued");
  });

  it("stops a worker at its share of the budget, and asks no model once the day's is spent", async () => {
    let reads = 0;
    await using app = await startInitiative(
      {
        decider: [work("Big")],
        big: () => callTools(["Read", { file_path: "README.md", offset: ++reads }]),
        chat: say("Yes."),
      },
      { dailyTokens: 12_000, workTokens: 10_000 },
    );
    await app.tick();
    assert.match((await app.report("big")).text, /cap of 10000 tokens is reached/);
    await (await app.openSession()).run("Hello?");
    const { spent, observations, actions } = await app.tick();
    assert.deepEqual(
      [spent, observations.length, actions[0].status, app.requestsOf("decider").length],
      [11_250, 1, "failed", 1],
    );
  });

  it("does not take a task that its worker could not do for completed", async () => {
    await using app = await startInitiative({
      decider: [work("Hard"), work("Again")],
      hard: [say("Not done: the API is gone.")],
      coverage: [json({ covered: true, reason: "It was tried." })],
      chat: [say("Yes.")],
    });
    await app.tick();
    await app.report("hard");
    await (await app.openSession()).run("Hello?");
    assert.equal((await app.tick()).actions[0].status, "failed");
    assert.match(textOf(app.requestsOf("coverage")[0]), /Hard \(notDone\)/);
  });

  it("stops its worker when it is turned off", async () => {
    const working = gate();
    await using app = await startInitiative({
      decider: [work("Long")],
      long: [() => (working.open(), say("Working", { until: never }))],
    });
    await app.tick().then(() => working.until);
    await app.call("initiative/configure", { enabled: false });
    assert.equal((await app.report("long")).outcome, "cancelled");
  });

  it("is run by one process, and after a crash has the user review what was under way", async () => {
    const working = gate();
    await using app = await startInitiative({
      decider: [work("Long")],
      long: [() => (working.open(), say("Working", { until: never }))],
    });
    const [other, cwd] = [await connect(app), app.project];
    await app.tick().then(() => working.until);
    assert.match((await other.refusal("initiative/tick", { cwd })).message, /Another Tiller process/);
    await app.kill();

    const [action] = (await other.request("initiative/tick", { cwd })).actions;
    assert.equal(action.status, "needs_review");
    const needs = async () => (await other.request("need/list", {})).items.flatMap(({ actionId }) => actionId ?? []);
    assert.deepEqual(await needs(), [action.id]);
    await other.request("initiative/review", { cwd, actionId: action.id, outcome: "cancelled" });
    assert.deepEqual([await needs(), app.requestsOf("long").length], [[], 1]);
  });
});

describe("learning in the server", () => {
  it("reflects on denials, dropped hunks, comments, rewinds and failed checks, and only proposes", async () => {
    const evidence = json({ outcome: "need_evidence" });
    const lessons = [];
    await using app = await startInitiative(
      {
        chat: [
          ...[
            callTools(bash("npm install"), editLine("a.txt", 2, "var a;"), editLine("a.txt", 19, "let b;")),
            say("Done."),
          ],
          ...[say("Noted."), say("Tried."), say("Tried again.")],
        ],
        reviewer: () => lessons.shift() ?? evidence,
      },
      { proactive: false, cooldownSeconds: 3600 },
      { files: { "a.txt": lines() } },
    );
    const { sessionId, start } = await app.openSession({ permissionMode: "acceptEdits" });
    await start("Modernise it.");
    await app.answer("deny", { note: "We use pnpm." }).then(app.idle);
    const [{ hunks }] = (await app.request("diff/get", { sessionId })).files;
    await app.request("diff/discard", { sessionId, hunkIds: [hunks[0].hunkId], confirm: true });
    await app.request("comment/add", {
      sessionId,
      path: "a.txt",
      side: "after",
      startLine: 19,
      endLine: 19,
      text: "Use const.",
    });
    await app.request("comment/send", { sessionId }).then(app.idle);
    const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId })).items;
    await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
    await app
      .request("goal/set", { sessionId, objective: "Pass.", check: "echo red; false", budget: { turns: 1 } })
      .then(app.idle);

    const skill = {
      outcome: "propose_skill",
      name: "../../Install: deps",
      description: 'When "adding" a package',
      content: "Run pnpm add.",
      reason: "A denial.",
    };
    lessons.push(json(skill));
    const { reflections, experiences } = await app.tick();
    const asked = textOf(app.requestsOf("reviewer")[0]);
    for (const shown of [
      /denied Bash npm install, and said: We use pnpm/,
      /dropped .*a\.txt.*\+var a;/s,
      /"Use const\." on: let b;/,
      /rewound .*Modernise it/,
      /failed:\nred/,
      /too few test cases/,
    ])
      assert.match(asked, shown);
    assert.deepEqual([reflections[0].status, reflections[0].experienceIds.length, experiences], ["completed", 5, []]);

    const [proposal] = (await app.call("proposal/list")).items;
    assert.deepEqual([proposal.kind, proposal.source.sessionId, app.exists(".tiller")], ["lesson", sessionId, false]);
    await app.request("evolution/evaluate", { proposalId: proposal.proposalId });
    assert.match((await app.tick()).candidates[0].reason, /^0 cases\. The minimum is 3/);
    assert.equal((await app.refusal("evolution/promote", { proposalId: proposal.proposalId })).kind, "alreadyResolved");
    await app.request("proposal/apply", { proposalId: proposal.proposalId });
    const { items } = await app.call("command/list");
    assert.equal(items.find(({ name }) => name === "install-deps").description, skill.description);
    assert.equal(app.requestsOf("reviewer").length, 1);

    lessons.push(json({ ...skill, content: "Run pnpm install." }));
    await app
      .request("goal/set", { sessionId, objective: "Again.", check: "false", budget: { turns: 1 } })
      .then(app.idle);
    await app.tick();
    assert.match((await app.call("proposal/list")).items[0].title, /^Replace .tiller\/skills\/install-deps\/SKILL.md/);
  });
});

describe("a suggestion", () => {
  const respond = (app, { id }, response, text?) =>
    app.call("initiative/respond", { suggestionId: id, response, text });

  it("that is a question waits in Needs You until it is answered or dismissed, and the answer is acted on", async () => {
    const ask = (text) => json({ action: "ask", text });
    await using app = await startInitiative({ decider: [ask("Which shop?"), ask("Which cart?"), wait] });
    const [question] = (await app.tick()).suggestions;
    const [need] = await app.needs();
    assert.deepEqual([need.kind, need.detail, need.suggestionId], ["suggestion", "Which shop?", question.id]);
    await assert.rejects(respond(app, question, "answer", " "), /is empty/);

    await respond(app, question, "answer", "The new one.");
    await app.tick();
    assert.match(textOf(app.requestsOf("decider")[1]), /user_answered.*Which shop\?.*The new one\./);
    await assert.rejects(respond(app, question, "dismiss"), { kind: "alreadyResolved" });
    const needs = await app.needs();
    assert.deepEqual(
      needs.map(({ detail }) => detail),
      ["Which cart?"],
    );
    await app.request("need/dismiss", { needId: needs[0].needId });
    assert.deepEqual(await app.needs(), []);
    assert.deepEqual(
      (await app.status()).suggestions.map(({ response }) => response.kind),
      ["dismiss", "answer"],
    );
  });

  it("that is queued says what it waits for, starts once when accepted, and stays away when dismissed", async () => {
    await using app = await startInitiative(
      {
        decider: [work("Add tests"), work("Add docs"), work("Add docs")],
        coverage: json({ covered: false }),
        "add-tests": [say("Tested.")],
      },
      { dailyTokens: 100_000, workTokens: 99_999 },
    );
    const openAgain = async (message) => {
      app.git("commit", "--allow-empty", "--message", message);
      await app.call("initiative/presence", { opened: true });
      return app.tick();
    };
    const { actions, renewsAt } = await app.tick();
    assert.match(actions[0].waitsFor, /daily budget to renew: a worker needs 100K tokens/);
    assert.equal(actions[0].waitsUntil, renewsAt);
    assert.match((await app.call("initiative/configure", { workTokens: 200_000 })).actions[0].waitsFor, /larger daily/);

    const twice = await Promise.allSettled([1, 2].map(() => respond(app, actions[0], "accept", "Use mocha.")));
    assert.deepEqual(twice.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
    const { workerId } = await app.report("add-tests");
    assert.match(textOf(app.requestsOf("add-tests")[0]), /Do it: Add tests\..*Use mocha\./s);
    assert.equal((await app.status()).suggestions[0].response.workerId, workerId);

    await respond(app, (await openAgain("One")).suggestions[0], "dismiss");
    const { decisions, suggestions } = await openAgain("Two");
    assert.deepEqual([decisions[0].admission.admitted, suggestions.length], [false, 2]);
  });
});
