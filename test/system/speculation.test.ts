// Speculation needs the sandbox, so these are not part of `npm test`.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { resultsIn, startRouter } from "../support/router";
import { callTools, say } from "../support/tiller";
import { bash, write } from "../support/work";

const files = { "app/sum.txt": "wrong\n" };
const fail = (app, id, more = {}) =>
  app.request("trigger/taskFailed", {
    ...{ cwd: app.path("app"), id, name: "test", exitCode: 1 },
    ...{ command: `grep right ${app.project}/app/sum.txt && test -f mine.txt`, ...more },
  });
const tracesIn = (app) =>
  app.git("for-each-ref").split("\n").length + app.git("worktree", "list").split("\n").length - 2;

describe("speculation", () => {
  it("is off by default", async () => {
    await using app = await startRouter({}, { files });
    assert.deepEqual(await fail(app, "1"), { triggerId: null });
  });

  it("offers a fix whose check passes, and has no effect outside its worktree", async () => {
    const permissions = [{ toolName: "*", behavior: "allow" }];
    const escapes = () =>
      callTools(
        bash(`echo x > ${app.path("escaped")}`),
        bash(`touch ${app.path("escaped")}`, { outside_sandbox: true }),
        write(`${app.base}/escaped`, "x"),
      );
    await using app = await startRouter(
      { speculation: [escapes, callTools(bash("echo right > app/sum.txt")), say("The sum was wrong.")] },
      { files, settings: { speculation: { enabled: true }, permissionMode: "bypassPermissions", permissions } },
    );
    app.writeFile("app/mine.txt", "uncommitted");
    await fail(app, "1");
    const offer = await app.nextEvent("worker.reported");
    assert.equal(offer.outcome, "offer");
    assert.match(offer.text, /^The sum was wrong\.\n\nGoal reached/);
    const [first, second] = app.requestsOf("speculation");
    assert.deepEqual(
      first.tools.filter((name) => /Web|Agent|Memory/.test(name)),
      [],
    );
    assert.match(resultsIn(second).join("|"), /\|.*Nobody can be asked.*\|.*Nobody can be asked/s);
    assert.deepEqual(
      [app.exists("escaped"), app.exists("../escaped"), app.readFile("app/sum.txt")],
      [false, false, "wrong\n"],
    );

    const again = await fail(app, "2");
    await app.idle();
    assert.deepEqual((await app.fateOf(again)).sessionIds, [offer.workerId]);
    assert.deepEqual(
      (await app.needs()).map(({ kind }) => kind),
      ["offer"],
    );
    await app.request("diff/apply", { sessionId: offer.workerId, confirm: true });
    assert.deepEqual([app.readFile("app/sum.txt"), await app.needs()], ["right\n", []]);
  });

  it("does not depend on a session's metadata, and keeps what the user has staged in a dismissed offer", async () => {
    const metadata = { isOffered: false, isDropped: true };
    await using app = await startRouter(
      { speculation: [callTools(bash("echo right > app/sum.txt")), say("The sum was wrong.")] },
      { files, settings: { speculation: { enabled: true } } },
    );
    await fail(app, "1", { command: "grep right sum.txt" });
    const { workerId: sessionId } = await app.nextEvent("worker.reported");
    await app.request("session/update", { sessionId, metadata });
    const { workDir, speculation } = await app.stateOf(sessionId);
    assert.equal(speculation, "offered");
    assert.deepEqual((await app.fateOf(await fail(app, "2").finally(app.idle))).sessionIds, [sessionId]);

    app.writeFile(`${workDir}/mine.txt`, "mine");
    app.git("-C", workDir, "add", "mine.txt");
    await app.request("need/dismiss", { needId: (await app.needs())[0].needId });
    await app.idle();
    assert.equal(app.readFile(`${workDir}/mine.txt`), "mine");
  });

  it("discards quietly what fails within its budget, drops a dismissed offer, and keeps to its tries for a day", async () => {
    let tries = 0;
    const speculation = (request) =>
      resultsIn(request).length ? say("Tried.") : callTools(bash(`echo try ${++tries} > app/sum.txt`));
    await using app = await startRouter(
      { speculation },
      { files, settings: { speculation: { enabled: true, maxTokens: 5000, perDay: 2 } } },
    );
    const failed = await fail(app, "1");
    await app.idle();
    const state = await app.stateOf((await app.fateOf(failed)).sessionIds[0]);
    assert.match(state.goal.reason, /budget of 5K tokens/);
    assert.deepEqual([app.requestsOf("speculation").length, existsSync(state.workDir), tracesIn(app)], [4, false, 0]);
    assert.deepEqual([await app.needs(), app.events], [[], []]);

    await fail(app, "2", { command: "grep try sum.txt" });
    await app.nextEvent("worker.reported");
    await app.request("need/dismiss", { needId: (await app.needs())[0].needId });
    const third = await fail(app, "3");
    await app.idle();
    assert.equal(tracesIn(app), 0);
    assert.match((await app.fateOf(third)).reason, /has reached its limit of 2 tries/);
  });

  it("keeps to its tries when tasks fail at once, and moves no path that only begins like the project's", async () => {
    const settings = { speculation: { enabled: true, maxTokens: 1, perDay: 1 } };
    await using app = await startRouter({ speculation: () => say("No idea.") }, { files, settings });
    const command = `${app.project}-tools/check ${app.project}/app`;
    const receipts = await Promise.all(["test", "lint"].map((name) => fail(app, name, { name, command })));
    await app.idle();
    const triggers = await Promise.all(receipts.map(app.fateOf));
    assert.deepEqual(triggers.map(({ fate }) => fate).sort(), ["ignored", "speculated"]);
    const { goal, workDir } = await app.stateOf(triggers.flatMap(({ sessionIds }) => sessionIds)[0]);
    assert.equal(goal.check.split("\n").at(-1), `${app.project}-tools/check ${workDir}/app`);
  });
});
