import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { attachBuffer, bash, edit, editLine, lines, rewrite, startWork, write } from "../support/work";

const inWorktree = (files, more = {}) => startWork({ files, git: true, session: { autoWorktree: true }, ...more });

describe("reviewing a worktree", () => {
  it("lists and applies added, changed, deleted, renamed, binary and committed files, stages nothing, and undoes", async () => {
    await using app = await inWorktree({ "a.txt": "a\n", "gone.txt": "x\n", "run.sh": "true\n", "old.txt": lines() });
    await app.act(
      bash(
        "echo b >> a.txt; git commit -qam more; rm gone.txt; echo new > 'né w.txt'; printf '\\0\\1' > logo.bin; chmod +x run.sh; mv old.txt zip.txt",
      ),
      editLine("zip.txt", 2, "agent"),
    );
    const { files, commits } = await app.request("diff/get", { sessionId: app.sessionId });
    assert.deepEqual(
      files.map((file) => [
        file.path,
        file.status,
        file.added,
        file.removed,
        file.binary,
        file.oldPath ?? file.modeChange,
      ]),
      [
        ["a.txt", "modified", 1, 0, false, undefined],
        ["gone.txt", "deleted", 0, 1, false, undefined],
        ["logo.bin", "added", 0, 0, true, undefined],
        ["né w.txt", "added", 1, 0, false, undefined],
        ["run.sh", "modified", 0, 0, false, "file → executable"],
        ["zip.txt", "renamed", 1, 1, false, "old.txt"],
      ],
    );
    const side = async (contentId) =>
      (await app.request("diff/read", { sessionId: app.sessionId, path: "a.txt", contentId })).text;
    assert.deepEqual([await side(files[0].before), await side(files[0].after), commits], ["a\n", "a\nb\n", ["more"]]);

    app.writeFile("old.txt", lines({ 19: "mine" }));
    await app.request("diff/apply", app.sure);
    assert.deepEqual(
      ["a.txt", "né w.txt", "logo.bin", "zip.txt"].map((name) => app.readFile(name)),
      ["a\nb\n", "new\n", "\0\x01", lines({ 2: "agent", 19: "mine" })],
    );
    assert.deepEqual(
      [app.exists("gone.txt"), app.exists("old.txt"), statSync(app.path("run.sh")).mode & 0o100],
      [false, false, 0o100],
    );
    assert.deepEqual(
      [app.git("diff", "--cached"), app.git("branch", "--show-current"), await app.changes()],
      ["", "main", []],
    );

    await app.request("diff/undo", app.sure);
    assert.deepEqual(
      [app.git("status", "--porcelain"), app.readFile("old.txt")],
      [" M old.txt", lines({ 19: "mine" })],
    );
    assert.deepEqual(await app.changes(), files);
    assert.equal((await app.refusal("diff/undo", app.sure)).kind, "notFound");
  });

  it("applies one hunk, discards another and tells the agent, and refuses one that has changed", async () => {
    await using app = await inWorktree({ "a.txt": lines() });
    await app.act(editLine("a.txt", 1, "one"), editLine("a.txt", 10, "two"), editLine("a.txt", 20, "three"));
    const [first, second, third] = await app.hunkIds();
    await app.request("diff/apply", { ...app.sure, hunkIds: [first] });
    await app.request("diff/discard", { ...app.sure, hunkIds: [second] });
    assert.deepEqual(
      [app.readFile("a.txt"), app.readFile(app.inWork("a.txt"))],
      [lines({ 1: "one" }), lines({ 1: "one", 20: "three" })],
    );

    await app.act(edit("a.txt", "three", "unseen"));
    assert.match(app.model.lastText(), /dropped these changes of yours.*-line 10\.\n\+two/s);
    assert.equal((await app.refusal("diff/apply", { ...app.sure, hunkIds: [third] })).kind, "conflict");
    await app.request("diff/undo", app.sure);
    assert.equal(app.readFile(app.inWork("a.txt")), lines({ 1: "one", 10: "two", 20: "unseen" }));
  });

  it("merges onto an unsaved buffer, and takes that back if another file then fails", async () => {
    await using app = await inWorktree({ "a.txt": lines(), "b.txt": "b" });
    await app.act(editLine("a.txt", 2, "agent"), ...rewrite("b.txt", "agent"));
    const buffer = await attachBuffer(app, { text: lines({ 9: "typed" }) });
    // The user saves the other file at the moment that the buffer is written.
    Object.defineProperty(buffer, "typedMeanwhile", { get: () => app.writeFile("b.txt", "mine"), configurable: true });
    assert.equal((await app.refusal("diff/apply", app.sure)).kind, "conflict");
    assert.deepEqual([buffer.text, app.readFile("b.txt")], [lines({ 9: "typed" }), "mine"]);

    delete buffer.typedMeanwhile;
    app.writeFile("b.txt", "b");
    await app.request("diff/apply", app.sure);
    assert.deepEqual([buffer.text, app.readFile("a.txt")], [lines({ 2: "agent", 9: "typed" }), lines()]);
  });

  it("changes nothing on a clash, however often it is tried, until the agent has updated", async () => {
    await using app = await inWorktree({ "a.txt": "a\n", "b.txt": lines(), "c.txt": "c\n" });
    await app.act(...rewrite("a.txt", "agent\n"), editLine("b.txt", 2, "agent"), bash("rm c.txt"));
    assert.match(
      (await app.refusal("diff/apply", { ...app.sure, unsavedPaths: [app.path("b.txt")] })).message,
      /b\.txt: it has unsaved edits/,
    );
    app.writeFile("b.txt", lines({ 2: "mine", 15: "also mine" }));
    app.writeFile("c.txt", "mine\n");
    for (let attempt = 0; attempt < 2; attempt++)
      assert.deepEqual(
        (await app.refusal("diff/apply", app.sure)).conflicts.map(({ path }) => path),
        ["b.txt", "c.txt"],
      );
    assert.deepEqual([app.readFile("a.txt"), app.readFile(app.inWork("b.txt"))], ["a\n", lines({ 2: "agent" })]);

    const { turnId } = await app.request("diff/update", { sessionId: app.sessionId });
    await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
    assert.match(app.model.lastUserText(), /b\.txt: my lines follow.*c\.txt: you deleted it/s);
    assert.match((await app.refusal("diff/apply", app.sure)).message, /still has conflict markers/);
    await app.act(edit("b.txt", "<<<<<<< USER\nmine\n=======\nagent\n>>>>>>> AGENT", "both"));
    await app.request("diff/apply", app.sure);
    assert.deepEqual(
      ["a.txt", "b.txt", "c.txt"].map((name) => app.readFile(name)),
      ["agent\n", lines({ 2: "both", 15: "also mine" }), "mine\n"],
    );
  });

  it("applies and discards only with a confirmation", async () => {
    await using app = await inWorktree({ "a.txt": "a\n" });
    await app.act(bash("echo agent | tee a.txt new.txt"));
    for (const method of ["diff/apply", "diff/discard", "diff/undo"])
      assert.equal((await app.refusal(method, { sessionId: app.sessionId })).kind, "confirmationRequired");
    app.writeFile("a.txt", "mine\n");
    assert.deepEqual((await app.request("diff/discard", app.sure)).paths, ["a.txt", "new.txt"]);
    assert.deepEqual([await app.changes(), app.readFile("a.txt")], [[], "mine\n"]);
  });
});

