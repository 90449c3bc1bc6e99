import assert from "node:assert/strict";
import { createAgentSdk, tool } from "tiller";
import * as z from "zod";
import { startAgents } from "../support/agents";
import { byAgent, callTools, delegate, gate, inBackground, never, say } from "../support/tiller";
import { bash, write } from "../support/work";
import { createWorld } from "../support/world";

const file = (fields, body = "Do it well.") => `---\n${fields}\n---\n${body}\n`;
const as = (type) => callTools(delegate("a", { subagent_type: type }));
const SAMPLE = file(
  "name: reviewer\ndescription: Reviews: no edits\ntools: Read, Grep, Glob\ndisallowedTools: Write, Edit\nskills: release-checklist\neffort: high\npermissionMode: plan\nmemory: project\nbackground: true",
);

describe("a named agent", () => {
  it("gets its tools, skills, memory and mode from its file, and runs in the background if it says so", async () => {
    const files = {
      ".hadamard/agents/r.md": SAMPLE,
      ".tiller/skills/release-checklist/SKILL.md": "Pack first.",
      ".tiller/agent-memory/reviewer/MEMORY.md": "Mind the BOM.",
    };
    const started = gate();
    const main = [as("Reviewer"), () => (started.open(), say("Started.")), say("Read it.")];
    await using app = await startAgents({ main, a: [say("Fine.", { until: started.until })] }, { files });
    await app.run("go");
    await app.request("server/idle", {});
    const [{ tools, system }] = app.requestsOf("a");
    assert.deepEqual(tools.toSorted(), ["Glob", "Grep", "Read", "ReadOutput", "SendMessage"]);
    assert.match(system, /^You are Tiller.*Do it well/s);
    assert.match(app.toldTo("a"), /only read.*Pack first.*Mind the BOM/s);
    assert.match(app.toldTo("main"), /reviewer: Reviews: no edits.*has started in the background/s);
  });

  it("is the project's before the user's, is read again when it changes, and a broken one is named", async () => {
    const files = {
      "../tiller/agents/helper.md": file("description: The user's"),
      ".claude/agents/typo.md": file("disalowedTools: Bash"),
      ".claude/agents/odd.md": file("effort: enormous"),
      ".claude/agents/theirs.md": file("model: haiku\ncolor: red\ntools: Read, Task(explorer)\nmood: calm"),
    };
    await using app = await startAgents({ main: [as("typo"), say("Hm.")] }, { files });
    const list = () => app.request("agent/list", { cwd: app.project });
    const helper = async () => (await list()).items.find(({ name }) => name === "helper").description;
    assert.equal(await helper(), "The user's");
    app.writeFile(".tiller/agents/helper.md", `\uFEFF${file("Description: The project's").replaceAll("\n", "\r\n")}`);
    assert.equal(await helper(), "The project's");

    const { items, problems } = await list();
    const { model, tools, allowedAgents } = items.find(({ name }) => name === "theirs");
    assert.deepEqual([model, tools, allowedAgents], ["min", ["Read", "Agent"], ["explorer"]]);
    assert.match(
      problems.join(),
      /odd\.md: effort.*theirs\.md: "mood".*ignored.*typo\.md: "disalowedtools".*not loaded/s,
    );
    await app.run("go");
    assert.match(
      app.model.lastToolResult(),
      /no agent "typo". The agents are: helper, theirs, general-purpose, explorer, planner, reviewer\..*typo\.md/s,
    );
  });

  it("reads lists as people type them, and a broken file does not let the built-in one stand in", async () => {
    const files = {
      ".tiller/agents/a.md": file("disallowedTools:\n  - Shell, Write; Edit Wirte"),
      ".tiller/agents/reviewer.md": "tools: Read\n---\nReview.",
    };
    await using app = await startAgents({}, { files });
    const { items, problems } = await app.request("agent/list", { cwd: app.project });
    assert.deepEqual(
      [items[0].disallowedTools, items.some(({ name }) => name === "reviewer")],
      [["Bash", "Write", "Edit", "Wirte"], false],
    );
    assert.match(problems.join(), /"Wirte", which is not one.*reviewer\.md: its fields need/s);
  });

  it("may name the agents that it delegates to in several entries", async () => {
    const files = { ".claude/agents/lead.md": file("allowed_tools: Read, Agent(explorer), Task(planner)") };
    await using app = await startAgents({}, { files });
    const { items, problems } = await app.request("agent/list", { cwd: app.project });
    assert.deepEqual(
      [items[0].tools, items[0].allowedAgents, problems],
      [["Read", "Agent"], ["explorer", "planner"], []],
    );
  });

  it("warns of mistyped names, with the nearest ones, wherever the agent, skill, rule or setting is used", async () => {
    const files = {
      ".tiller/agents/finder.md": file("tools: read, Grpe, Frobnicate, LS, mcp__x__y, Web*\nmodle: max"),
      ".tiller/agents/lead.md": file("model: mediun\nallowedAgents: fnider"),
      ".tiller/graphs/look.json": JSON.stringify({
        nodes: [{ id: "a", targetRef: { kind: "agent", name: "finder" } }],
      }),
      ".claude/commands/ship.md": file("allowed-tools: Bash(git add:*, x), Wirte\nargument-hnit: tag\nmodel: opus"),
      ".cursor/rules/ts.mdc": file("globs: *.ts\nalwaysAply: true"),
    };
    const settings = { permissions: [{ toolName: "Bsah(rm *)", behavior: "deny" }] };
    await using app = await startAgents({ main: [say("Hm.")] }, { files, settings });
    const cwd = app.project;
    const pairsIn = (texts) => texts.map((text) => text.match(/(?<=")[\w-]+(?=")/g).join(" "));
    const ofAgents = ["modle model", "Grpe Grep", "Frobnicate", "fnider finder", "mediun medium"];
    assert.deepEqual(pairsIn((await app.request("agent/list", { cwd })).problems), ofAgents);
    await app.run("go");
    assert.deepEqual(
      pairsIn(app.events.filter(({ type }) => type === "notice.added").map(({ text }) => text)).sort(),
      [...ofAgents, "Wirte Write", "argument-hnit argument-hint", "alwaysaply alwaysApply"].sort(),
    );

    assert.deepEqual(pairsIn((await app.request("session/defaults", { cwd })).warnings), ["Bsah Bash"]);

    const { items } = await app.request("definition/list", { cwd });
    const { warnings, problems } = items.find(({ name }) => name === "look");
    assert.deepEqual([warnings.map(({ nodeId }) => nodeId), problems], [["a", "a", "a"], []]);
    const definition = { kind: "agent", name: "new", description: "", instructions: "", tools: ["Glbo"] };
    const checked = await app.request("definition/check", { cwd, definition });
    assert.deepEqual([pairsIn(checked.warnings.map(({ message }) => message)), checked.problems], [["Glbo Glob"], []]);
  });

  const LIMITS = {
    "a required server that is missing": ["requiredMcpServers: github", [], /needs the MCP server "github"/],
    "its iterations": ["maxIterations: 2", () => callTools(["Glob", { pattern: "*" }]), /limit of 2 iterations/],
    "its time": ["timeoutSeconds: 1", () => say("Half", { until: never }), /limit of 1 s/],
    "read-only access": ["workspaceAccess: ReadOnly", [callTools(write("x", ""))], /workspaceAccess is read-only/],
    "the workspace": ["workspaceAccess: workspace", [callTools(write("../x", ""))], /workspaceAccess is workspace/],
    "its allowed agents": ["allowedAgents: [explorer]", [callTools(delegate("b"))], /not among the allowedAgents/],
  };
  for (const [name, [fields, script, reported]] of Object.entries(LIMITS)) {
    it(`is held to ${name}, and its parent goes on`, async () => {
      const a = Array.isArray(script) ? [...script, ({ messages }) => say(messages.at(-1).text)] : script;
      await using app = await startAgents(
        { main: [as("held"), say("I see.")], a },
        { files: { ".tiller/agents/held.md": file(fields) } },
      );
      assert.equal((await app.run("go")).status, "completed");
      assert.match(app.toldTo("main"), reported);
    });
  }

  it("is started from the chat, replaces the prompt if it says so, and passes on no more tools than it has", async () => {
    const files = { ".tiller/agents/lead.md": file("promptMode: replace\ntools: Agent, Read", "Lead.") };
    await using app = await startAgents(
      { main: [say("Thanks.")], lead: [callTools(delegate("b")), say("Led.")], b: [say("Done.")] },
      { files },
    );
    await app.run("/agent lead tidy up");
    await app.request("server/idle", {});
    assert.match(app.requestsOf("lead")[0].system, /^Lead\./);
    assert.deepEqual(app.requestsOf("b")[0].tools.toSorted(), [
      "Agent",
      "Read",
      "ReadOutput",
      "SendMessage",
      "TaskStop",
    ]);
  });
});

