// Scripts as the design documents write them. Each must also exit by itself.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { everything } from "../support/mcp";
import { byAgent, callTools, inBackground, never, say } from "../support/model/script";
import { API_KEY } from "../support/model/server";
import { listen } from "../support/web-socket";
import { bash } from "../support/work";
import { createWorld, ROOT } from "../support/world";

const urlOf = (name) => pathToFileURL(createRequire(join(ROOT, "package.json")).resolve(name)).href;

const echo = ({ messages }) => {
  const said = messages.at(-1).text;
  return say(`Heard: ${said.slice(0, 40)}`, { until: said === "Be slow." ? never : undefined });
};

async function runNode(world, ...args) {
  return (await promisify(execFile)(process.execPath, args, { cwd: world.project, env: world.env })).stdout;
}
const runSample = (world, name) => runNode(world, "--import", urlOf("tsx"), join(ROOT, "test/samples", name));

describe("a script on the SDK", () => {
  it("runs, streams, works in parallel, and cancels the loser of a race", async () => {
    await using world = await createWorld({ model: echo });
    assert.equal(
      await runSample(world, "calls.ts"),
      "Heard: What does this do?\n[]\nHeard: What is a session?\nfinal: Heard: What is a session?\nHeard: Sum it up. | Heard: List what is left.\nfastest: Heard: Be quick.\n",
    );
    const [{ sessionId }] = JSON.parse((await world.cli("sessions", "--json", "--search", "slow")).stdout);
    const { state } = JSON.parse((await world.cli("call", "session/get", JSON.stringify({ sessionId }))).stdout);
    assert.equal(state.lastTurnStatus, "cancelled");
  });

  for (const [provider, model, limit] of [
    ["anthropic", "claude-sonnet-5-5", "max_tokens"],
    ["openai", "gpt-5.6-terra", "max_output_tokens"],
  ]) {
    it(`has an InitiativeCoordinator decide through ${provider}, with the key that it is given`, async () => {
      const keys = { ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined, KEY: API_KEY };
      await using world = await createWorld({
        model: [say('{"action": "share", "text": "Test your restores."}')],
        env: { PROVIDER: provider, MODEL: model, ...keys },
      });
      assert.equal(
        await runSample(world, "initiative.ts"),
        "observed\ndecision\naction_started\nshared: Test your restores.\naction_completed\ndecided \n",
      );
      assert.deepEqual([world.model.requests[0].body.model, world.model.requests[0].body[limit]], [model, 2048]);
      assert.equal(JSON.parse(world.readFile("state.json")).budget.spent, 1250);

      world.env.KEY = undefined;
      assert.match(await runSample(world, "initiative.ts"), /decision_failed\nfailed .*key/);
      assert.equal(JSON.parse(world.readFile("state.json")).budget.spent, 0);
    });
  }

  it("runs the example of a proactive project, which does not decide twice on one opening", async () => {
    await using world = await createWorld({
      files: { "model.json": '\ufeff{"provider": "anthropic", "model": "claude-sonnet-5-5"}\r\n' },
      model: [
        say('{"action": "work", "reason": "It is new.", "text": "Look for risks."}'),
        say("Restores are untested."),
      ],
    });
    const example = [
      join(ROOT, "examples/proactive-project.mjs"),
      "--model",
      "./model.json",
      "--title",
      "Backup",
      "--workspace",
      ".",
    ];
    assert.equal(
      await runNode(world, ...example),
      "Decided to work. It is new.\naction_completed: Restores are untested.\n",
    );
    const again = promisify(execFile)(process.execPath, [...example, "--interactive"], {
      cwd: world.project,
      env: world.env,
    });
    again.child.stdin.end("The disk was swapped.\n");
    assert.match((await again).stdout, /^No decision: idle/);
    const { observations } = JSON.parse(world.readFile(".tiller/proactive-project.json"));
    assert.equal(observations[0].summary, "The disk was swapped.");
  });

  it("stores, resumes, forks, compacts and counts sessions in a folder of its own", async () => {
    await using world = await createWorld({ model: echo });
    const printed = await runSample(world, "sessions.ts");
    assert.match(
      printed,
      /current id: release-planning-2026\nstored: release-planning-2026 release,ci\nHeard: Which code name\?\nforked: true\n/,
    );
    assert.match(printed, /stats: \{"total":2,.*\npruned: \{"\w+":\[\]/);
    assert.match(world.model.requests[1].messages.map(({ text }) => text).join(), /Sparrow/);
    assert.match(world.model.lastText(), /Keep the failing tests/);
    assert.deepEqual([world.exists("my-session-store/tiller.db"), world.exists("../tiller/tiller.db")], [true, false]);
  });

  it("runs a named agent in a temporary workspace", async () => {
    const model = [callTools(["Read", { file_path: "note.txt" }]), say("No bugs.")];
    await using world = await createWorld({ files: { "examples/note.txt": "copied" }, model });
    assert.equal(await runSample(world, "agents.ts"), "No bugs.\n");
    assert.match(world.model.requests[0].system + world.model.lastText(), /You review with care.*copied/s);
  });

  it("keeps a tenant's session in the modular runtime, and runs a profile", async () => {
    await using world = await createWorld({ model: echo });
    assert.match(
      await runSample(world, "runtime.ts"),
      /^Heard: Which code name\?\n.*name: 'chat'.*Heard: Sum it up\.\n$/s,
    );
    const { system, tools, messages, body } = world.model.requests[1];
    assert.deepEqual([system, tools, messages.length, body.model], ["Answer briefly.", [], 3, "gpt-4.1-mini"]);
  });

  it("leads a team", async () => {
    await using world = await createWorld({ model: [say("Drafted.")] });
    assert.equal(await runSample(world, "team.ts"), "Drafted.\n");
  });

  it("hatches a buddy, finds memories, takes notes and dreams", async () => {
    const model = [
      say("Noted."),
      say("The notes."),
      callTools(["ProposeMemory", { content: "Pack first." }]),
      say("One proposal."),
    ];
    await using world = await createWorld({ files: { ".tiller/memory/a.md": "发布前先更新版本号。" }, model });
    assert.match(
      await runSample(world, "memory.ts"),
      /name: 'Luna'.*更新版本号.*true The notes. true\n.*enabled: false.*One proposal.\n.*memory\/pack-first-\w+\.md.*undefined tooSoon\n$/s,
    );
  });

  it("exits with an MCP server and a background command still running, and ends them", async () => {
    const model = [callTools(bash("echo $$ > pid; exec sleep 600", { run_in_background: true })), say("Started.")];
    await using world = await createWorld({ model });
    const options = JSON.stringify({ mcpServers: { everything }, permissionMode: "bypassPermissions" });
    const script = `import { createAgentSdk } from "${urlOf("tiller")}"; await (await createAgentSdk(${options})).run("go");`;
    await runNode(world, "--input-type=module", "--eval", script);
    assert.ok(world.model.requests[0].tools.includes("mcp__everything__echo"));
    await world.ended(Number(world.readFile("pid")));
  });

  it("stays for an agent in the background, whose approval it answers, and then exits", async () => {
    const main = ({ messages }) => (messages.at(-1).text === "go" ? callTools(inBackground("a")) : say("Noted."));
    const a = [callTools(bash("sleep 0.5")), callTools(bash("touch made")), say("Made.")];
    await using world = await createWorld({ model: byAgent({ main, a }) });
    const script = `import { createAgentSdk } from "${urlOf("tiller")}"; await (await createAgentSdk({ approver: () => ({ behavior: "allow" }) })).run("go");`;
    await runNode(world, "--input-type=module", "--eval", script);
    assert.deepEqual([world.exists("made"), a], [true, []]);
  });
});

describe("the client in the manual", () => {
  it("runs a turn over a WebSocket, and allows the edit but not the command", async () => {
    const model = [callTools(["Write", { file_path: "a", content: "a" }], bash("touch b")), say("Half is done.")];
    await using world = await createWorld({ model });
    const [, code] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/clients.md"), "utf8"));
    world.writeFile("../client.mjs", code.replace('"ws"', JSON.stringify(urlOf("ws"))));
    const { url, token } = await listen(world);
    world.env.TILLER_TOKEN = token;
    assert.equal(await runNode(world, "../client.mjs", url, "go"), "Half is done.\ncompleted\n");
    assert.deepEqual([world.exists("a"), world.exists("b")], [true, false]);
  });
});
