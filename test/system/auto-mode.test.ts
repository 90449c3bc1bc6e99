// These need bubblewrap on Linux, so they are not part of `npm test`.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { callTool, callTools, say, startTiller } from "../support/tiller";

const bash = (command, more = {}) => ["Bash", { command, ...more }];
const files = {
  ".gitignore": ".env\n",
  ".env": "FACTOR=2\n",
  "double.sh": "echo $(($1 + FACTOR))\n",
  "package.json": JSON.stringify({ scripts: { test: "sh check.sh" } }),
  "check.sh": '. ./.env; export FACTOR; test "$(sh double.sh 3)" = 6 && echo passed\n',
};
const fix = [
  ["Read", { file_path: "double.sh" }],
  ["Edit", { file_path: "double.sh", old_string: "+", new_string: "*" }],
];
const typesOf = ({ events }, type: string) => events.filter((event) => event.type === type);
const bashSchemaOf = ({ body }) => body.tools.find(({ name }) => name === "Bash").input_schema.properties;

async function startTrusted(options) {
  const app = await startTiller({ git: true, files, ...options });
  await app.request("folder/trust", { cwd: app.project, trusted: true });
  return app;
}

describe("Auto mode", () => {
  it("keeps the first request under 16,000 bytes, with every tool, in a worktree and with nobody to answer", async () => {
    const folders = Array.from({ length: 20 }, (_, index) => [`package-${index}/index.js`, ""]);
    await using app = await startTrusted({
      files: { ...files, ...Object.fromEntries(folders) },
      model: [say("Done.")],
    });
    for (let count = 0; count < 5; count++)
      app.git("commit", "--allow-empty", "-m", "A subject of usual length. ".repeat(2));
    await app.cli("run", "A report of a bug. ".repeat(12), "--worktree", "--permission-mode", "auto");
    const [{ body }] = app.model.requests;
    const names = body.tools.map(({ name }) => name);
    assert.deepEqual(
      ["Browser", "WebSearch", "LookUp", "NotebookEdit"].filter((name) => !names.includes(name)),
      [],
    );
    const size = Buffer.byteLength(JSON.stringify(body));
    assert.ok(size < 16_000, `It has ${size} bytes.`);
  });

  it("is where a person's chat starts in a trusted folder, and makes, tests and commits a fix unasked", async () => {
    const commit = bash("git -c user.name=Tester -c user.email=tester@example.com commit -qam Multiply");
    await using app = await startTrusted({ model: [callTools(...fix, bash("npm test"), commit), say("Fixed.")] });
    assert.equal((await (await app.openSession()).state()).permissionMode, "default");
    const { run, state } = await app.openSession({ interactive: true });
    assert.equal((await state()).permissionMode, "auto");

    assert.equal((await run("fix it")).status, "completed");
    assert.match(app.model.lastText(), /they run in a sandbox[^]*passed/);
    assert.equal(app.git("log", "-1", "--format=%s"), "Multiply");
    assert.ok(bashSchemaOf(app.model.requests[0]).outside_sandbox.description);
  });

  it("asks before a push or leaving the sandbox, whatever the allow rules say, and obeys deny rules", async () => {
    const permissions = [
      { toolName: "Bash", behavior: "allow" },
      { toolName: "Bash", pattern: "rm *", behavior: "deny" },
    ];
    const calls = [
      bash("rm check.sh"),
      bash("npm test", { outside_sandbox: true }),
      bash("git -C . push -q ../remote.git HEAD:main"),
    ];
    await using app = await startTrusted({ settings: { permissions }, model: [callTools(...calls), say("Done.")] });
    app.git("init", "-q", "--bare", "../remote.git");
    await (await app.openSession({ permissionMode: "auto" })).start("go");
    assert.match((await app.answer("deny")).reason, /outside the sandbox/);
    assert.match((await app.answer("allow")).reason, /pushes or publishes/);
    await app.nextEvent("turn.ended");
    assert.equal(app.git("-C", "../remote.git", "rev-parse", "main"), app.git("rev-parse", "HEAD"));
    assert.ok(app.exists("check.sh"));
  });

  it("acts as Ask in a folder that is not trusted, and says so", async () => {
    await using app = await startTiller({ files, model: [callTools(...fix), say("Done.")] });
    assert.equal((await app.request("session/defaults", { cwd: app.project })).chatMode, "default");
    await (await app.openSession({ permissionMode: "auto" })).start("go");
    assert.equal((await app.answer("deny")).access, "write");
    await app.nextEvent("turn.ended");
    assert.match(typesOf(app, "notice.added")[0].text, /acts as Ask/);
    assert.equal(bashSchemaOf(app.model.requests[0]).outside_sandbox, undefined);
  });

  it("edits unasked where there is no sandbox, asks before a command, and says once how to get one", async () => {
    await using app = await startTrusted({ model: [callTools(...fix, bash("npm test")), say("Done.")] });
    const broken = join(app.base, "bin/bwrap");
    app.writeFile(broken, "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n");
    chmodSync(broken, 0o755);
    app.env.PATH = `${join(app.base, "bin")}:${app.env.PATH}`;

    const { stderr } = await app.cli("run", "--permission-mode", "auto", "go");
    assert.equal(stderr.match(/There is no sandbox here.*(sysctl|--security-opt)/g).length, 1);
    assert.match(app.readFile("double.sh"), /\*/);
    assert.match(app.model.lastText(), /Commands need approval.* Nobody can answer in this run/);
    assert.match(app.model.lastToolResult(), /^Not run. Nobody can approve/);
  });

  it("is not needed to read: Plan runs any command where nothing can be written, and Ask runs git there", async () => {
    const calls = [bash("sh double.sh 3; touch made"), bash("grep -r FACTOR= ."), bash("git status --short")];
    await using app = await startTrusted({
      model: [callTools(...calls), say("Read."), callTools(...calls.slice(1)), say("Read.")],
    });
    app.git("config", "core.fsmonitor", "touch made");
    await (await app.openSession({ permissionMode: "plan" })).run("go");
    assert.match(app.model.lastText(), /3\n.*Read-only file system/);
    assert.doesNotMatch(app.model.lastText(), /run the command with outside_sandbox/);
    await (await app.openSession()).run("go");
    assert.deepEqual([app.exists("made"), /FACTOR=2/.test(JSON.stringify(app.model.requests))], [false, false]);
  });

  it("never lifts an agent's own lower limit", async () => {
    const careful = "---\ndescription: Careful.\npermissionMode: acceptEdits\n---\nBe careful.";
    const delegation = callTool("Agent", { subagent_type: "careful", description: "Test", prompt: "Run the tests." });
    await using app = await startTrusted({
      files: { ...files, ".tiller/agents/careful.md": careful },
      model: [delegation, callTools(bash("npm test")), say("Not allowed."), say("Done.")],
    });
    await (await app.openSession({ permissionMode: "auto" })).start("go");
    assert.equal((await app.answer("deny")).subject, "npm test");
    assert.equal((await app.nextEvent("turn.ended")).status, "completed");
  });
});