describe("the blocks of a worktree's change", () => {
  it("are hunks of their own, which make a patch together, and keep their ids as others are decided", async () => {
    await using app = await inWorktree({ "a.txt": lines().trimEnd() });
    await app.act(...[5, 7, 10, 20].map((number) => editLine("a.txt", number, `new ${number}`)));
    const [{ hunks }] = await app.changes();
    assert.deepEqual(
      hunks.map(({ lines }) => lines.filter((line) => line[0] === "+")),
      [["+new 5"], ["+new 7"], ["+new 10"], ["+new 20"]],
    );
    const body = hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
    app.writeFile("../patch", ["--- a/a.txt", "+++ b/a.txt", ...body, ""].join("\n"));
    app.git("apply", "--check", "../patch");

    const [first, second, third] = hunks.map(({ hunkId }) => [hunkId]);
    await app.request("diff/apply", { ...app.sure, hunkIds: second });
    await app.request("diff/discard", { ...app.sure, hunkIds: third });
    await app.request("diff/apply", { ...app.sure, hunkIds: first });
    assert.deepEqual(
      [app.readFile("a.txt"), app.readFile(app.inWork("a.txt"))],
      [lines({ 5: "new 5", 7: "new 7" }).trimEnd(), lines({ 5: "new 5", 7: "new 7", 20: "new 20" }).trimEnd()],
    );
  });

  it("include what the user has typed in the worktree, which no commit or landing leaves behind", async () => {
    await using app = await inWorktree({ "a.txt": lines() });
    const { sessionId } = app;
    await app.act(editLine("a.txt", 2, "agent"));
    const text = lines({ 2: "agent, corrected" });
    await app.client.attachEditor({
      "editor/read": async ({ path }) => (path === app.inWork("a.txt") ? { unsaved: { version: "1", text } } : {}),
      "editor/unsaved": async () => ({ paths: [app.inWork("a.txt")] }),
    });
    const refusals = [
      await app.refusal("branch/commit", { ...app.sure, message: "Edit" }),
      await app.refusal("landing/start", { sessionIds: [sessionId], check: null, confirm: true }),
    ];
    for (const { message } of refusals) assert.match(message, /a\.txt has unsaved edits/);
    await app.request("diff/apply", { ...app.sure, hunkIds: await app.hunkIds() });
    assert.equal(app.readFile("a.txt"), text);
  });
});

