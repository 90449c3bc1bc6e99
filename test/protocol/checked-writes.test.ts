import assert from "node:assert/strict";
import { chmodSync, closeSync, linkSync, openSync, readdirSync, statSync, writeSync } from "node:fs";
import { placeholderIn } from "../../app-server/core/tools/placeholders";
import { KILLED, startOnFaultyDisk } from "../support/disk-faults";
import { notebook } from "../support/samples";
import { callTools, connect, resultsOf, say, startTiller } from "../support/tiller";
import { attachBuffer, bash, edit, editLine, lines, read, rewrite, startWork, write } from "../support/work";

const BYPASS = { permissionMode: "bypassPermissions" };

describe("a write on a disk that fails", () => {
  for (const kind of ["plain", "hard-linked"]) {
    it(`leaves a ${kind} file whole, old or new as the tool reports, wherever the fault falls`, async () => {
      await using app = await startOnFaultyDisk({ files: { "a.txt": lines() } });
      if (kind === "hard-linked") linkSync(app.path("a.txt"), app.path("../twin"));
      const { sessionId } = await app.server.request("session/create", { cwd: app.project, ...BYPASS });
      const changed = lines({ 2: "a much longer line than before" });
      const faults = [
        ["short", 3],
        ["full", 0],
        ["full", 9],
        ["error", 0],
        ["error", 1],
        ["error", 2],
        ["kill", 1],
        ["kill", 2],
      ];
      const outcomes = new Set();
      for (const [fault, count] of faults) {
        app.writeFile("a.txt", lines());
        const outcome = await app.withFault({ kind: fault, count }, () =>
          app.act(sessionId, editLine("a.txt", 2, "a much longer line than before")),
        );
        const status = outcome === KILLED ? "killed" : outcome.result[0].status;
        outcomes.add(status);
        await app.act(sessionId, write(`other-${fault}-${count}`, ""));
        const possible = { ok: [changed], error: [lines()], killed: [lines(), changed] }[status];
        assert.ok(possible.includes(app.readFile("a.txt")), `${fault} ${count}: ${status}`);
        if (fault === "full") assert.match(outcome.result[0].output, /a\.txt: the disk is full\. Nothing was changed/);
        if (kind === "hard-linked") assert.equal(app.readFile("../twin"), app.readFile("a.txt"));
      }
      assert.deepEqual([...outcomes], ["ok", "error", "killed"]);
      assert.deepEqual(
        readdirSync(app.project).filter((name) => name.startsWith(".")),
        [],
      );
    });
  }

  it("takes back an apply that was killed halfway, says so, and applies it on the next try", async () => {
    const files = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`src/${index}`, "old\n"]));
    await using app = await startOnFaultyDisk({ files, git: true });
    const { sessionId } = await app.server.request("session/create", {
      cwd: app.project,
      autoWorktree: true,
      ...BYPASS,
    });
    await app.act(sessionId, bash("sed -i s/old/new/ src/*"));
    const apply = () => app.server.request("diff/apply", { sessionId, confirm: true });

    // Each file takes a link, a write and a flush to stage, and then one rename.
    assert.equal(await app.withFault({ kind: "kill", count: 35 }, apply), KILLED);
    assert.equal((await app.server.request("diff/get", { sessionId })).files.length, 10);
    assert.equal(app.git("status", "--porcelain"), "");
    const { events } = await app.server.request("session/events", { sessionId });
    assert.match(events.at(-1).text, /last apply was interrupted, and has been rolled back/);

    assert.equal((await apply()).paths.length, 10);
    await app.server.request("diff/undo", { sessionId, confirm: true });
    assert.equal(app.git("status", "--porcelain"), "");
  });
});

