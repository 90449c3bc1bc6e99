import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execute } from "../support/store";
import { callTool, connect, say, startTiller } from "../support/tiller";
import { createWorld, ROOT } from "../support/world";

// npm run test:postgres runs this on PostgreSQL too.
describe("the store", () => {
  it("rebuilds a session's state from its log", async () => {
    await using app = await startTiller({ model: [say("Hello.")] });
    const { sessionId, run, state } = await app.openSession();
    await run("hi");
    const before = await state();
    await app.kill();
    await execute(app, "UPDATE sessions SET state = '{}', state_version = 0");
    assert.deepEqual((await (await connect(app)).request("session/get", { sessionId })).state, before);
  });

  for (const damage of [
    "DROP TABLE sessions",
    "DELETE FROM sessions; DELETE FROM approvals",
    "UPDATE sessions SET state = 'garbage'",
  ]) {
    it(`has its sessions and their pending approvals after: ${damage}`, async () => {
      await using app = await startTiller({ model: [callTool("Bash", { command: "true" }), say("Done.")] });
      const { sessionId, start } = await app.openSession();
      await start("go");
      const { approvalId } = await app.nextEvent("approval.requested");
      await app.kill();
      await execute(app, damage);

      const next = await connect(app);
      assert.equal((await next.request("session/list", { cwd: app.project })).items[0].title, "go");
      await next.request("session/subscribe", { sessionId });
      await next.request("approval/resolve", { approvalId, decision: "allow" });
      assert.equal((await next.nextEvent("turn.ended")).status, "completed");
    });
  }

  it("is refused once a newer Tiller has upgraded it, also by a server that is running", async () => {
    await using app = await startTiller();
    const { sessionId } = await app.openSession();
    await execute(app, "UPDATE schema_info SET version = 999");
    assert.equal((await app.refusal("turn/start", { sessionId, text: "hi" })).kind, "storeTooNew");
    assert.match((await app.cli("call", "session/list")).stderr, /format 999.*Update Tiller/);
  });
});

describe("a SQLite file", () => {
  it("opens one of format 1 whole: it can be searched, answered, forked and rewound", async () => {
    await using world = await createWorld({ model: [say("Built."), say("A sparrow.")] });
    await execute(
      world,
      readFileSync(join(ROOT, "test/support/format-1.sql"), "utf8").replaceAll("$PROJECT", world.project),
    );
    const app = await connect(world);
    const sessionId = "old";
    const [{ title, approval }] = (await app.request("session/list", { cwd: world.project, query: "麻雀" })).items;
    assert.equal(title, "Remember the sparrow");
    await app.request("session/subscribe", { sessionId });
    await app.request("approval/resolve", { approvalId: approval.approvalId, decision: "allow" });
    await app.nextEvent("turn.ended");
    await app.request("session/fork", { sessionId });

    const { items } = await app.request("checkpoint/list", { sessionId });
    const { restored, uncovered } = await app.request("checkpoint/restore", {
      checkpointId: items[0].checkpointId,
      scope: "files",
      confirm: true,
    });
    assert.deepEqual(
      [restored, uncovered.map(({ reason }) => reason)],
      [["made"], ["they were made before Tiller had checkpoints"]],
    );
    await app.request("checkpoint/restore", {
      checkpointId: items[1].checkpointId,
      scope: "conversation",
      confirm: true,
    });
    await app.request("turn/start", { sessionId, text: "Which bird?" });
    assert.equal((await app.nextEvent("turn.ended")).error, undefined);
    assert.match(world.model.lastText(), /Remember the sparrow.*麻雀/s);
    assert.doesNotMatch(world.model.lastText(), /Now build/);
    assert.match(readdirSync(join(world.home, "backups")).join(), /^tiller-format-1-/);
  });

  it("is backed up before a migration", async () => {
    await using world = await createWorld();
    await execute(world, "CREATE TABLE earlier (id)");
    assert.equal((await world.cli("call", "session/list")).code, 0);
    assert.match(readdirSync(join(world.home, "backups")).join(), /^tiller-format-0-\d+\.db$/);
  });

  it("leaves a file that is no database as it is", async () => {
    await using world = await createWorld();
    const [file, text] = [join(world.home, "tiller.db"), "not a database, but long enough to have a header"];
    world.writeFile(file, text);
    assert.match((await world.cli("call", "session/list")).stderr, /Cannot open .*tiller\.db/);
    assert.equal(world.readFile(file), text);
  });
});