describe("a conflict", () => {
  it("is settled by either side or by a merged text, only as it was seen, and can be taken back", async () => {
    const crlf = (changes) => `\uFEFF${lines(changes).replaceAll("\n", "\r\n")}`;
    await using app = await inWorktree({ "a.txt": crlf(), "b.txt": "b\n" });
    const { sessionId } = app;
    await app.act(editLine("a.txt", 5, "agent"), editLine("a.txt", 10, "also agent"), bash("rm b.txt"));
    const mine = crlf({ 1: "top\nline 1.", 5: "mine", 15: "also mine" });
    app.writeFile("a.txt", mine);
    app.writeFile("b.txt", "mine\n");
    const [a, b] = (await app.request("diff/conflicts", { sessionId, textsOf: "a.txt" })).files;
    assert.deepEqual(
      [a.regions, a.canMerge, b.canMerge],
      [[{ line: 6, user: ["mine"], agent: ["agent"] }], true, false],
    );

    const settle = (take, text?) => ({
      ...app.sure,
      resolutions: [
        { path: "a.txt", version: a.version, take, text },
        { path: "b.txt", version: b.version, take: take === "agent" ? "agent" : "user" },
      ],
    });
    const merged = (line) => crlf({ 1: "top\nline 1.", 5: line, 10: "also agent", 15: "also mine" });
    const both = a.texts.marked.replace(/<{7}[^]*>{7} AGENT/, "both");
    assert.match((await app.refusal("diff/apply", settle("text", a.texts.marked))).message, /conflict markers/);
    for (const [params, line, hasB] of [
      [settle("user"), "mine", true],
      [settle("agent"), "agent", false],
      [settle("text", both), "both", true],
    ]) {
      await app.request("diff/apply", params);
      assert.deepEqual([app.readFile("a.txt"), app.exists("b.txt"), await app.changes()], [merged(line), hasB, []]);
      await app.request("diff/undo", app.sure);
      assert.deepEqual([app.readFile("a.txt"), app.readFile("b.txt")], [mine, "mine\n"]);
    }

    app.writeFile("a.txt", crlf({ 5: "unseen" }));
    assert.match((await app.refusal("diff/apply", settle("agent"))).message, /changed since you saw/);
    assert.equal(app.readFile("a.txt"), crlf({ 5: "unseen" }));
  });
});

describe("reviewing in place", () => {
  const shown = async (app) =>
    (await app.changes()).flatMap(({ hunks }) => hunks.map(({ newStart, lines }) => [newStart, ...lines]));

  it("keeps one hunk and undoes another while the agent waits, and tells it", async () => {
    await using app = await startWork({ files: { "a.txt": lines() }, session: { permissionMode: "acceptEdits" } });
    app.plan(editLine("a.txt", 2, "one"), editLine("a.txt", 4, "two"), editLine("a.txt", 6, "three"), bash("make"));
    await app.start("go");
    const { approvalId } = await app.nextEvent("approval.requested");
    const [first, second] = await app.hunkIds();
    await app.request("diff/apply", { ...app.sure, hunkIds: [first] });
    await app.request("diff/discard", { ...app.sure, hunkIds: [second] });
    assert.deepEqual(
      [app.readFile("a.txt"), await shown(app)],
      [lines({ 2: "one", 6: "three" }), [[6, "-line 6.", "+three"]]],
    );

    await app.request("approval/resolve", { approvalId, decision: "deny" });
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastUserText(), /dropped these changes.*a\.txt, at line 4:\n-line 4\.\n\+two/s);
    await app.request("diff/undo", app.sure);
    await app.request("diff/undo", app.sure);
    assert.equal((await shown(app)).length, 3);
    await app.restore(0);
    assert.deepEqual([app.readFile("a.txt"), await shown(app)], [lines(), []]);
  });

  it("shows none of the user's own edits, and gives up a hunk that they type in", async () => {
    await using app = await startWork({ files: { "a.txt": lines() } });
    await app.act(editLine("a.txt", 2, "one"), bash("perl -pi -e 's/line 10./two/' a.txt; echo new > new.txt"));
    const buffer = await attachBuffer(app, {
      text: `top\n${lines({ 2: "one", 3: "beside it", 10: "two, and mine" })}`,
    });
    assert.deepEqual(await shown(app), [
      [3, "-line 2.", "+one"],
      [1, "+new"],
    ]);
    await app.request("diff/discard", app.sure);
    assert.deepEqual(
      [buffer.text, app.exists("new.txt")],
      [`top\n${lines({ 3: "beside it", 10: "two, and mine" })}`, false],
    );
  });
});