describe("a write beside other programs", () => {
  it("keeps every acknowledged edit of two servers, and all that the user appends through an open file", async () => {
    const rows = (who) => Array.from({ length: 25 }, (_, index) => `${who} ${index}.`);
    const model = ({ messages }) => {
      const who = /I am (\w+)/.exec(JSON.stringify(messages))[1];
      const calls = rows(who).map((row) => edit("a.txt", row, row.toUpperCase()));
      return messages.some(({ role }) => role === "tool") ? say("Done.") : callTools(...calls);
    };
    await using app = await startTiller({
      files: { "a.txt": `${[...rows("one"), ...rows("two")].join("\n")}\n` },
      model,
    });
    const servers = [app, await connect(app)];
    const sessions = await Promise.all(servers.map((server) => server.openSession(BYPASS)));
    const log = openSync(app.path("a.txt"), "a");
    let appended = 0;
    const append = () => writeSync(log, `mine ${++appended}\n`);
    append();
    // Appends this fast can get every edit refused, so they wait for the first to succeed.
    let hasEdited = false;
    for (const { client } of servers)
      client.on("session/event", ({ event }) => {
        hasEdited ||= event.type === "tool.finished" && event.status === "ok";
        if (hasEdited) append();
      });
    await Promise.all(sessions.map((session, index) => session.run(`I am ${["one", "two"][index]}`)));

    const acknowledged = servers
      .flatMap(({ events }) => events)
      .filter(({ type, status }) => type === "tool.finished" && status === "ok");
    const text = app.readFile("a.txt");
    assert.deepEqual(
      [text.match(/^(ONE|TWO)/gm).length, text.match(/^mine/gm).length],
      [acknowledged.length, appended],
    );
    await Promise.all(servers.map(({ kill }) => kill()));
    closeSync(log);
  });

  it("queues applies to one file, also from two servers", async () => {
    await using app = await startWork({ files: { "a.txt": lines() }, git: true });
    const servers = [app, await connect(app)];
    const numbers = [2, 6, 10, 14, 18];
    const sessions = [];
    for (const number of numbers) {
      sessions.push(await app.open({ autoWorktree: true }));
      app.writeFile(sessions.at(-1).inWork("a.txt"), lines({ [number]: "changed" }));
    }
    await Promise.all(sessions.map(({ sure }, index) => servers[index % 2].request("diff/apply", sure)));
    assert.equal(app.readFile("a.txt"), lines(Object.fromEntries(numbers.map((number) => [number, "changed"]))));
  });

  it("refuses an apply that is too large to undo, and can still discard it", async () => {
    await using app = await startWork({ files: { a: "a" }, git: true, session: { autoWorktree: true } });
    app.writeFile(app.inWork("huge.bin"), Buffer.alloc(33 * 2 ** 20));
    assert.match((await app.refusal("diff/apply", app.sure)).message, /could not be undone: huge\.bin is over 32 MiB/);
    await app.request("diff/discard", app.sure);
    assert.deepEqual([app.exists("huge.bin"), app.exists(app.inWork("huge.bin"))], [false, false]);
  });
});

