import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { callTool, connect, gate, say } from "../support/tiller";
import { createWorld, type World } from "../support/world";

const DAY_MS = 86_400_000;

const storeOf = (world: World) => join(world.home, "tiller.db");
const backupsOf = (world: World) => readdirSync(join(world.home, "backups"));

function filesHolding(world: World, text: string) {
  try {
    return readdirSync(world.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.parentPath.includes(join(world.home, "cache")))
      .filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text))
      .map(({ name }) => name);
  } catch (error) {
    // The daemon removes a deleted session's snapshots meanwhile, so the search starts over.
    if (error.code !== "ENOENT") throw error;
    return filesHolding(world, text);
  }
}

function ruinPagesWith(file: string, text: string) {
  const bytes = readFileSync(file);
  for (let at; (at = bytes.indexOf(text)) >= 0;) bytes.fill(0xff, at - (at % 4096), at - (at % 4096) + 4096);
  writeFileSync(file, bytes);
}

describe("SQLite's file", () => {
  it("is private, in a folder that the user made", async () => {
    await using world = await createWorld({ settings: {} });
    chmodSync(world.home, 0o755);
    await world.cli("sessions");
    const modes = ["", "tiller.db", "settings.json"].map((name) => statSync(join(world.home, name)).mode & 0o777);
    assert.deepEqual(modes, [0o700, 0o600, 0o600]);
  });

  it("keeps nothing of a deleted session, nor do its backups", async () => {
    await using world = await createWorld({
      model: [say("Kept."), callTool("Bash", { command: "seq 20000; echo zebrafish; seq 20000" }), say("A zebrafish.")],
    });
    const app = await connect(world, "daemon");
    await (await app.openSession()).run("a sparrow");
    const { sessionId, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    const filler = "water ".repeat(10_000);
    await run("a zebrafish", { attachments: [{ path: "pond", text: `${filler}zebrafish ${filler}` }] });
    await world.cli("sessions");
    assert.ok(filesHolding(world, "zebrafish").includes(backupsOf(world)[0]));

    await app.request("session/archive", { sessionId });
    await app.request("session/delete", { sessionId, confirm: true });
    assert.deepEqual(filesHolding(world, "ebrafish"), []);
    assert.ok(filesHolding(world, "sparrow").includes(backupsOf(world)[0]));
  });

  it("has no copy of a deleted session's files beside it, though the server exits at once", async () => {
    const command = "export BIRD=$(cat .env); touch a.txt";
    await using world = await createWorld({
      files: { ".env": "zebrafish" },
      model: [callTool("Bash", { command }), say("Done.")],
    });
    const app = await connect(world);
    const { sessionId, run } = await app.openSession({ permissionMode: "bypassPermissions" });
    await run("go");
    assert.notDeepEqual(filesHolding(world, "zebrafish"), []);
    await app.request("session/archive", { sessionId });
    await app.request("session/delete", { sessionId, confirm: true });
    app.disconnect();
    await world.ended(app.pid);
    assert.deepEqual(filesHolding(world, "zebrafish"), []);
  });

  it("is backed up once a day, and old backups go", async () => {
    await using world = await createWorld({ model: [say("Hello.")] });
    await world.cli("run", "hi");
    await world.cli("sessions");
    const [today, ...others] = backupsOf(world);
    assert.deepEqual(others, []);
    const aged = (days: number, kind = "store") => `tiller-${kind}-1-${Date.now() - days * DAY_MS}.db`;
    const [kept, dropped] = [
      [aged(2), aged(3), aged(20, "format")],
      [aged(4), aged(40, "format")],
    ];
    renameSync(join(world.home, "backups", today), join(world.home, "backups", kept[0]));
    for (const name of [...kept.slice(1), ...dropped]) world.writeFile(join(world.home, "backups", name), "");
    await world.cli("sessions");
    assert.equal(backupsOf(world).length, 4);
    assert.ok(kept.every((name) => backupsOf(world).includes(name)));
  });

  const damages = {
    "cut short": (file) => truncateSync(file, statSync(file).size / 2),
    emptied: (file) => truncateSync(file, 0),
    "with bad pages": (file) => ruinPagesWith(file, "sparrow"),
  };
  for (const [how, damage] of Object.entries(damages)) {
    it(`${how} is named, and is set aside for the backup`, async () => {
      await using world = await createWorld({ model: [say("Hello.")] });
      await world.cli("run", "a sparrow");
      damage(storeOf(world));
      const damaged = readFileSync(storeOf(world));

      assert.match((await world.cli("call", "session/list")).stderr, /storeDamaged[^]*tiller store restore/);
      assert.match((await world.cli("doctor", "--offline")).stdout, /error +store .* is damaged/);
      const [, aside] = /kept in (.*)\./.exec((await world.cli("store", "restore")).stdout);
      assert.ok(readFileSync(join(aside, "tiller.db")).equals(damaged));
      assert.match((await world.cli("sessions")).stdout, /a sparrow/);
    });
  }

  it("does not resume, from a backup, a turn that has gone on since", async () => {
    const [asked, answered] = [gate(), gate()];
    await using world = await createWorld({ model: [() => (asked.open(), answered.until.then(() => say("Done.")))] });
    const app = await connect(world, "daemon");
    const { sessionId, start } = await app.openSession();
    await start("go");
    await asked.until;
    await world.cli("sessions");
    answered.open();
    await app.nextEvent("turn.ended");

    await world.cli("store", "restore");
    const { state } = await (await connect(world, "daemon")).request("session/get", { sessionId });
    assert.equal(state.lastTurnStatus, "interrupted");
  });

  it("is replaced by a new one, once the daemon has left and no other process has it open", async () => {
    await using world = await createWorld({ model: [say("Hello.")] });
    await world.cli("run", "a sparrow");
    await world.cli("daemon", "start");
    const other = await connect(world);
    await other.request("initialize", {});
    assert.match((await world.cli("store", "reset")).stderr, new RegExp(`in process ${other.pid}\\.`));
    await other.kill();
    assert.match((await world.cli("store", "reset")).stdout, /Started fresh/);
    assert.deepEqual(JSON.parse((await world.cli("call", "session/list")).stdout).items, []);
  });
});