for (const autoWorktree of [true, false]) {
  describe(`comments ${autoWorktree ? "on a worktree" : "in place"}`, () => {
    it("follow their lines through the user's and the agent's edits, and say when those are gone", async () => {
      await using app = await startWork({ files: { "a.txt": lines() }, git: true, session: { autoWorktree } });
      const { sessionId } = app;
      await app.act(editLine("a.txt", 12, "let x"), write("b.txt", "alpha\nbeta\n"));
      const comment = (path, line, text) =>
        app.request("comment/add", { sessionId, path, side: "after", startLine: line, endLine: line, text });
      for (const [line, text] of [
        [12, "Moved."],
        [15, "Edited."],
        [18, "Gone."],
        [3, "Cut and pasted."],
      ])
        await comment("a.txt", line, text);
      await comment("b.txt", 2, "Renamed.");
      await app.act(editLine("a.txt", 1, "1\n2\n3\n4"), editLine("a.txt", 15, "fifteen"), bash("mv b.txt c.txt"));
      const edited = app.readFile(app.inWork("a.txt")).replace("line 18.\n", "").replace("line 3.\n", "");
      app.writeFile(app.inWork("a.txt"), `x\ny\nz\n${edited}line 3.\n`);

      const { comments } = await app.request("diff/get", { sessionId });
      assert.deepEqual(
        comments.map(({ path, startLine, isGone }) => [path, startLine, isGone]),
        [
          ["a.txt", 17, false],
          ["a.txt", 20, false],
          ["a.txt", 23, true],
          ["a.txt", 25, false],
          ["c.txt", 2, false],
        ],
      );
      const { turnId } = await app.request("comment/send", { sessionId });
      await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
      assert.match(
        app.model.lastUserText(),
        /"17">\nlet x\n.*Moved.*"20, as it was[^>]*>\nline 15\..*"20">\nfifteen\n.*"23, removed[^>]*>\nline 18\.\n.*Gone/s,
      );
    });

    it("go together with their lines, and the next review can show only what came after", async () => {
      await using app = await startWork({ files: { "a.txt": lines() }, git: true, session: { autoWorktree } });
      const { sessionId } = app;
      await app.act(editLine("a.txt", 2, "let x"), write("b.txt", "b\n"));
      const place = { sessionId, path: "a.txt", side: "after", startLine: 2, endLine: 3 };
      await app.request("comment/add", { ...place, text: "Name it." });
      await app.request("comment/add", { ...place, side: "before", endLine: 2, text: "Why did this go?" });
      const { commentId } = await app.request("comment/add", { ...place, text: "Never mind." });
      await app.request("comment/remove", { sessionId, commentId });
      assert.equal((await app.refusal("comment/add", { ...place, endLine: 99, text: "x" })).kind, "invalidParams");
      for (const { path, after } of await app.changes())
        await app.request("diff/markViewed", { sessionId, path, after, viewed: true });

      app.plan(edit("a.txt", "let x", "let total"));
      await app.request("comment/send", { sessionId });
      await app.nextEvent("turn.ended");
      assert.match(
        app.model.lastUserText(),
        /path="a\.txt" lines="2-3">\nlet x\nline 3\.\n.*Name it\..*"2, before your change">\nline 2\.\n.*Why did this go\?/s,
      );
      assert.doesNotMatch(app.model.lastText(), /Never mind/);
      const [since, ...others] = await app.changes({ since: "comments" });
      assert.deepEqual(
        [since.hunks[0].lines.filter((line) => line[0] !== " "), others],
        [["-let x", "+let total"], []],
      );
      assert.equal(
        (await app.request("diff/read", { sessionId, path: "a.txt", contentId: since.before })).text,
        lines({ 2: "let x" }),
      );
      assert.deepEqual(
        (await app.changes()).map(({ viewed }) => viewed),
        [false, true],
      );
      assert.equal((await app.refusal("comment/send", { sessionId })).kind, "notFound");
    });
  });
}