describe("a write and the editor", () => {
  /** A saved, open file, in which the user types before the editor has reloaded it. */
  async function attachTypist({ client }, typed) {
    const buffer = { text: undefined };
    await client.attachEditor({
      "editor/read": async () =>
        buffer.text ? { unsaved: { version: buffer.text, text: buffer.text } } : { isOpen: true },
      "editor/reload": async () => ({ isCurrent: !(buffer.text = typed) }),
      "editor/write": async ({ text }) => ({ isApplied: Boolean((buffer.text = text)) }),
      "editor/diagnostics": async () => null,
    });
    return buffer;
  }

  it("moves an edit into the buffer of a user who typed before it arrived, so that they can save both", async () => {
    await using app = await startWork({ files: { "a.txt": lines() } });
    const buffer = await attachTypist(app, lines({ 9: "typed" }));
    await app.act(editLine("a.txt", 2, "agent"));
    assert.deepEqual([buffer.text, app.readFile("a.txt")], [lines({ 2: "agent", 9: "typed" }), lines()]);
    assert.match(app.model.lastText(), /the change is in the user's editor/);
  });

  it("takes the edit back, and tells the model, if they typed on the same line", async () => {
    await using app = await startWork({ files: { "a.txt": lines() } });
    const buffer = await attachTypist(app, lines({ 2: "typed" }));
    await app.act(editLine("a.txt", 2, "agent"));
    assert.deepEqual([buffer.text, app.readFile("a.txt"), await app.changes()], [lines({ 2: "typed" }), lines(), []]);
    assert.match(app.model.lastText(), /just typed at the same place/);
  });

  it("says that an apply into a buffer needs saving, and keeps the worktree until it is saved", async () => {
    await using app = await startWork({ files: { "a.txt": lines() }, git: true, session: { autoWorktree: true } });
    await app.act(editLine("a.txt", 2, "agent"));
    const buffer = { text: lines({ 9: "typed" }) };
    await attachBuffer(app, buffer, app.path("a.txt"));
    assert.deepEqual((await app.request("diff/apply", app.sure)).unsaved, ["a.txt"]);
    const remove = () => app.request("worktree/remove", { sessionId: app.sessionId });
    assert.deepEqual((await remove()).work, ["applied changes that you have not saved yet, in a.txt"]);

    // The user closes the file without saving, and applies again.
    buffer.text = undefined;
    assert.equal((await app.changes()).length, 1);
    await app.request("diff/apply", app.sure);
    assert.deepEqual([app.readFile("a.txt"), (await remove()).work], [lines({ 2: "agent" }), []]);
  });

  it("rewinds the agent's cells in a notebook with unsaved edits, and keeps the user's", async () => {
    const saved = ["a = 1", "b = 2", "c = 3"].map((source, index) => ({ id: `cell${index}`, source: [source] }));
    await using app = await startWork({ files: { "n.ipynb": notebook(...saved) } });
    const cells = saved.map(({ id, source: [source] }) => ({ id, type: "code", source }));
    cells[0].source = "typed = 1";
    await app.client.attachEditor({
      "editor/read": async () => ({ unsaved: { version: JSON.stringify(cells), text: "", cells } }),
      "editor/diagnostics": async () => null,
      async "editor/writeCell"({ change: { mode, index, cell } }) {
        cells.splice(index, Number(mode !== "insert"), ...(mode === "delete" ? [] : [cell]));
        return { isApplied: true };
      },
    });
    const change = (more) => ["NotebookEdit", { notebook_path: "n.ipynb", new_source: "agent", ...more }];
    await app.act(change({ cell_id: "cell1" }), change({ cell_id: "cell2", edit_mode: "insert" }));
    cells[0].source = "typed = 2";
    assert.deepEqual((await app.restore(0)).uncovered, []);
    assert.deepEqual(
      cells.map(({ source }) => source),
      ["typed = 2", "b = 2", "c = 3"],
    );
  });

  it("gives a command's edit to a buffer that was typed in, and leaves it on the disk for the next command", async () => {
    await using app = await startWork({ files: { "a.txt": lines() } });
    const buffer = await attachTypist(app, lines({ 9: "typed" }));
    await app.act(bash("sed -i 's/^line 2.$/agent/' a.txt"));
    assert.deepEqual([buffer.text, app.readFile("a.txt")], [lines({ 2: "agent", 9: "typed" }), lines({ 2: "agent" })]);
    assert.match((await app.nextEvent("notice.added")).text, /Overwrite keeps both/);
  });
});

describe("Write", () => {
  it("replaces only a file that the model has read whole, by pages or as an attachment", async () => {
    const files = { unread: "mine\n", edited: lines(), paged: lines(), empty: "", attached: "mine\n" };
    await using app = await startWork({ files });
    const page = (offset) => ["Read", { file_path: "paged", offset, limit: 10 }];
    app.plan(write("unread", "x"), editLine("edited", 1, "one"), write("edited", "x"), page(11), write("paged", "x"));
    app.plan(page(1), write("paged", "whole"), write("empty", "whole"), write("attached", "whole"));
    await app.run("go", { attachments: [{ path: "attached" }] });
    const refusals = app.events.filter(({ status }) => status === "error").map(({ output }) => output);
    assert.match(
      refusals.join("\n"),
      /^unread already exists.*\n.*not read all of edited.*\n.*all of paged.*offset=1\.$/,
    );
    assert.deepEqual(
      Object.keys(files).map((name) => app.readFile(name)),
      ["mine\n", lines({ 1: "one" }), "whole", "whole", "whole"],
    );
  });

  it("and Edit refuse a placeholder where code was", async () => {
    const shortened = "line 1.\n// ... rest of the code unchanged ...\n";
    await using app = await resultsOf(
      { files: { a: lines() } },
      read("a"),
      write("a", shortened),
      edit("a", lines(), shortened),
    );
    assert.equal(app.readFile("a"), lines());
    for (const result of app.results.slice(1)) assert.match(result, /is a placeholder/);
  });

  it("knows the usual placeholders, and takes no ordinary line for one", () => {
    const isRefused = (line) => Boolean(placeholderIn(lines(), `line 1.\n  ${line}\n`));
    const placeholders = [
      "# ... existing code ...",
      "// ...",
      "/* rest of the file remains the same */",
      "{/* ... other components ... */}",
      "<!-- Rest of the content unchanged -->",
      "-- (remaining queries omitted for brevity)",
      "[previous content remains unchanged]",
      "// Keep the existing methods here",
      "... rest of the file ...",
      "// 其余代码保持不变",
    ];
    const ordinary = [
      "...",
      "...rest,",
      "const { a, ...rest } = b;",
      "// Returns the rest of the list.",
      "# Existing users keep their plan.",
      'print("Loading...")',
      "// Wait for it...",
      "## Other",
    ];
    assert.deepEqual([placeholders.filter((line) => !isRefused(line)), ordinary.filter(isRefused)], [[], []]);
    assert.equal(placeholderIn(lines(), `${lines()}// ... existing code ...\n`), undefined);
  });
});

describe("permissions", () => {
  const modesOf = (app, names) => names.map((name) => (statSync(app.path(name)).mode & 0o777).toString(8));

  it("survive an edit, an apply of a new file, and its undo", async () => {
    await using app = await startWork({
      files: { "a.conf": "a", "gone.conf": "b" },
      git: true,
      session: { autoWorktree: true },
    });
    chmodSync(app.path("a.conf"), 0o640);
    chmodSync(app.path("gone.conf"), 0o600);
    await app.act(...rewrite("a.conf", "x"), bash("rm gone.conf; umask 077; mkdir keys; echo k > keys/new"));
    await app.request("diff/apply", app.sure);
    assert.deepEqual(modesOf(app, ["a.conf", "keys", "keys/new"]), ["640", "700", "600"]);
    await app.request("diff/undo", app.sure);
    assert.deepEqual(modesOf(app, ["a.conf", "gone.conf"]), ["640", "600"]);
  });
});
