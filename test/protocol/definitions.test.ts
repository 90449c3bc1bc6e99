import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { agent, graph, node, startStudio } from "../support/definitions";
import { callTools, say } from "../support/tiller";
import { ROOT } from "../support/world";

const ofGraph = (name) => ({ kind: "graph", name });
const refused = (promise, kind, message = /./) =>
  assert.rejects(
    promise,
    (error) => (assert.equal(error.kind, kind, error.message), assert.match(error.message, message), true),
  );

describe("definitions", () => {
  it("come with three that are sound, and can be saved only under a new name", async () => {
    await using app = await startStudio();
    const builtIn = (await app.inProject("definition/list")).items.filter(({ kind }) => kind !== "agent");
    assert.deepEqual(
      builtIn.map(({ problems }) => problems),
      [[], [], []],
    );
    await refused(app.save(builtIn[0].definition), "readOnly");
    assert.equal((await app.save({ ...builtIn[0].definition, name: "mine" }, { scope: "user" })).scope, "user");
  });

  it("refuse a cycle with its whole path, and the picker sees it coming", async () => {
    await using app = await startStudio();
    await app.save(graph("a", [node("n")]));
    await app.save({ kind: "workflow", name: "b", nodes: [node("n", ofGraph("a"))] });
    await app.save(graph("c", [node("n", { kind: "workflow", name: "b" })]));
    await refused(app.save(graph("a", [node("n", ofGraph("c"))])), "cycle", /graph a → graph c → workflow b → graph a/);
    await refused(app.save(graph("new", [node("n", ofGraph("new"))])), "cycle", /graph new → graph new/);
    await refused(app.save(graph("z", [node("n", ofGraph("c"))]), { previousName: "a" }), "cycle");
    const { targets } = await app.inProject("definition/check", { definition: graph("a", []) });
    assert.deepEqual(
      targets
        .filter(({ disabled }) => disabled)
        .map(({ targetRef }) => targetRef.name)
        .sort(),
      ["b", "c"],
    );
    assert.ok(!targets.some(({ targetRef }) => targetRef.name === "a"));
    assert.ok(targets.some(({ targetRef }) => targetRef.config === "anthropic"));
  });

  it("refuse what is missing, unbounded or over a limit", async () => {
    await using app = await startStudio();
    const [ab, ba] = [
      { from: "a", to: "b" },
      { from: "b", to: "a" },
    ];
    await refused(app.save(graph("g", [node("a", agent("nobody"))])), "notFound", /"a" uses the agent nobody/);
    await refused(app.save(graph("g", [node("a", { kind: "model", config: "none", name: "m" })])), "notFound", /none/);
    await refused(app.save(graph("g", [node("a"), node("b")], [ab, ba])), "cycle", /a → b → a/);
    await refused(
      app.save(graph("g", [node("a"), node("b")], [{ ...ba, maxRounds: 2 }])),
      "invalidDefinition",
      /lead back/,
    );
    for (let depth = 1; depth <= 5; depth++)
      await app.save(graph(`d${depth}`, [node("n", depth > 1 ? ofGraph(`d${depth - 1}`) : agent())]));
    await refused(app.save(graph("d6", [node("n", ofGraph("d5"))])), "limit", /at most 5 deep/);
    const many = (targetRef) => Array.from({ length: 30 }, (_, index) => node(`n${index}`, targetRef));
    await app.save(graph("wide", many(agent())));
    await refused(app.save(graph("wider", many(ofGraph("wide")))), "limit", /930 nodes/);
  });

  it("load from an older file as people save it, and keep its comments", async () => {
    const text = `\uFEFF{\r\n  // Ours.\r\n  "nodes": [\r\n    { "ID": "a", "model": "anthropic/claude-haiku-4-5" },\r\n    { "id": "b", "teamRef": "implement-and-review" },\r\n  ]\r\n}\r\n`;
    await using app = await startStudio({}, { files: { ".tiller/graphs/old.json": text } });
    const { definition, version, problems } = await app.entry("old");
    assert.deepEqual(problems, []);
    assert.deepEqual(definition.nodes, [
      node("a", { kind: "model", config: "anthropic", name: "claude-haiku-4-5" }),
      node("b", ofGraph("implement-and-review")),
    ]);
    definition.nodes.push(node("c"));
    assert.deepEqual((await app.save(definition, { baseVersion: version })).definition, definition);
    assert.match(app.readFile(".tiller/graphs/old.json"), /\/\/ Ours\.\r\n/);
    assert.doesNotMatch(app.readFile(".tiller/graphs/old.json"), /teamRef|"model":|[^\r]\n/);
    await refused(app.save(definition, { baseVersion: version }), "conflict");
  });

  it("list a broken file's problems, never replace it, and do not count its uses as none", async () => {
    const twice = JSON.stringify({ nodes: [node("a"), node("a")], edges: [{ from: "a", to: "gone" }] });
    const files = { ".tiller/graphs/cut.json": '{\n"nodes": [', ".tiller/graphs/twice.json": twice };
    await using app = await startStudio({}, { files });
    assert.match((await app.entry("cut")).problems[0].message, /cut\.json, line 2/);
    assert.match(JSON.stringify((await app.entry("twice")).problems), /two nodes.*gone/);
    for (const name of ["cut", "twice"]) {
      await refused(app.save(graph(name, [node("a")])), "invalidDefinition", /not replaced/);
      await refused(app.inProject("definition/run", { ...ofGraph(name), input: "Go." }), "invalidDefinition");
    }
    for (const [path, text] of Object.entries(files)) assert.equal(app.readFile(path), text);
    await refused(app.inProject("definition/references", agent()), "invalidDefinition", /cut\.json/);
  });

  it("change only the named lines of an agent's file, which another program may share", async () => {
    const text =
      "---\nname: boss\n# Ours.\ndescription: Leads\ncolor: blue\nmodel: sonnet\nhooks:\n  stop: x\nallowedAgents:\n  - inner\n---\n\nLead.\n";
    await using app = await startStudio(
      {},
      { files: { ".claude/agents/boss.md": text, ".tiller/agents/inner.md": "Help." } },
    );
    await app.save({ ...(await app.entry("inner")).definition, name: "outer" }, { previousName: "inner" });
    await app.save({ ...(await app.entry("boss")).definition, description: "Rules" });
    assert.equal(app.readFile(".claude/agents/boss.md"), text.replace("inner", "outer").replace("Leads", "Rules"));
  });

  it("write no file that is too large to read again, and list one of any name", async () => {
    await using app = await startStudio(
      {},
      { files: { ".tiller/graphs/my graph.json": JSON.stringify({ nodes: [node("a")] }) } },
    );
    const nodes = Array.from({ length: 60 }, (_, index) => node(`n${index}`, agent(), { prompt: "x".repeat(19_000) }));
    await refused(app.save(graph("my graph", nodes)), "limit", /1 MiB/);
    assert.equal((await app.entry("my graph")).definition.nodes.length, 1);
    await refused(app.save(graph("../up", [node("a")])), "invalidDefinition", /is not a valid name/);
  });

  it("follow a rename, and name their users before a delete", async () => {
    await using app = await startStudio();
    const tester = {
      kind: "agent",
      name: "tester",
      description: "Tests: all",
      instructions: "Test.",
      tools: ["Read"],
      maxIterations: 3,
      model: "anthropic/claude-haiku-4-5",
    };
    assert.deepEqual((await app.save(tester)).definition, tester);
    await app.save({
      kind: "workflow",
      name: "w",
      nodes: [{ id: "all", type: "parallel", nodes: [node("t", agent("tester"))] }],
    });
    await app.save({ ...tester, name: "checker" }, { previousName: "tester" });
    assert.deepEqual(readdirSync(join(app.project, ".tiller/agents")), ["checker.md"]);
    assert.deepEqual((await app.inProject("definition/references", agent("checker"))).items, [
      { kind: "workflow", name: "w", nodeId: "t", field: "targetRef" },
    ]);
    assert.deepEqual((await app.inProject("definition/references", { kind: "model", name: "anthropic" })).items, [
      { ...agent("checker"), field: "model" },
    ]);
    await refused(app.inProject("definition/delete", { ...agent("checker"), confirm: true }), "conflict", /workflow w/);
    await app.inProject("definition/delete", { ...agent("checker"), confirm: true, force: true });
    assert.equal((await app.entry("w")).problems[0].nodeId, "t");
  });
});

