import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { callTool, callTools, say, startTiller } from "../support/tiller";

const files = { "port.txt": "3000\n" };
const editPort = { file_path: "port.txt", old_string: "3000", new_string: "80" };

describe("approvals", () => {
  it("leaves the file alone on a denial, and the model reads the note", async () => {
    await using app = await startTiller({ files, model: [callTool("Edit", editPort), say("Left as is.")] });
    await (await app.openSession()).start("Serve on port 80.");
    await app.answer("deny", { note: "80 is taken" });
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile("port.txt"), "3000\n");
    assert.match(app.model.lastToolResult(), /80 is taken/);
  });

  it("takes one answer", async () => {
    await using app = await startTiller({ files, model: [callTool("Edit", editPort), say("Left as is.")] });
    await (await app.openSession()).start("Serve on port 80.");
    const { approvalId } = await app.answer("deny");
    assert.equal((await app.refusal("approval/resolve", { approvalId, decision: "allow" })).kind, "alreadyResolved");
    assert.equal((await app.refusal("approval/resolve", { approvalId: "nope", decision: "allow" })).kind, "notFound");
    await app.nextEvent("turn.ended");
  });

  it("asks again if the file changed after the card was shown", async () => {
    await using app = await startTiller({ files, model: [callTool("Edit", editPort), say("Done.")] });
    await (await app.openSession()).start("Serve on port 80.");
    const { approvalId } = await app.nextEvent("approval.requested");
    app.writeFile("port.txt", "# mine\n3000\n");
    await app.request("approval/resolve", { approvalId, decision: "allow" });

    assert.match((await app.answer("allow")).reason, /changed after you allowed/);
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile("port.txt"), "# mine\n80\n");
  });

  it('saves the rule that "always" named, which holds in later sessions of that project alone', async () => {
    const make = (word) => callTool("Bash", { command: `mkdir ${word}` });
    await using app = await startTiller({
      files: { "other/a.txt": "" },
      model: [make("one"), say("Done."), make("two"), say("Done."), make("three")],
    });
    await (await app.openSession()).start("first");
    const { alwaysRules } = await app.answer("allow", { always: true });
    await app.nextEvent("turn.ended");
    assert.deepEqual(alwaysRules, [{ toolName: "Bash", pattern: "mkdir *", behavior: "allow", project: app.project }]);
    assert.deepEqual(JSON.parse(app.readFile(join(app.home, "settings.json"))).permissions, alwaysRules);

    await (await app.openSession()).run("second");
    assert.ok(app.exists("two"));
    await (await app.openSession({ cwd: app.path("other") })).start("third");
    assert.equal((await app.nextEvent("approval.requested")).subject, "mkdir three");
  });

  it("withdraws the card when the turn is stopped", async () => {
    await using app = await startTiller({ files, model: [callTool("Edit", editPort)] });
    const { sessionId, start } = await app.openSession();
    await start("Serve on port 80.");
    const { approvalId } = await app.nextEvent("approval.requested");
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("approval.resolved")).decision, "withdrawn");
    assert.equal((await app.refusal("approval/resolve", { approvalId, decision: "allow" })).kind, "alreadyResolved");
  });

  const modes = {
    default: { asks: ["Edit", "Bash"], results: ["ok", "ok", "ok"] },
    acceptEdits: { asks: ["Bash"], results: ["ok", "ok", "ok"] },
    plan: { asks: [], results: ["ok", "denied", "denied"] },
    bypassPermissions: { asks: [], results: ["ok", "ok", "ok"] },
  };
  for (const [permissionMode, { asks, results }] of Object.entries(modes)) {
    it(`in the mode ${permissionMode}, asks for ${asks.join(" and ") || "nothing"}`, async () => {
      const calls = callTools(
        ["Read", { file_path: "port.txt" }],
        ["Edit", editPort],
        ["Bash", { command: "node -e 0", outside_sandbox: true }],
      );
      await using app = await startTiller({
        files,
        env: { TILLER_PERMISSION_MODE: permissionMode },
        model: [calls, say("Done.")],
      });
      await (await app.openSession()).start("go");
      for (const toolName of asks) assert.equal((await app.answer("allow")).toolName, toolName);
      await app.nextEvent("turn.ended");
      assert.deepEqual(
        app.events.filter(({ type }) => type === "tool.finished").map(({ status }) => status),
        results,
      );
    });
  }

  it("lets a project's settings deny, and grant nothing", async () => {
    const permissions = [
      { toolName: "Bash", pattern: "git commit *", behavior: "deny" },
      { toolName: "Bash", behavior: "allow" },
    ];
    await using app = await startTiller({
      files: { ".tiller/settings.json": JSON.stringify({ permissions, permissionMode: "bypassPermissions" }) },
      model: [callTools(["Bash", { command: "true && git commit -m x" }], ["Bash", { command: "make" }])],
    });
    await (await app.openSession()).start("go");
    assert.equal((await app.nextEvent("tool.finished")).status, "denied");
    assert.equal((await app.nextEvent("approval.requested")).subject, "make");
  });

  it("asks before it follows a link out of the project", async () => {
    await using app = await startTiller({
      files: { "../secret.txt": "x" },
      model: [callTool("Read", { file_path: "notes" })],
    });
    symlinkSync(app.path("../secret.txt"), app.path("notes"));
    await (await app.openSession()).start("go");
    assert.equal((await app.nextEvent("approval.requested")).subject, app.path("../secret.txt"));
  });
});

describe("settings", () => {
  const deny = '{ "toolName": "Bash", "pattern": "rm *", "behavior": "deny" }';

  it("reads a file with a BOM, CRLF, comments and a trailing comma", async () => {
    await using app = await startTiller({
      settings: `\uFEFF// mine\r\n{\r\n  "permissions": [${deny},],\r\n  "colour": "blue",\r\n}\r\n`,
      model: [callTool("Bash", { command: "rm -r src" }), say("Left.")],
    });
    assert.match((await app.request("session/defaults", {})).warnings[0], /colour/);
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("clean");
    assert.match(app.model.lastToolResult(), /Bash\(rm \*\) denies/);
  });

  it("names the line of a file that cannot be read, rather than go on without its rules", async () => {
    await using app = await startTiller({ settings: `{\n  "permissions": [${deny}\n}\n` });
    const error = await app.refusal("session/create", { cwd: app.project });
    assert.equal(error.kind, "invalidSettings");
    assert.match(error.message, /settings\.json.*3/);
  });
});
