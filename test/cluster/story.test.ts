import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { pullJob, sendJob } from "../../shared/client/remote-job";
import { postgres, query } from "../support/postgres";
import { idIn } from "../support/shell";
import { assertWhole, startLink, startTeam } from "../support/team";
import { callTool, connect, gate, never, say } from "../support/tiller";
import { listen, openSocket } from "../support/web-socket";
import { endProcess, MODELS } from "../support/world";

const bash = (command: string, more = {}) => callTool("Bash", { command }, more);
const untilGo = "until [ -e go ]; do sleep 0.05; done";

/** The worker that holds the one running session, and the others. Workers are told apart by the host in their logs. */
async function holderFirst(team, workers) {
  const [{ lease_holder }] = await query(team.env.TILLER_DATABASE_URL, "select lease_holder from sessions");
  const holds = ({ log }) => Number(log()[0].host === lease_holder);
  assert.ok(workers.some(holds));
  return workers.toSorted((a, b) => holds(b) - holds(a));
}

describe("a team's cluster", function () {
  this.timeout(120_000);

  it("carries a goal through a killed worker, an approval, and a machine that drops off the network", async () => {
    const third = gate();
    await using team = await startTeam({
      files: { "README.md": "shop\n" },
      git: true,
      model: [
        bash("echo one >> ledger"),
        say("I was thinking", { until: never }),
        bash(`echo two >> ledger; echo begun; ${untilGo}; echo finished`),
        bash("echo three >> ledger", { text: "Last.", until: third.until }),
        say("Done."),
      ],
    });
    const [workers, acme, link] = await Promise.all([
      Promise.all([team.addWorker(), team.addWorker()]),
      team.addTenant("acme"),
      startLink(team.server.url),
    ]);
    await acme.pair("laptop", { url: link.url });
    // The editor and the machine are on different servers.
    const editor = await acme.open("laptop", await listen(team));
    const { sessionId, state } = await editor.openSession();
    await editor.request("goal/set", { sessionId, objective: "Count to three", check: "grep -q three ledger" });
    await editor.answer("allow");

    await editor.nextDelta(({ text }) => text.includes("thinking"));
    const [first] = await holderFirst(team, workers);
    await endProcess(first.child, "SIGKILL");
    assert.match((await editor.answer("allow")).subject, /echo two/);

    // A command ends while the machine is away, and its result is kept.
    await editor.nextDelta(({ text }) => text.includes("begun"));
    link.cut();
    assert.equal((await editor.nextEvent("turn.waitingForMachine")).isParked, false);
    team.writeFile("go", "");
    link.mend();
    await editor.nextEvent("tool.finished", ({ output }) => output === "begun\nfinished");

    // Between calls the turn holds no worker, and its session can still be read.
    await editor.nextDelta(({ text }) => text.includes("Last"));
    link.cut();
    third.open();
    await editor.nextEvent("turn.waitingForMachine", ({ isParked }) => isParked);
    assert.equal((await editor.request("session/list", { cwd: team.project })).items[0].status, "waiting");
    assert.equal((await editor.request("machine/list", {})).items[0].isOnline, false);
    await assert.rejects(editor.request("session/create", { cwd: team.project }), /"laptop" is not connected/);
    link.mend();
    await editor.answer("allow");

    assert.equal((await editor.nextEvent("turn.ended")).status, "completed");
    assert.equal((await editor.request("goal/get", { sessionId })).status, "complete");
    assert.equal(team.readFile("ledger"), "one\ntwo\nthree\n");
    assertWhole(editor.events);
    assert.equal(editor.events.at(-1).seq, (await state()).seq);
    assert.equal(editor.events.filter(({ type }) => type === "turn.started").length, 1);
  });

  it("fences off a worker that was only paused, and does not run its command again", async () => {
    const second = gate();
    await using team = await startTeam({
      model: [
        bash(`echo once >> ledger; echo begun; ${untilGo}`),
        ({ messages }) => (assert.match(messages.at(-1).text, /Outcome unknown/), say("Done.", second)),
        say("Again."),
      ],
    });
    const [workers, app] = await Promise.all([Promise.all([team.addWorker(), team.addWorker()]), connect(team)]);
    const { start, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    await start("go");
    await app.nextDelta(({ text }) => text.includes("begun"));
    const [paused, other] = await holderFirst(team, workers);
    paused.child.kill("SIGSTOP");
    team.writeFile("go", "");
    await app.nextDelta(({ text }) => text.includes("Done")).finally(() => paused.child.kill("SIGCONT"));
    second.open();
    await app.nextEvent("turn.ended");

    await endProcess(other.child, "SIGTERM");
    assert.equal((await run("more")).status, "completed");
    assert.equal(team.readFile("ledger"), "once\n");
    const results = app.events.filter(({ type }) => type === "tool.finished");
    assert.deepEqual(
      results.map(({ status }) => status),
      ["unknown"],
    );
    assertWhole(app.events);
  });

  it("keeps a machine's shell from call to call, and lets the user type into its terminal", async () => {
    await using team = await startTeam({
      files: { "sub/a": "" },
      model: [
        bash("cd sub; export PLACE=here API_TOKEN=k3Jx9Q$((1 + 1))mZp7Lw"),
        callTool("Bash", {
          command: 'read -p "Name? " a; read -sp "Password: " b; echo "$a ${#b} $PLACE ${PWD##*/} $API_TOKEN"',
          tty: true,
        }),
        ({ messages }) =>
          callTool("BashInput", {
            bash_id: idIn(messages.findLast(({ role }) => role === "tool").text),
            text: "Ada\n",
          }),
        say("Over to you."),
        say("Done."),
      ],
    });
    const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    await acme.pair("laptop");
    const app = await acme.open("laptop");
    const { sessionId, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    await run("go");
    const { callId } = await app.nextEvent("background.prompted");
    assert.match((await app.request("terminal/read", { sessionId, callId })).text, /Name\? Ada\r\nPassword: $/);
    await app.request("terminal/write", { sessionId, callId, text: "sesame\r" });
    await app.nextEvent("turn.ended");
    assert.match(team.model.lastUserText(), /Ada 6 here sub \[secret API_TOKEN/);
  });

  it("runs a new command on a machine though the provider has used its call's id before", async () => {
    const call = (text) => ({
      chunks: [
        {
          choices: [
            {
              finish_reason: "tool_calls",
              delta: {
                tool_calls: [
                  {
                    index: 0,
                    id: "call_1",
                    function: { name: "Bash", arguments: JSON.stringify({ command: `echo ${text} >> ledger` }) },
                  },
                ],
              },
            },
          ],
        },
      ],
    });
    await using team = await startTeam({ model: [call("one"), say("Done."), call("two"), say("Done.")] });
    const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    await acme.pair("laptop");
    const app = await acme.open("laptop");
    const sessionId = "again";
    for (const text of ["one", "two"]) {
      await (
        await app.openSession({ sessionId, model: MODELS["openai-chat"], permissionMode: "bypassPermissions" })
      ).run(text);
      await app.request("session/archive", { sessionId });
      await app.request("session/delete", { sessionId, confirm: true });
    }
    assert.equal(team.readFile("ledger"), "one\ntwo\n");
  });

  it("moves a remote job to a worker with another disk, and brings its changes into a review", async () => {
    await using team = await startTeam({
      files: { ledger: "zero\n" },
      git: true,
      model: [bash("echo one >> ledger"), bash("echo two >> ledger"), say("Done.")],
    });
    const [acme, first] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    const own = { ...team.env, TILLER_DATABASE_URL: undefined, TILLER_HOME: join(team.base, "own") };
    const local = await connect({ ...team, spawn: (...args) => team.spawnWith(own, ...args) });
    const remote = await acme.open();
    const { jobId } = await sendJob(local.client, remote.client, { cwd: team.project, text: "Count" });
    await remote.request("session/subscribe", { sessionId: jobId, afterSeq: 0 });
    await remote.answer("allow");
    const { approvalId } = await remote.nextEvent("approval.requested");

    await endProcess(first.child, "SIGTERM");
    team.env.TILLER_HOME = join(team.base, "other");
    await team.addWorker();
    await remote.request("approval/resolve", { approvalId, decision: "allow" });
    await remote.nextEvent("turn.ended");
    const { sessionId } = await pullJob(local.client, remote.client, { cwd: team.project, jobId });
    assert.equal(team.readFile("ledger"), "zero\n");
    await local.request("diff/apply", { sessionId, confirm: true });
    assert.equal(team.readFile("ledger"), "zero\none\ntwo\n");
  });

  it("waits out a crash of the database, and loses nothing", async () => {
    await using team = await startTeam({
      model: [bash(`echo once >> ledger; echo begun; ${untilGo}; echo finished`), say("Done."), say("Heard.")],
    });
    const [{ port }, app] = await Promise.all([team.addWorker("--port", "0"), connect(team, "WebSocket")]);
    const { start } = await app.openSession({ permissionMode: "bypassPermissions" });
    const statusOf = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
    await start("go");
    await app.nextDelta(({ text }) => text.includes("begun"));
    assert.equal(await statusOf("/readyz"), 200);

    await postgres.stop("crash");
    let sent;
    try {
      team.writeFile("go", "");
      assert.match((await team.cli("call", "session/list")).stderr, /database is out of reach/);
      while ((await statusOf("/readyz")) !== 503);
      assert.equal(await statusOf("/healthz"), 200);
      sent = start("and this");
    } finally {
      await postgres.start();
    }
    const { turnId } = await sent;
    await app.nextEvent("tool.finished", ({ output }) => output === "begun\nfinished");
    assert.equal((await app.nextEvent("turn.ended", (event) => event.turnId === turnId)).status, "completed");
    assert.equal(team.readFile("ledger"), "once\n");
    assertWhole(app.events);
  });

  it("writes once when the answer to a commit is lost", async () => {
    await using team = await startTeam();
    const link = await startLink(team.env.TILLER_DATABASE_URL);
    team.env.TILLER_DATABASE_URL = link.url;
    const app = await connect(team);
    const { sessionId, state } = await app.openSession();
    const lost = link.loseAnswer(/COMMIT/);
    await app.request("session/update", { sessionId, title: "Once" });
    await lost;
    assert.equal((await state()).seq, 2);
  });

  it("says that no worker runs, and hands a draining worker's session on after its step", async () => {
    await using team = await startTeam({ model: [bash(`echo begun; ${untilGo}; echo finished`), say("Done.")] });
    const app = await connect(team, () => openSocket(team.server.url, team.server.token));
    const { start } = await app.openSession({ permissionMode: "bypassPermissions" });
    await start("go");
    assert.match((await app.nextEvent("notice.added")).text, /No worker node is running/);

    const leaving = await team.addWorker("--grace", "60");
    await app.nextDelta(({ text }) => text.includes("begun"));
    const exit = once(leaving.child, "exit");
    leaving.child.kill("SIGTERM");
    while (!leaving.log().some(({ message }) => message === "Draining.")) await once(leaving.child.stderr, "data");
    team.writeFile("go", "");
    assert.deepEqual(await exit, [0, null]);
    assert.equal((await app.nextEvent("tool.finished")).output, "begun\nfinished");
    assert.equal(team.model.requests.length, 1);

    await team.addWorker();
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });

  it("refuses a store that a newer Tiller has upgraded, and a worker with no database", async () => {
    await using team = await startTeam();
    await query(team.env.TILLER_DATABASE_URL, "update schema_info set version = 999");
    assert.match((await team.cli("worker")).stderr, /format 999.*Update Tiller/);
    delete team.env.TILLER_DATABASE_URL;
    assert.match((await team.cli("worker")).stderr, /TILLER_DATABASE_URL must be/);
  });
});