describe("an assistant", () => {
  async function ask(app, params, text = "Please.") {
    const { sessionId } = await app.request("assistant/open", params);
    await app.request("turn/start", { sessionId, text });
    await app.request("server/idle", {});
    return sessionId;
  }
  const propose = (definition, more = {}) => ["ProposeDefinition", { definition, explanation: "As asked.", ...more }];

  it("reads the unsaved draft and proposes a loop, which keeps the layout and is written only by Apply", async () => {
    const edges = [
      { from: "a", to: "b" },
      { from: "b", to: "a", maxRounds: 2 },
    ];
    const main = [
      callTools(["ReadDefinitions", {}], propose(graph("g", [node("a"), node("b")], edges))),
      say("Proposed."),
    ];
    await using app = await startStudio({ main });
    const position = { x: 5, y: 7 };
    const saved = await app.save(
      graph("g", [node("a", agent(), { position }), node("b")], [{ ...edges[0], fromSide: "top" }]),
    );
    await app.inProject("definition/check", { definition: graph("half-made", []), isUnsaved: true });
    await ask(app, { cwd: app.project });
    assert.match(app.toldTo("main"), /unsavedDraft.*half-made/);
    assert.doesNotMatch(
      JSON.stringify(app.requestsOf("main")[0].body.tools.map(({ name }) => name)),
      /Bash|Write|Edit/,
    );

    const [{ proposalId, differences }] = (await app.inProject("proposal/list")).items;
    assert.deepEqual([differences, await app.entry("g")], [["Adds loop b → a"], saved]);
    await app.request("proposal/apply", { proposalId });
    const { definition } = await app.entry("g");
    assert.deepEqual(
      [definition.nodes[0].position, definition.edges],
      [position, [{ ...edges[0], fromSide: "top" }, edges[1]]],
    );
  });

  it("has its proposal refused once that is invalid, or its base has moved", async () => {
    const main = [
      callTools(propose(graph("outer", [node("n", ofGraph("inner"))])), propose(graph("inner", [node("x")]))),
      say("Proposed."),
    ];
    await using app = await startStudio({ main });
    await app.save(graph("inner", [node("n")]));
    await ask(app, { cwd: app.project });
    await app.inProject("definition/delete", { ...ofGraph("inner"), confirm: true });
    const { items } = await app.inProject("proposal/list");
    assert.equal(items.length, 2);
    for (const { proposalId, definition } of items)
      await refused(
        app.request("proposal/apply", { proposalId }),
        "conflict",
        definition.name === "outer" ? /does not exist/ : /changed since/,
      );
    assert.ok(!existsSync(join(app.project, ".tiller/graphs/outer.json")));
  });

  it("proposes a deletion, which waits while the definition is used, and can be undone", async () => {
    const deletion = (name) => ["ProposeDeletion", { ...ofGraph(name), explanation: "It is old." }];
    await using app = await startStudio({
      main: [callTools(deletion("inner"), deletion("implement-and-review")), say("Proposed.")],
    });
    const saved = await app.save(graph("inner", [node("n")]));
    await ask(app, { cwd: app.project });
    assert.match(app.toldTo("main"), /built in, and cannot be deleted/);
    const [{ proposalId }] = (await app.inProject("proposal/list")).items;
    await app.save(graph("outer", [node("n", ofGraph("inner"))]));
    await refused(app.request("proposal/apply", { proposalId }), "conflict", /used by.*outer/);
    await app.inProject("definition/delete", { ...ofGraph("outer"), confirm: true });
    await app.request("proposal/apply", { proposalId });
    assert.ok(!existsSync(saved.path));
    await app.request("proposal/undo", { proposalId });
    assert.deepEqual(await app.entry("inner"), saved);
  });

  it("proposes a new name with all that uses the old one, which is refused once something else does", async () => {
    const rename = propose(graph("core", [node("n")]), { previousName: "inner" });
    const findUses = ["FindUses", ofGraph("inner")];
    await using app = await startStudio({ main: [callTools(findUses, rename), say("Proposed.")] });
    const position = { x: 5, y: 7 };
    await app.save(graph("inner", [node("n", agent(), { position })]));
    await app.save(graph("outer", [node("n", ofGraph("inner"))]));
    await ask(app, { cwd: app.project });
    assert.match(app.model.lastText(), /"name":"outer"/);
    const [{ proposalId, title, differences }] = (await app.inProject("proposal/list")).items;
    assert.deepEqual([title, differences], ["Rename the graph inner to core", ["Changes name of the graph"]]);

    await app.save(graph("late", [node("n", ofGraph("inner"))]));
    await refused(app.request("proposal/apply", { proposalId }), "conflict", /graph late has started to use/);
    await app.inProject("definition/delete", { ...ofGraph("late"), confirm: true });
    await app.request("proposal/apply", { proposalId });
    const [core, outer] = [(await app.entry("core")).definition, (await app.entry("outer")).definition];
    assert.deepEqual(
      [await app.entry("inner"), core.nodes[0].position, outer.nodes[0].targetRef],
      [undefined, position, ofGraph("core")],
    );
  });

  it("needs a registered project when it is the global one", async () => {
    const proposing = () => callTools(propose(graph("g", [node("a")]), { project: app.project }));
    await using app = await startStudio({ main: [proposing, say("Which?"), proposing, say("Proposed.")] });
    await ask(app, {});
    assert.match(app.toldTo("main"), /Registered: none/);
    await app.request("project/register", { path: app.project });
    await ask(app, {});
    assert.deepEqual(
      (await app.inProject("proposal/list")).items.map(({ project }) => project),
      [app.project],
    );
  });

  it("can look up every page of the manual", async () => {
    const forDevelopers = ["architecture.md", "performance.md", "protocol-reference.md"];
    const pages = readdirSync(join(ROOT, "docs")).filter(
      (name) => name.endsWith(".md") && !forDevelopers.includes(name),
    );
    const lookUps = pages.map((page) => ["LookUpFeature", { query: `docs/${page}` }]);
    await using app = await startStudio({
      // So much text makes the session long enough for notes.
      aside: () => say("Notes."),
      main: [callTools(...lookUps, ["LookUpFeature", { query: "rounds of a loop" }]), say("There.")],
    });
    await ask(app, {});
    for (const page of pages) assert.ok(app.toldTo("main").includes(`From docs/${page}`), page);
    assert.match(app.toldTo("main"), /Rounds of a loop.*\/run: Run a graph/s);
  });

  it("keeps several sessions, and remembers the active one for each project", async () => {
    await using app = await startStudio();
    const open = async (params) => (await app.inProject("assistant/open", params)).sessionId;
    const [first, second, global] = [await open({}), await open({ isNew: true }), await open({ cwd: undefined })];
    assert.deepEqual([await open({}), await open({ sessionId: first }), await open({})], [second, first, first]);
    await refused(open({ sessionId: global }), "notFound");
    await app.request("session/archive", { sessionId: first });
    assert.equal(await open({}), second);
  });
});
