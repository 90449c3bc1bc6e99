import assert from "node:assert/strict";
import { join } from "node:path";
import { png } from "../support/samples";
import { execute } from "../support/store";
import { connect, say } from "../support/tiller";
import { bash, startWork, write } from "../support/work";

const titles = async (app, filter = {}) => (await app.request("session/list", filter)).items.map(({ title }) => title);

describe("Session Center", () => {
  it("tells a watcher when changes no longer wait for review", async () => {
    await using app = await startWork({ git: true, files: { a: "a" }, session: { autoWorktree: true } });
    const kinds = async () => (await app.request("need/list", {})).items.map(({ kind }) => kind);
    await app.request("session/watch", {});
    await app.act(write("b", "b"));
    assert.deepEqual(await kinds(), ["review"]);
    const heard = new Promise((resolve) => app.client.on("session/changed", resolve));
    await app.request("diff/apply", app.sure);
    await heard;
    assert.deepEqual(await kinds(), []);
  });

  it("lists what runs or waits, then the pinned, then the recent, page by page", async () => {
    await using app = await startWork({ session: { title: "waiting", permissionMode: "default" } });
    app.plan(bash("make"));
    await app.start("go");
    await app.nextEvent("approval.requested");
    const sessions = {};
    for (const title of ["pinned", "old", "archived", "new"])
      await (sessions[title] = await app.open({ title })).run("go");
    await app.request("session/update", { sessionId: sessions.pinned.sessionId, pinned: true });
    await app.request("session/update", {
      sessionId: sessions.old.sessionId,
      tags: ["ci"],
      metadata: { owner: "team-a" },
    });
    await app.request("session/archive", { sessionId: sessions.archived.sessionId });

    const paged = [];
    for (let cursor; cursor !== null;) {
      const page = await app.request("session/list", { cursor, limit: 1 });
      paged.push(...page.items);
      cursor = page.nextCursor;
    }
    assert.deepEqual(
      paged.map(({ title }) => title),
      ["waiting", "pinned", "new", "old"],
    );
    assert.deepEqual([paged[3].tags, paged[3].metadata], [["ci"], { owner: "team-a" }]);
    assert.deepEqual(
      [await titles(app, { archived: true }), await titles(app, { statuses: ["waiting"] })],
      [["archived"], ["waiting"]],
    );
    assert.deepEqual(await app.request("session/stats", {}), {
      total: 5,
      active: 1,
      idle: 3,
      archived: 1,
      checkpointBytes: 0,
    });
    assert.equal((await app.refusal("session/archive", { sessionId: app.sessionId })).kind, "turnRunning");
  });

  it("finds words in titles, tags and messages, in Chinese too, and takes no operator from a query", async () => {
    await using app = await startWork({ session: { title: "Release", tags: ["urgent"] } });
    await app.run("记住发布代号是Sparrow");
    await app.run("Ask the Café");
    await (await app.open({ title: "Other" })).run("布置 a sparrowhawk");
    const found = {
      发布: ["Release"],
      布发: [],
      布: ["Other", "Release"],
      代号是sparrow: ["Release"],
      SPARR: ["Other", "Release"],
      "cafe urgent rel": ["Release"],
      "other urgent": [],
      done: ["Other", "Release"],
      '" OR * NEAR(': [],
      "  ": ["Other", "Release"],
    };
    for (const [query, expected] of Object.entries(found))
      assert.deepEqual(await titles(app, { query }), expected, query);
    await app.request("session/update", { sessionId: app.sessionId, title: "Launch" });
    assert.deepEqual(
      [await titles(app, { query: "release" }), await titles(app, { query: "launch" })],
      [[], ["Launch"]],
    );
  });

  it("finds the parts of a name, tells C++ from C, and shows the words that matched", async () => {
    await using app = await startWork({ session: { title: "Names" } });
    await app.run(`${"Before. ".repeat(9)}Why is getUserProfile slow in parseHTTPHeader and max_retry_count?`);
    await (await app.open({ title: "Native" })).run("Port it to C++17, and keep .env");
    await (await app.open({ title: "Menu" })).run("Ask the Café about the environment, in C#");
    const found = {
      UserProfile: ["Names"],
      userprof: ["Names"],
      user_profile: ["Names"],
      getUser: ["Names"],
      header: ["Names"],
      retryCount: ["Names"],
      rofile: [],
      "C++": ["Native"],
      "c#": ["Menu"],
      "F#": [],
      ".env": ["Native"],
    };
    for (const [query, expected] of Object.entries(found))
      assert.deepEqual(await titles(app, { query }), expected, query);

    const excerpt = async (query) => (await app.request("session/list", { query })).items[0].excerpt;
    assert.deepEqual(await excerpt("names user_profile"), {
      before: "…fore. Before. Why is get",
      match: "UserProfile",
      after: " slow in parseHTTPHeader and max_retry_count?",
    });
    assert.deepEqual([(await excerpt("cafe")).match, (await excerpt("c++")).match], ["Café", "C++"]);
    assert.equal(await excerpt("menu"), undefined);

    await app.request("session/archive", { sessionId: app.sessionId });
    const { items, inArchive } = await app.request("session/list", { query: "UserProfile" });
    assert.deepEqual([items, inArchive], [[], 1]);
  });

  it("indexes the words of older sessions again before it searches them", async () => {
    await using app = await startWork({ session: { title: "Old" } });
    await app.run("Rename getUserProfile");
    await execute(app, "delete from search");
    assert.deepEqual(
      [await titles(app, { query: "UserProfile" }), await titles(app, { query: "old" })],
      [["Old"], ["Old"]],
    );
  });

  it("marks a chat whose edits in place have not been reviewed", async () => {
    await using app = await startWork();
    const isUnreviewed = async () => (await app.request("session/list", {})).items[0].isUnreviewed;
    await app.act(write("a", "a"));
    assert.equal(await isUnreviewed(), true);
    await app.request("diff/apply", app.sure);
    assert.equal(await isUnreviewed(), undefined);
  });

  it("gives each fork and clone a title of its own", async () => {
    await using app = await startWork({ session: { title: "Cart" } });
    await app.run("go");
    const fork = await app.request("session/fork", { sessionId: app.sessionId });
    await app.request("session/fork", { sessionId: fork.sessionId });
    await app.request("session/clone", { sessionId: app.sessionId });
    assert.deepEqual((await titles(app)).sort(), ["Cart", "Cart (copy)", "Cart (fork 2)", "Cart (fork)"]);
  });

  it("tells of unapplied work before a deletion, counts pushed work as safe, and trashes the rest if told to", async () => {
    await using app = await startWork({ files: { a: "a\n" }, git: true, session: { autoWorktree: true } });
    const { sessionId } = app;
    const work = async () => (await app.request("session/delete", { sessionId, dryRun: true })).work;
    app.git("init", "--quiet", "--bare", "../remote");
    app.git("remote", "add", "origin", "../remote");
    await app.act(write("b", "b\n"));
    assert.equal((await app.request("session/list", {})).items[0].isUnapplied, true);
    assert.deepEqual(await work(), ["unapplied changes to b"]);
    await app.request("branch/commit", { ...app.sure, message: "Add b" });
    await app.request("branch/push", app.sure);
    assert.deepEqual(await work(), []);
    // An archived session can go on, so it keeps the worktree with its files.
    assert.deepEqual((await app.request("session/archive", { sessionId })).work, ["unapplied changes to b"]);

    await app.act(write("c", "c\n"));
    await app.request("session/archive", { sessionId });
    assert.match((await app.refusal("session/delete", app.sure)).message, /unapplied changes to c\./);
    const { trashed } = await app.request("session/delete", { ...app.sure, force: true });
    assert.equal(app.readFile(join(trashed[0].folder, "files", "c")), "c\n");
  });

  it("deletes only an archived session, with its images unless a fork has them, and tells other processes", async () => {
    await using app = await startWork({ session: { sessionId: "release-2026" } });
    const { sessionId } = app;
    app.plan(write("a", "a"));
    await app.run("a sparrow", { attachments: [{ path: "shot", image: png(4, 4).toString("base64") }] });
    const { blobId } = (await app.nextEvent("message.delivered")).message.attachments[0].image;
    const fork = await app.request("session/fork", { sessionId });
    const other = await connect(app);
    await other.request("session/watch", {});
    const heard = new Promise((resolve) => other.client.on("session/deleted", resolve));

    assert.equal((await app.refusal("session/delete", app.sure)).kind, "notArchived");
    await app.request("session/archive", { sessionId });
    assert.equal((await app.refusal("session/delete", { sessionId })).kind, "confirmationRequired");
    await app.request("session/delete", app.sure);
    assert.deepEqual(
      [await heard, (await app.refusal("session/get", { sessionId })).kind],
      [{ sessionId }, "notFound"],
    );
    await app.request("blob/read", { blobId });
    assert.deepEqual((await app.request("session/prune", { status: "idle", olderThan: 0, confirm: true })).deleted, [
      fork.sessionId,
    ]);
    assert.equal((await app.refusal("blob/read", { blobId })).kind, "notFound");

    await app.request("session/create", { cwd: app.project, sessionId });
    assert.deepEqual(
      [
        await titles(app, { query: "sparrow" }),
        (await app.request("session/stats", {})).checkpointBytes,
        app.readFile("a"),
      ],
      [[], 0, "a"],
    );
  });

  it("prunes by age, and spares what is pinned or has work", async () => {
    await using app = await startWork({ files: { a: "a" }, git: true, session: { autoWorktree: true } });
    await app.act(bash("echo x > a"));
    const [pinned, plain] = [await app.open({ pinned: true }), await app.open()];
    const prune = (params) => app.request("session/prune", { confirm: true, ...params });
    for (const params of [{ olderThan: 0 }, { status: "idle", olderThan: "1H" }])
      assert.deepEqual((await prune(params)).deleted, []);
    const { deleted, kept } = await prune({ status: "idle", olderThan: "0s" });
    assert.deepEqual(
      [deleted, kept.map(({ sessionId }) => sessionId).sort()],
      [[plain.sessionId], [app.sessionId, pinned.sessionId].sort()],
    );
    assert.match((await app.refusal("session/prune", { olderThan: "soon" })).message, /olderThan/);
  });

  it("archives, and never deletes, past the cap and the idle timeout", async () => {
    await using app = await startWork({ session: { title: "a" }, settings: { sessionManager: { maxSessions: 3 } } });
    for (const title of ["pinned", "b", "c"]) await (await app.open({ title, pinned: title === "pinned" })).run("go");
    assert.deepEqual(await titles(app), ["pinned", "c", "b"]);
    app.writeFile(join(app.home, "settings.json"), JSON.stringify({ sessionManager: { idleTimeoutMs: 0.001 } }));
    assert.deepEqual([await titles(app), await titles(app, { archived: true })], [["pinned"], ["c", "b", "a"]]);
  });

  it("shows an agent's sub-session only when asked, and lets nothing change it", async () => {
    await using app = await startWork({ session: { title: "child" } });
    const { sessionId } = app;
    await app.kill();
    await execute(
      app,
      `UPDATE events SET body = replace(body, '"kind":"chat"', '"kind":"subagent"'); DELETE FROM sessions`,
    );
    const next = await connect(app);
    assert.deepEqual([await titles(next), await titles(next, { kinds: ["subagent"] })], [[], ["child"]]);
    const attempts = {
      "session/archive": {},
      "session/delete": { confirm: true },
      "session/update": { title: "x" },
      "turn/start": { text: "x" },
    };
    for (const [method, params] of Object.entries(attempts))
      assert.equal((await next.refusal(method, { sessionId, ...params })).kind, "readOnly");
  });

  it("has a model name a chat with a long first message, in a request of its own", async () => {
    await using app = await startWork({ door: "daemon", aside: () => say('"Fix the cart total."') });
    await app.run(`The total is wrong ${"and wrong ".repeat(20)}`);
    await app.nextEvent("session.updated");
    assert.deepEqual(await titles(app), ["Fix the cart total"]);
  });

  it("exports the present conversation, with output that cannot leave its fence", async () => {
    await using app = await startWork({ session: { title: "A <b> plan" } });
    await app.act(bash("echo '```'"), write("a", "new\n"));
    await app.run("Pasted\r\nfrom Windows");
    await app.run("rewound");
    await app.restore(2, "conversation");
    const { markdown } = await app.request("session/export", { sessionId: app.sessionId });
    assert.match(
      markdown,
      /^# A \\<b\\> plan\n.*## You\n\n> go\n\n## Tiller\n.*````\n```\n````.*```diff\n.*\+new.*Done\./s,
    );
    assert.match(markdown, /> Pasted\n> from Windows\n/);
    assert.doesNotMatch(markdown, /rewound/);
  });
});

