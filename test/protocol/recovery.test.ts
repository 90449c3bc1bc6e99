import fc from "fast-check";
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { cpSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { countOfRuns } from "../support/runs";
import { callTool, callTools, connect, gate, say, startTiller } from "../support/tiller";
import { createWorld, TILLER } from "../support/world";

const KILLS = countOfRuns({ sample: 30, long: 100 });

describe(`kill -9 at ${KILLS} seeded points`, () => {
  it("loses nothing that was acknowledged, leaves each approval answerable, and runs no tool twice", async () => {
    let calls = 0;
    const mark = () => ["Bash", { command: `echo ${++calls} >> runs.txt` }];
    await using world = await createWorld({
      model: ({ messages }) =>
        messages.at(-1).role === "tool"
          ? say("That is done.", { reasoning: "Hm." })
          : { text: "On it.", ...callTools(["Glob", { pattern: "*" }], mark(), mark()) },
    });
    const EVENTS_IN_A_TURN = 17;
    const points = fc.sample(fc.record({ events: fc.nat(EVENTS_IN_A_TURN), spins: fc.nat(200_000) }), {
      seed: 2026,
      numRuns: KILLS,
    });
    const heard = new Map();
    const acknowledged = [];
    const sessionIds = ["a", "b", "c", "d"];

    /** A new server, whose client allows whatever is asked or has been waiting. */
    async function resume(sessionId) {
      const app = await connect(world, "foreground daemon");
      const allow = ({ approvalId }) =>
        app.client.request("approval/resolve", { approvalId, decision: "allow" }).then(
          () => acknowledged.push(approvalId),
          () => undefined,
        );
      app.client.on("session/event", ({ sessionId, event }) => {
        heard.set(`${sessionId} ${event.seq}`, event);
        if (event.type === "approval.requested") allow(event);
      });
      (await app.request("session/subscribe", { sessionId })).state.approvals.forEach(allow);
      return app;
    }

    for (const sessionId of sessionIds)
      await world.cli("call", "session/create", JSON.stringify({ cwd: world.project, sessionId }));
    for (const [index, { events, spins }] of points.entries()) {
      const sessionId = sessionIds[index % sessionIds.length];
      const app = await resume(sessionId);
      const { messageId } = await app.request("turn/steer", { sessionId, text: `message ${index}` });
      acknowledged.push(messageId);
      for (let seen = 0; seen < events && (await app.nextOfAnyType()).type !== "turn.ended"; seen++);
      // Between two events the server writes, runs and asks. This moves the kill about in that gap.
      for (let spin = 0; spin < spins; spin++) Math.hypot(spin, spins);
      await app.kill();
    }

    const logs = [];
    for (const sessionId of sessionIds) {
      const app = await resume(sessionId);
      const { turnId } = await app.request("turn/start", { sessionId, text: "the last" });
      await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
      const { events } = await app.request("session/events", { sessionId, limit: 1000 });
      assert.deepEqual(
        events.map(({ seq }) => seq),
        events.map((_, index) => index + 1),
      );
      for (const event of events) assert.deepEqual(heard.get(`${sessionId} ${event.seq}`) ?? event, event);
      logs.push(...events);
      await app.kill();
    }

    const of = (wanted) => logs.filter(({ type }) => type === wanted);
    const kept = [
      ...of("message.delivered").map(({ message }) => message.messageId),
      ...of("approval.resolved").map(({ approvalId }) => approvalId),
    ];
    for (const id of acknowledged) assert.equal(kept.filter((other) => other === id).length, 1);
    assert.ok(logs.length >= heard.size);
    assert.deepEqual([...new Set(of("turn.ended").map(({ status }) => status))], ["completed"]);
    const runs = world.readFile("runs.txt").trim().split("\n");
    assert.equal(new Set(runs).size, runs.length);
    assert.ok(
      of("tool.finished").some(({ status }) => status === "unknown"),
      "no kill landed inside a tool",
    );
  }).timeout(300_000);
});

describe("a full disk", () => {
  it("does not end the daemon, whose log is on it too", async () => {
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${app.pid}`, `--fsize=${bytes}:`]);
    await using app = await startTiller({ door: "daemon", model: [() => (limit(1), say("Lost."))] });
    const fault = new Promise((resolve) => app.client.on("session/fault", resolve));
    await (await app.openSession()).start("go");
    assert.equal((await fault).error.kind, "storageFailed");
    limit("unlimited");
    assert.equal((await app.nextEvent("turn.ended")).status, "failed");
  });

  it("is reported, costs no repeated request, and leaves the session whole", async () => {
    await using world = await createWorld({ model: [say("One."), say("x".repeat(3_000_000)), say("Three.")] });
    await world.cli("run", "first", "--session", "s");
    const limited = spawn(
      "bash",
      [
        "-c",
        'ulimit -f 1000; exec "$@"',
        "bash",
        process.execPath,
        TILLER,
        "run",
        "second",
        "--session",
        "s",
        "--json",
      ],
      { cwd: world.project, env: world.env, stdio: ["ignore", "pipe", "ignore"] },
    );
    const { error } = JSON.parse(Buffer.concat(await limited.stdout.toArray()));
    assert.deepEqual([error.kind, /disk full/.test(error.message)], ["storageFailed", true], error.message);
    await world.cli("run", "third", "--session", "s");
    assert.match(world.model.lastText(), /first\nOne\.\nsecond\nthird$/);
  });
});

describe("a project under another name", () => {
  it("has its sessions, through a link or after a rename, worktrees included", async () => {
    await using app = await startTiller({
      files: { "a.txt": "a" },
      git: true,
      model: [callTool("Edit", { file_path: "a.txt", old_string: "a", new_string: "new" }), say("Done.")],
    });
    const { sessionId, run } = await app.openSession({ autoWorktree: true, permissionMode: "acceptEdits" });
    await run("go");
    const found = async (cwd) => (await app.request("session/list", { cwd })).items.map((item) => item.sessionId);
    symlinkSync(app.project, app.path("../link"));
    assert.deepEqual(await found(app.path("../link")), [sessionId]);

    renameSync(app.project, app.path("../store"));
    assert.deepEqual(await found(app.path("../store")), [sessionId]);
    await app.request("diff/apply", { sessionId, confirm: true });
    assert.equal(app.readFile("../store/a.txt"), "new");
    renameSync(app.path("../store"), app.project);
  });
});

describe("an upgrade while a turn runs", () => {
  it("lets the old daemon finish its step, and the new one the turn; an older window then changes nothing", async () => {
    const { until, open } = gate();
    await using app = await startTiller({
      door: "daemon",
      model: [callTool("Bash", { command: "echo ran >> runs.txt" }, { until }), say("Done.")],
    });
    const { sessionId, start } = await app.openSession({ permissionMode: "bypassPermissions" });
    const { builtAt } = (await app.request("initialize", {})).serverInfo;
    const newer = join(app.base, "newer");
    cpSync(join(TILLER, ".."), newer, { recursive: true });
    for (const file of ["tiller.cjs", "bundle.cjs"].map((name) => join(newer, name))) {
      writeFileSync(file, readFileSync(file, "utf8").replace(/builtAt:\d+(e\d)?/g, `builtAt:${builtAt + 1}`));
    }
    const startNewer = () =>
      JSON.parse(execFileSync(process.execPath, [join(newer, "tiller.cjs"), "daemon", "start"], { env: app.env }));

    const { turnId } = await start("go");
    await app.model.requested(1);
    assert.equal(startNewer().pid, app.pid);
    open();
    await app.ended(app.pid);

    const next = await connect(app, "daemon");
    await next.request("session/subscribe", { sessionId, afterSeq: 0 });
    const ended = await next.nextEvent("turn.ended");
    assert.deepEqual([ended.turnId, ended.status, app.readFile("runs.txt")], [turnId, "completed", "ran\n"]);
    assert.deepEqual(
      [(await next.request("initialize", {})).serverInfo.builtAt, startNewer().pid],
      [builtAt + 1, next.pid],
    );
  });
});
