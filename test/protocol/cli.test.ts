import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { callTool, callTools, never, say } from "../support/model/script";
import { editLine, lines } from "../support/work";
import { createWorld, ROOT, TILLER } from "../support/world";

describe("tiller run", () => {
  it("prints the reply alone on standard output", async () => {
    await using world = await createWorld({
      model: [callTool("Glob", { pattern: "*" }), say("Nothing \u001b[2Jhere.")],
    });
    const { code, stdout, stderr } = await world.cli("run", "look");
    assert.deepEqual([code, stdout], [0, "Nothing \\u001b[2Jhere.\n"]);
    assert.match(stderr, /Glob \*/);
  });

  it("says what each call is about, and why one has failed", async () => {
    const calls = callTools(
      ["Glob", { path: "src" }],
      ["Edit", { file_path: "src/a.txt", old_string: "the first line\nthe 2nd line", new_string: "" }],
      ["Bash", { command: "echo out; exit 3" }],
    );
    const files = { "src/a.txt": "the first line\nthe second line\n" };
    await using world = await createWorld({ files, model: [calls, say("Done.")] });
    const { stderr } = await world.cli("run", "go", "--permission-mode", "bypassPermissions");
    assert.match(stderr, /• Glob src\n[^]*\n {2}old_string is not in src.a\.txt.*\n {2}\(Exit code 3\.\)\n/);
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
    const { stdout, stderr } = await world.cli("run", "go", "--json");
    assert.deepEqual([JSON.parse(stdout).toolCalls[0].status, world.exists("made")], ["denied", false]);
    assert.match(stderr, /no terminal.*Commands need your approval.*--permission-mode/);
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

describe("tiller run in a pipeline", () => {
  async function inShell(world, line) {
    const child = spawn("bash", ["-c", line.replaceAll("tiller", `"${TILLER}"`)], {
      cwd: world.project,
      env: world.env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    return (await Promise.all([text(child.stdout), text(child.stderr)])).join("");
  }

  it("takes what is piped in along with the prompt, or as the prompt", async () => {
    await using world = await createWorld({ files: { task: "\uFEFFfrom a file\r\n" }, model: () => say("Read.") });
    await inShell(world, "echo 'line 7 failed' | tiller run why");
    assert.match(world.model.lastUserText(), /line 7 failed/);
    assert.match(world.model.lastUserText(), /why/);
    await inShell(world, "tiller run < task");
    assert.equal(world.model.lastUserText().trim(), "from a file");
  });

  it("names input that is empty, binary or endless, and makes no session", async () => {
    await using world = await createWorld();
    assert.match(await inShell(world, "true | tiller run"), /prompt is empty/);
    assert.match(await inShell(world, "head -c 9 /dev/zero | tiller run look"), /binary/);
    assert.match(await inShell(world, "yes | tiller run look"), /over 1,000,000 characters/);
    assert.match(await inShell(world, "seq 9000 | tiller run look --until true"), /--until.*20,000 characters/);
    assert.match(await inShell(world, "tiller run look --until ''"), /--until is empty/);
    assert.match(await inShell(world, "tiller run look --until true --max-usd 5$"), /--max-usd.*Give a number/);
    assert.equal((await world.cli("sessions", "--json")).stdout, "[]\n");
  });

  it("prints a JSON line for each event with --jsonl, and the result last", async () => {
    await using world = await createWorld({ model: [callTool("Glob", { pattern: "*" }), say("All empty.")] });
    const printed = (await world.cli("run", "look", "--jsonl")).stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const types = printed.map(({ type }) => type).join(" ");
    assert.match(types, /tool\.finished.* delta .*turn\.ended result$/);
    assert.deepEqual([printed.at(-1).status, printed.at(-1).text], ["completed", "All empty."]);
  });
});

describe("the other commands", () => {
  it("lists sessions, shows a diff, applies it hunk by hunk and takes that back", async () => {
    const model = [callTools(editLine("a", 2, "early"), editLine("a", 19, "late")), say("Done.")];
    await using world = await createWorld({ files: { a: lines() }, git: true, model });
    assert.match((await world.cli("diff")).stderr, /no session/);
    await world.cli("run", "change a", "--worktree", "--session", "fix", "--permission-mode", "acceptEdits");
    assert.match((await world.cli("sessions")).stdout, /^fix .* idle +change a\n$/);
    assert.equal((await world.cli("diff", "--stat")).stdout, "modified  a  +2 −2\n");
    const patch = (await world.cli("diff")).stdout;
    world.writeFile("../patch", patch);
    world.git("apply", "--check", "../patch");

    await world.cli("apply", "fix", "--hunk", /@@ (\w{16})/.exec(patch)[1]);
    assert.equal(world.readFile("a"), lines({ 2: "early" }));
    assert.match((await world.cli("apply", "--undo")).stderr, /review again: 1 file/);
    world.writeFile("a", lines({ 19: "mine" }));
    const { code, stderr } = await world.cli("apply");
    assert.deepEqual([code, /Nothing was applied/.test(stderr), world.readFile("a")], [1, true, lines({ 19: "mine" })]);
  });

  it("says that changes in place were kept, and spells out control characters in an error", async () => {
    await using world = await createWorld({
      files: { a: lines() },
      model: [callTools(editLine("a", 2, "two")), say("Done.")],
    });
    await world.cli("run", "change a", "--permission-mode", "acceptEdits");
    assert.match((await world.cli("apply")).stderr, /^Kept 1 file/);
    assert.match((await world.cli("diff", "\u001b[2J")).stderr, /no session "\\u001b/);
  });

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