describe("a project", () => {
  it("owns the sessions of its work paths, and each turn records the active one", async () => {
    await using app = await startWork({
      files: { "../second/keep": "x", "../stray/a": "" },
      session: { title: "main" },
    });
    const [project, second] = [app.project, app.path("../second")];
    const there = await app.open({ cwd: second, title: "second" });
    await app.open({ cwd: app.path("../stray"), title: "stray" });
    await app.request("project/register", { path: project });
    await app.request("project/addPath", { project, path: second });
    for (const filter of [{ cwd: project }, { cwd: second }, { registered: true }])
      assert.deepEqual((await titles(app, filter)).sort(), ["main", "second"]);
    assert.equal((await app.request("project/register", { path: second })).path, project);

    await there.run("stay where you are");
    await app.request("project/switchPath", { project, path: second });
    await app.act(write("new", "x"));
    assert.deepEqual(
      [app.exists("new"), app.exists("../second/new"), (await app.state()).project],
      [false, true, project],
    );
    assert.equal((await app.request("session/create", { cwd: project, inActivePath: true })).workDir, second);

    const removal = { project, path: second, confirm: true };
    assert.equal((await app.refusal("project/removePath", removal)).kind, "conflict");
    await app.request("project/switchPath", { project, path: project });
    assert.equal((await app.refusal("project/removePath", { project, path: second })).kind, "confirmationRequired");
    await app.request("project/removePath", removal);
    await there.run("come home");
    assert.deepEqual(
      app.events.filter(({ type }) => type === "turn.started").map(({ workDir }) => workDir),
      [second, second, project],
    );
    assert.equal(app.readFile("../second/keep"), "x");

    assert.equal((await app.refusal("project/addPath", { project, path: app.path("none") })).kind, "folderMissing");
    await app.request("project/unregister", { project, confirm: true });
    assert.deepEqual(
      [await titles(app, { registered: true }), (await app.request("project/list", {})).items],
      [[], []],
    );
  });
});
