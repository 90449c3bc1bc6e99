import assert from "node:assert/strict";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { startAgents } from "../support/agents";
import { callTools, connect, delegate, say } from "../support/tiller";
import { bash, startWork, write } from "../support/work";

const propose = (content, more = {}) => ["ProposeMemory", { content, ...more }];
const memory = (name) => `.tiller/memory/${name}.md`;
const PACK = "Run npm pack --dry-run before publishing a release.";

async function start(options = {}) {
  const app = await startWork(options);
  const cwd = app.project;
  return {
    ...app,
    pending: async () => (await app.request("proposal/list", { cwd })).items,
    decide: (verb, { proposalId }) => app.request(`proposal/${verb}`, { proposalId }),
    found: async (query, more = {}) =>
      (await app.request("memory/search", { cwd, query, ...more })).items.map(({ name }) => name),
    async outcomeOf(command) {
      await app.run(command);
      return app.events.findLast(({ type }) => type === "command.finished").text;
    },
  };
}

describe("a proposal", () => {
  it("writes nothing until it is applied, names its source, is used by the next session, and can be undone", async () => {
    await using app = await start({ git: true, session: { autoWorktree: true, permissionMode: "plan" } });
    await app.act(propose(PACK), propose(PACK));
    const [proposal, twin] = await app.pending();
    const { messageId } = app.events.find(({ type }) => type === "message.delivered").message;
    assert.deepEqual(
      [proposal.source, twin, app.exists(".tiller")],
      [{ sessionId: app.sessionId, messageId, filedBy: app.sessionId }, undefined, false],
    );

    await app.decide("apply", proposal);
    assert.deepEqual(
      [app.readFile(proposal.changes[0].path), proposal.changes[0].folder],
      [`${PACK}\n`, app.path(".tiller/memory")],
    );
    assert.equal((await app.refusal("proposal/reject", { proposalId: proposal.proposalId })).kind, "alreadyResolved");
    await (await app.open()).run("How do we publish?");
    assert.match(app.model.lastText(), /npm pack --dry-run.*How do we publish/s);
    assert.equal((await app.nextEvent("memory.used")).memories[0].title, PACK);

    await app.decide("undo", proposal);
    await app.decide("reject", proposal);
    assert.deepEqual([readdirSync(app.path(".tiller/memory")), await app.pending()], [[], []]);
  });

  it("brings keywords, by which the memory is found and which the model is not sent", async () => {
    await using app = await start();
    await app.act(propose(PACK, { keywords: 'ship it: "tarball"' }));
    await app.decide("apply", (await app.pending())[0]);
    await (await app.open()).run("Ship now.");
    assert.deepEqual(app.model.lastText().match(/npm pack|tarball/g), ["npm pack"]);
  });

  it("merges all or nothing, is refused when a base has moved, and its undo gives back the very bytes", async () => {
    const files = { [memory("a")]: "\uFEFFUse tabs.\r\n", [memory("b")]: "Tabs, please.\n" };
    await using app = await start({ files });
    await app.act(propose("Indent with tabs.", { replaces: ["project/a", "b"] }));
    const [proposal] = await app.pending();
    app.writeFile(memory("b"), "Mine now.\n");
    assert.match((await app.pending())[0].problems.join(), /b\.md: it has changed/);
    assert.equal((await app.refusal("proposal/apply", { proposalId: proposal.proposalId })).kind, "conflict");
    assert.equal(app.readFile(memory("a")), files[memory("a")]);

    app.writeFile(memory("b"), files[memory("b")]);
    await app.decide("apply", proposal);
    assert.deepEqual([app.readFile(memory("a")), app.exists(memory("b"))], ["Indent with tabs.\n", false]);
    await app.decide("undo", proposal);
    assert.deepEqual(
      Object.keys(files).map((name) => app.readFile(name)),
      Object.values(files),
    );
  });

  it("is decided once when two processes decide at once", async () => {
    await using app = await start();
    await app.act(propose(PACK));
    const [[{ proposalId, changes }], other] = [await app.pending(), await connect(app)];
    const outcomes = await Promise.allSettled([
      app.request("proposal/apply", { proposalId }),
      other.request("proposal/reject", { proposalId }),
    ]);
    assert.deepEqual(outcomes.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
    assert.equal(app.exists(changes[0].path), outcomes[0].status === "fulfilled");
  });

  it("is refused for a secret, an unknown memory, and a folder that links elsewhere, before or after it is filed", async () => {
    await using app = await start();
    await app.act(
      propose("The staging password is hunter2hunter2."),
      propose("x", { replaces: ["../../escape"] }),
      propose(PACK),
    );
    assert.match(app.model.lastText(), /seems to hold a secret.*no memory "\.\.\/\.\.\/escape"/s);
    mkdirSync(app.path("../elsewhere"));
    symlinkSync(app.path("../elsewhere"), app.path(".tiller"));
    const [{ proposalId }, more] = await app.pending();
    assert.match((await app.refusal("proposal/apply", { proposalId })).message, /leads out of/);
    await app.act(propose("Another."));
    assert.match(app.model.lastToolResult(), /leads out of/);
    assert.deepEqual([more, readdirSync(app.path("../elsewhere"))], [undefined, []]);
  });

  it("is listed, applied and rejected with /memory", async () => {
    await using app = await start();
    await app.act(propose("Answer in Chinese.", { scope: "user", always: true }), propose(PACK));
    const all = await app.pending();
    const idOf = (word) => all.find(({ title }) => title.includes(word)).proposalId;
    assert.match(await app.outcomeOf("/memory proposals"), new RegExp(idOf("Chinese")));
    assert.match(await app.outcomeOf(`/memory apply ${idOf("Chinese")}`), /now applied/);
    assert.match(await app.outcomeOf(`/memory reject ${idOf("npm")}`), /now rejected/);
    assert.match(await app.outcomeOf("/memory apply nothing"), /no proposal/);
    assert.match(await app.outcomeOf("/memory"), /user\/answer-in-chinese/);
    await (await app.open({ cwd: app.base })).run("hello");
    assert.match(app.model.lastText(), /Answer in Chinese/);
  });

  it("from an agent is for that agent's own memory, and shows in the user's chat", async () => {
    const files = { ".tiller/agents/scout.md": "---\nmemory: project\n---\nScout." };
    await using app = await startAgents(
      {
        main: [callTools(delegate("a", { subagent_type: "scout" })), say("Done.")],
        a: [callTools(propose("Look in lib.")), say("Done.")],
      },
      { files },
    );
    await app.run("go");
    assert.equal(
      (await app.nextEvent("proposal.filed")).proposal.changes[0].folder,
      app.path(".tiller/agent-memory/scout"),
    );
  });
});

describe("the model's own tools", () => {
  const WAYS = {
    Write: write(memory("x"), "x"),
    "a redirect": bash("mkdir -p .tiller/memory"),
    "a script": bash(`node -e "require('fs').writeFileSync('.cursor/rules/x.mdc', 'x')"`),
    "the user's own folder": bash("cd ../tiller && touch memory/x.md"),
  };
  for (const [name, call] of Object.entries(WAYS)) {
    it(`ask before they write a memory or a rule through ${name}, even in bypass mode`, async () => {
      await using app = await start({ files: { [memory("a")]: "Known." } });
      app.plan(bash(`cat ${memory("a")}`), call);
      await app.start("go");
      assert.match((await app.answer("deny")).reason, /memories, rules or agents/);
      await app.nextEvent("turn.ended");
      assert.match(app.model.lastText(), /Known\..*denied/s);
    });
  }
});

describe("finding memories", () => {
  const files = {
    [memory("release")]: PACK,
    [memory("发布")]: "发布之前必须先更新版本号，并检查变更日志。",
    [memory("db/pool")]: "---\ndescription: Connection limits\n---\nThe maxPoolSize is 20.",
    [memory("数据库")]: "数据库迁移只能在凌晨执行。",
  };

  it("takes other word forms, Chinese without spaces, parts of names and any punctuation", async () => {
    await using app = await start({ files });
    const queries = {
      "what is published in releases?": "release",
      "发布这个包之前应该注意什么？": "发布",
      'pool size "NEAR(* OR': "db/pool",
      connections: "db/pool",
    };
    for (const [query, name] of Object.entries(queries)) assert.deepEqual(await app.found(query), [`project/${name}`]);
    assert.deepEqual([await app.found("what is the weather?"), await app.found("release", { maxTokens: 3 })], [[], []]);
  });

  for (const others of [0, 300]) {
    it(`sees a file that is edited, added or deleted by hand, among ${others} others`, async () => {
      const more = Object.fromEntries(
        Array.from({ length: others }, (_, index) => [memory(`n${index}`), `Note ${index}.`]),
      );
      await using app = await start({ files: { ...files, ...more } });
      assert.deepEqual(await app.found("walrus"), []);
      app.writeFile(memory("release"), "The walrus signs releases.");
      assert.deepEqual([await app.found("walrus"), await app.found("dry run")], [["project/release"], []]);
      rmSync(app.path(memory("release")));
      app.writeFile(memory("zoo/new"), "Feed the walrus.");
      assert.deepEqual(await app.found("walrus"), ["project/zoo/new"]);
    });
  }

  it("loads files as people save them, and names those that are broken or hold a secret", async () => {
    const odd = {
      [memory("windows")]: "\uFEFF---\r\nAlways: Yes\r\n---\r\n# Style\r\nUse tabs.\r\n",
      [memory("broken")]: "---\nalways: true\nNever closed.",
      [memory("leak")]: "Deploy with postgres://shop:s3cretpw@db.example.com/shop",
    };
    await using app = await start({ files: { ...files, ...odd } });
    const { items, problems } = await app.request("memory/list", { cwd: app.project });
    const { title, content, always } = items.find(({ name }) => name === "project/windows");
    assert.deepEqual([items.length, title, content, always], [5, "Style", "# Style\nUse tabs.", true]);
    assert.match(problems.join(), /broken\.md, line 1.*leak\.md seems to hold a secret/s);
    await app.run("deploy postgres");
    assert.doesNotMatch(app.model.lastText(), /s3cretpw/);
  });

  it("tells apart two of one name in different folders, gives each once, and retires the one that is named", async () => {
    const twin = ".claude/memory/release.md";
    await using app = await start({ files: { ...files, [twin]: "Tag each release." } });
    for (const text of ["Prepare the release.", "And the release again."]) await app.run(text);
    assert.deepEqual(
      app.model
        .lastText()
        .match(/name="memory [^"]+/g)
        .sort(),
      ['name="memory project/release', 'name="memory project/release (2)'],
    );
    await app.act(propose("", { replaces: ["project/release (2)"] }));
    assert.equal((await app.pending())[0].changes[0].path, app.path(twin));
  });

  it("only appends to the conversation, gives each once, and asks no model", async () => {
    await using app = await start({ files });
    for (const text of ["Prepare the release.", "数据库怎么迁移？", "And the release again."]) await app.run(text);
    const sent = app.model.requests.map(({ messages }) => messages);
    for (const index of [1, 2]) assert.deepEqual(sent[index].slice(0, sent[index - 1].length), sent[index - 1]);
    assert.deepEqual([sent.length, app.model.lastText().match(/name="memory /g).length], [3, 2]);
    assert.equal(app.events.filter(({ type }) => type === "memory.used").length, 3);
  });
});

describe("rules", () => {
  const rule = (fields, body) => `---\n${fields}\n---\n${body}\n`;
  const read = (file_path) => ["Read", { file_path }];

  it("join when a matching file is first touched, in order of priority, and /rules why tells of each", async () => {
    const files = {
      ...{ "src/a.ts": "a", "src/b.ts": "b" },
      ".tiller/rules/strict.md": rule("paths: src/**/*.ts\npriority: 10", "No any."),
      ".hadamard/rules/loose.md": rule("globs:\n  - **/*.ts", "Any is fine."),
      ".tiller/rules/python.md": rule("globs: [*.py, scripts/*]", "Use black."),
      ".tiller/rules/tone.md": "Be brief.",
      "../tiller/rules/tone.md": "Be wordy.",
      ".tiller/rules/bad.md": rule("priority: high", "Lost."),
      ".tiller/rules/empty.md": "",
      ".tiller/rules/nul.md": "Lost.\0",
      ".tiller/rules/late-nul.md": `${"Lost. ".repeat(2000)}\0`,
    };
    await using app = await start({ files, git: true, session: { autoWorktree: true } });
    await app.act(read("src/a.ts"));
    await app.act(read("src/b.ts"));
    assert.doesNotMatch(app.model.requests[0].messages.map(({ text }) => text).join(), /No any/);
    assert.deepEqual(app.model.lastText().match(/Be brief|Be wordy|Any is fine|No any|Use black|Lost/g), [
      "Be brief",
      "Any is fine",
      "No any",
    ]);
    const why = (await app.outcomeOf("/rules why")).replaceAll("\\", "");
    assert.match(why, /^- \*\*Applies\*\*: .tiller\/rules\/strict.md \(project, priority 10\). src\/a.ts matches src/);
    for (const told of [
      /not apply.*python.md.*None of the 2 files.*\*.py, scripts/,
      /not apply.*tone.md \(user.*project's wins/,
      /bad.md: priority must be a number/,
      /not apply.*empty.md.*It is empty/,
      /\/nul.md is binary/,
      /late-nul.md: it contains a NUL character/,
    ])
      assert.match(why, told);
  });

  it("of Cursor work as they are", async () => {
    const files = {
      ...{ "web/page.tsx": "p", "web/page.test.tsx": "t" },
      ".cursor/rules/always.mdc": rule("description: \nglobs: \nalwaysApply: true", "ALWAYS"),
      ".cursor/rules/react.mdc": `\uFEFF${rule("description: React: hooks\nglobs: *.{tsx,jsx},!*.test.tsx\nalwaysApply: false", "REACT").replaceAll("\n", "\r\n")}`,
      ".cursor/rules/asked.mdc": rule("description: How to write SQL\nglobs:\nalwaysApply: false", "ASKED"),
      ".cursor/rules/manual.mdc": rule("description:\nglobs:\nalwaysApply: false", "MANUAL"),
      "web/.cursor/rules/web.mdc": rule("alwaysApply: true", "NESTED"),
    };
    await using app = await start({ files });
    const given = () => app.model.lastText().match(/ALWAYS|REACT|ASKED|MANUAL|NESTED/g);
    await app.act(read("web/page.test.tsx"));
    assert.deepEqual(given(), ["ALWAYS", "NESTED"]);
    assert.match(app.model.lastText(), /asked.mdc: How to write SQL/);
    await app.run("Leave @manual-tests and me@manual alone");
    assert.deepEqual(given(), ["ALWAYS", "NESTED"]);
    await app.run("Follow @manual.", { attachments: [{ path: "web/page.tsx" }] });
    assert.deepEqual(given(), ["ALWAYS", "NESTED", "MANUAL", "REACT"]);
    assert.equal(
      (await app.request("rule/why", { sessionId: app.sessionId })).items.filter(({ applies }) => applies).length,
      4,
    );
  });
});

describe("the buddy", () => {
  it("adds its persona, and nothing once it is muted", async () => {
    await using app = await start();
    assert.match(await app.outcomeOf("/buddy pet"), /no buddy yet/);
    await app.run("/buddy hatch Luna Calm and dry.");
    assert.match(await app.outcomeOf("/buddy pet"), /Luna.*1 time/);
    await app.run("hi");
    assert.match(app.model.lastText(), /companion is Luna. Calm and dry/);
    await app.run("/buddy mute");
    await (await app.open()).run("hi");
    assert.doesNotMatch(app.model.lastText(), /companion/);
  });
});

describe("the user's own changes to memories", () => {
  it("add, edit, delete and restore one, and never overwrite a change that they have not seen", async () => {
    await using app = await start({ files: { ".claude/agent-memory/reviewer/style.md": "Be brief.\n" } });
    const cwd = app.project;
    const call = (verb, more) => app.request(`memory/${verb}`, { cwd, ...more });
    const refusal = async (verb, more) => (await app.refusal(`memory/${verb}`, { cwd, ...more })).kind;
    const { path, version } = await call("save", { text: PACK });
    await call("save", { text: "我喜欢简短的回答。", scope: "user" });
    const { items } = await call("list", { withAgents: true });
    assert.deepEqual(
      items.map(({ scope }) => scope),
      ["project", "user", "agent"],
    );
    assert.deepEqual([items[0].version, items[2].name], [version, "agent/reviewer/style"]);
    assert.equal(await refusal("save", { text: PACK }), "alreadyExists");

    const edited = await call("save", { path, text: "Use yarn pack.\r\n", baseVersion: version });
    assert.deepEqual(await call("read", { path }), { text: "Use yarn pack.\r\n", version: edited.version });
    assert.equal((await app.found("yarn")).length, 1);
    assert.equal(await refusal("save", { path, text: "Stale.", baseVersion: version }), "conflict");
    assert.equal(await refusal("save", { path, text: "Blind." }), "conflict");
    assert.equal(await refusal("delete", { path, baseVersion: version, confirm: true }), "conflict");
    assert.equal(await refusal("delete", { path }), "confirmationRequired");

    const { text } = await call("delete", { path, baseVersion: edited.version, confirm: true });
    assert.deepEqual(await app.found("yarn"), []);
    assert.deepEqual(await call("save", { path, text }), edited);
  });

  it("refuse what would not be used and what is no memory, and delete a broken file or a link", async () => {
    await using app = await start({ files: { "README.md": "Mine.\n", [memory("open")]: "---\nalways: true\n" } });
    const cwd = app.project;
    const refusal = async (verb, more) => (await app.refusal(`memory/${verb}`, { cwd, ...more })).message;
    assert.match(await refusal("save", { text: `The key is sk-ant-api03-${"aB3x".repeat(12)}.` }), /a secret/);
    assert.match(await refusal("save", { text: "---\nalways: true\n---\n " }), /is empty/);
    assert.match(await refusal("save", { text: "---\nalways: often\n---\nx" }), /true or false/);
    assert.match(await refusal("save", { text: "x".repeat(70_000) }), /64 KiB/);
    for (const path of [app.path("README.md"), `${cwd}/.tiller/memory/../../README.md`])
      assert.match(await refusal("delete", { path, confirm: true }), /is not a memory/);

    app.writeFile(`${app.base}/outside.md`, "Not the project's.\n");
    symlinkSync(`${app.base}/outside.md`, app.path(memory("link")));
    assert.match(await refusal("read", { path: app.path(memory("link")) }), /links out/);
    const { unusable } = await app.request("memory/list", { cwd });
    for (const { path } of unusable) await app.request("memory/delete", { cwd, path, confirm: true });
    assert.deepEqual([unusable.length, readdirSync(app.path(".tiller/memory"))], [2, []]);
    assert.equal(app.readFile(`${app.base}/outside.md`), "Not the project's.\n");
  });
});
