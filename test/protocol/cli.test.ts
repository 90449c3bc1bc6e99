import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { callTool, never, say } from "../support/model/script";
import { createWorld, ROOT } from "../support/world";

describe("tiller run", () => {
  it("prints the reply alone on standard output", async () => {
    await using world = await createWorld({
      model: [callTool("Glob", { pattern: "*" }), say("Nothing \u001b[2Jhere.")],
    });
    const { code, stdout, stderr } = await world.cli("run", "look");
    assert.deepEqual([code, stdout], [0, "Nothing \\u001b[2Jhere.\n"]);
    assert.match(stderr, /Glob \*/);
  });

  it("prints one object with --json, and continues the session that it names", async () => {
    await using world = await createWorld({ model: [callTool("Glob", { pattern: "*" }), say("One."), say("Two.")] });
    const result = JSON.parse((await world.cli("run", "first", "--session", "nightly", "--json")).stdout);
    assert.deepEqual(Object.keys(result), ["sessionId", "status", "text", "toolCalls", "usage"]);
    assert.deepEqual(
      [result.sessionId, result.status, result.text, result.toolCalls[0].name],
      ["nightly", "completed", "One.", "Glob"],
    );

    await world.cli("run", "second", "--session", "nightly", "--attach");
    assert.match(world.model.lastText(), /One\.\nsecond$/);
  });

  it("refuses an ask when there is no terminal", async () => {
    await using world = await createWorld({
      model: [callTool("Bash", { command: "touch made" }), say("I could not.")],
    });
    const { toolCalls } = JSON.parse((await world.cli("run", "go", "--json")).stdout);
    assert.deepEqual([toolCalls[0].status, world.exists("made")], ["denied", false]);
  });

  it("exits with 1 and the next step when there is no key", async () => {
    await using world = await createWorld({ env: { ANTHROPIC_API_KEY: undefined } });
    const { code, stdout, stderr } = await world.cli("run", "hi", "--json");
    assert.deepEqual([code, JSON.parse(stdout).status], [1, "failed"]);
    assert.match(stderr, /no API key for anthropic.*ANTHROPIC_API_KEY/);
  });

  it("cancels the turn on Ctrl-C", async () => {
    await using world = await createWorld({ model: [say("Half", { until: never })] });
    const child = world.spawn("run", "hi", "--json");
    await world.model.requested(1);
    child.kill("SIGINT");
    const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
    assert.deepEqual([code, JSON.parse(stdout).status], [1, "cancelled"]);
  });
});

describe("the other commands", () => {
  it("prints help and the version", async () => {
    await using world = await createWorld();
    assert.match((await world.cli("--help")).stdout, /run .*call .*serve .*acp .*doctor /s);
    assert.equal(
      (await world.cli("--version")).stdout.trim(),
      JSON.parse(readFileSync(join(ROOT, "package.json"))).version,
    );
  });

  it("calls a method, and names what is wrong with a bad call", async () => {
    await using world = await createWorld();
    const created = await world.cli("call", "session/create", JSON.stringify({ cwd: world.project }));
    assert.equal(JSON.parse(created.stdout).workDir, world.project);
    const { code, stderr } = await world.cli("call", "session/list", "{limit");
    assert.deepEqual([code, JSON.parse(stderr).error.data.kind], [1, "parseError"]);
  });

  it("doctor passes on a sound machine, and names a wrong key", async () => {
    await using world = await createWorld({ model: [say("OK")] });
    assert.equal((await world.cli("doctor")).code, 0);
    world.env.ANTHROPIC_API_KEY = "sk-wrong";
    const { code, stdout } = await world.cli("doctor");
    assert.equal(code, 1);
    assert.match(stdout, /error .*refused the API key/);
  });
});

describe("the SDK", () => {
  it("runs a turn in the caller's own process", async () => {
    await using world = await createWorld({
      model: [callTool("Write", { file_path: "a.txt", content: "a" }), say("Done.")],
    });
    const { connect, runTurn } = await import("tiller");
    const { client, close } = await connect(world.env);
    const { sessionId } = await client.request("session/create", { cwd: world.project });
    const result = await runTurn(client, { sessionId, text: "go", approve: async () => ({ decision: "allow" }) });
    await close();
    assert.deepEqual([result.text, world.readFile("a.txt")], ["Done.", "a"]);
  });
});