describe("agents in the SDK", () => {
  async function startSdk(scripts, options = {}, files = {}) {
    const world = await createWorld({ model: byAgent(scripts), files });
    const open = () => createAgentSdk({ workDir: world.project, env: world.env, ...options });
    const sdk = await open();
    return { ...world, sdk, open, [Symbol.asyncDispose]: () => sdk.close() };
  }
  const echo = ({ messages }) => say(`Heard ${messages.at(-1).text}`);

  it("come from code before files, and a file cannot widen the program's mode", async () => {
    const files = {
      ".tiller/agents/reviewer.md": file("description: x", "From the file."),
      ".tiller/agents/bold.md": file("permissionMode: bypassPermissions"),
    };
    const main = [callTools(["Task", { prompt: "Look.", subagent_type: "reviewer" }]), echo];
    await using app = await startSdk(
      { main, reviewer: ({ system }) => say(/From \w+/.exec(system)[0]) },
      { agents: [{ name: "reviewer", systemPrompt: "From code." }] },
      files,
    );
    assert.equal((await app.sdk.run("go", { tools: [app.sdk.createTaskTool()] })).text, "Heard From code");
    assert.equal((await (await app.sdk.createAgentSession("bold")).state()).permissionMode, "default");
    await assert.rejects(app.sdk.runWithAgent("nobody", "go"), /no agent "nobody"/);
  });

  it("take the place of built-in ones in a workflow that the program runs", async () => {
    await using app = await startSdk(
      { research: [say("Found.")], plan: ({ system }) => say(/From \w+/.exec(system)[0]) },
      { agents: [{ name: "planner", systemPrompt: "From code." }] },
    );
    const { status, text } = await app.sdk.runDefinition({ kind: "workflow", name: "research-then-plan" }, "Go.");
    assert.deepEqual([status, text], ["completed", "From code"]);
  });

  it("are listed, waited for and stopped, and the approver hears them after the run has returned", async () => {
    const { until, open } = gate();
    const asked = [];
    const approver = ({ asker, input }) => (asked.push([asker.name, input.command]), { behavior: "allow" });
    const scripts = {
      main: ({ messages }) =>
        messages.at(-1).text === "go" ? callTools(inBackground("a"), inBackground("b")) : say("Noted."),
      a: [{ ...callTools(bash("touch made")), until }, say("Made.")],
      b: () => say("Half", { until: never }),
    };
    await using app = await startSdk(scripts, { approver });
    await app.sdk.run("go");
    open();
    const [a, b] = await app.sdk.tasks.list();
    assert.deepEqual(
      [(await app.sdk.tasks.wait(a.id)).text, (await app.sdk.tasks.stop(b.id)).status, asked],
      ["Made.", "cancelled", [["a", "touch made"]]],
    );
  });

  it("form a team whose mail waits in durable mailboxes, under the team's rules and approver", async () => {
    const notes = [];
    const writeNote = tool(
      { name: "write_note", description: "Writes.", inputSchema: z.object({ text: z.string() }) },
      ({ text }) => notes.push(text),
    );
    const writer = [
      callTools(["write_note", { text: "v1" }], ["SendMessage", { to: "lead", message: "Drafted." }], bash("touch x")),
      say("First."),
      echo,
      echo,
      echo,
    ];
    await using app = await startSdk({ writer }, { tools: [writeNote] });
    const options = { name: "release-team", leader: "lead" };
    const team = app.sdk.swarm.createTeam(options);
    team.setRuntimeContext({
      permissions: [{ toolName: "write_note", behavior: "ask" }],
      approver: ({ publicName }) =>
        publicName === "write_note"
          ? { behavior: "allow", reason: "Notes are fine." }
          : { behavior: "deny", reason: "Not expected." },
    });
    assert.equal((await team.spawn({ name: "writer", prompt: "Draft." })).text, "First.");
    assert.deepEqual(
      [notes, app.exists("x"), (await team.inbox()).map(({ text }) => text)],
      [["v1"], false, ["Drafted.", "First."]],
    );
    assert.equal((await team.message("writer", "Shorter.")).mail, 1);
    await app.sdk.close();

    const later = await app.open();
    const again = later.swarm.createTeam({ ...options, continuous: true });
    await again.continueFromMailbox("writer");
    assert.match(app.model.lastText(), /<message from="lead">\nShorter/);
    await again.message("writer", "Longer.");
    await again.waitForIdle();
    assert.equal((await again.reenter("writer", "Last.")).text, "Heard Last.");
    assert.equal((await again.transcript("writer")).filter(({ type }) => type === "text").length, 4);
    await assert.rejects(again.runBackground("nobody", "x"), /no teammate "nobody"/);
    await later.close();
  });

  it("run a goal to its end", async () => {
    await using app = await startSdk(
      { main: [say("Done!"), callTools(write("done", "")), say("Really.")] },
      { permissionMode: "acceptEdits" },
    );
    const { status, goal, text } = await (
      await app.sdk.createSession()
    ).runGoal({ objective: "Finish.", check: "test -f done" });
    assert.deepEqual([status, goal.status, text], ["completed", "complete", "Really."]);
  });
});
