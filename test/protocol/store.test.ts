import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { EVENT_VERSION } from "../../shared/protocol/event-version";
import { STATE_VERSION } from "../../shared/state/session";
import { execute } from "../support/store";
import { callTool, connect, say, startTiller } from "../support/tiller";
import { createWorld } from "../support/world";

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
      await using app = await startTiller({ model: [callTool("Bash", { command: "touch a" }), say("Done.")] });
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

  it("is refused if its format is older than any release's", async () => {
    await using app = await startTiller();
    await app.openSession();
    await app.kill();
    await execute(app, "UPDATE schema_info SET version = 3");
    assert.match((await app.cli("call", "session/list")).stderr, /has format 3, .* It is left as it is/);
  });

  const laterEvents = `UPDATE events SET body = replace(body, '"version":${EVENT_VERSION},', '"version":${EVENT_VERSION + 1},')
    WHERE session_id = 'later' AND seq > 1`;
  for (const [what, change] of Object.entries({
    state: `UPDATE sessions SET state_version = ${STATE_VERSION + 1} WHERE id = 'later'`,
    events: laterEvents,
    "events, with no state": `${laterEvents}; UPDATE sessions SET state = '{}' WHERE id = 'later'`,
  })) {
    it(`asks for an upgrade when a session has a newer Tiller's ${what}, and goes on with the others`, async () => {
      await using app = await startTiller({ model: [say("Hello."), say("Still here.")] });
      await (await app.openSession({ sessionId: "later" })).run("hi");
      const other = await app.openSession();
      await execute(app, change);
      for (const method of ["session/subscribe", "session/events"]) {
        const { kind, message } = await app.refusal(method, { sessionId: "later" });
        assert.equal(kind, "storeTooNew");
        assert.match(message, /Session later was saved by a newer Tiller.*Upgrade Tiller/);
      }
      assert.equal((await other.run("hi")).status, "completed");
    });
  }
});

describe("a SQLite file", () => {
  it("is refused and left untouched if its format was never released, until the user resets it", async () => {
    await using world = await createWorld();
    const file = join(world.home, "tiller.db");
    await execute(world, "CREATE TABLE schema_info (version integer); INSERT INTO schema_info VALUES (0)");
    for (const format of [1, 2, 3]) {
      await execute(world, `UPDATE schema_info SET version = ${format}`);
      const before = readFileSync(file);
      const { stderr } = await world.cli("call", "session/list");
      assert.match(stderr, new RegExp(`has format ${format}, .* reads format 4 or later.*tiller store reset`));
      assert.deepEqual(readFileSync(file), before);
    }
    assert.equal((await world.cli("store", "reset")).code, 0);
    assert.equal((await world.cli("call", "session/list")).code, 0);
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
