import assert from "node:assert/strict";
import { join } from "node:path";
import { callTool, resultsOf, say, startTiller } from "../support/tiller";

describe("tools", () => {
  it("reads a page of a file, with line numbers", async () => {
    await using app = await resultsOf({ files: { "a.txt": "one\ntwo\nthree\nfour\n" } }, [
      "Read",
      { file_path: "a.txt", offset: 2, limit: 2 },
    ]);
    assert.match(app.results[0], /^\s*2\ttwo\n\s*3\tthree\n/);
    assert.doesNotMatch(app.results[0], /four/);
  });

  it("writes a file into a new folder", async () => {
    await using app = await resultsOf({}, ["Write", { file_path: "new folder/a.txt", content: "héllo\n" }]);
    assert.equal(app.readFile("new folder/a.txt"), "héllo\n");
  });

  it("edits a file with a BOM and CRLF, and changes no other byte", async () => {
    const edit = { file_path: "a.txt", old_string: "one\ntwo", new_string: "one\n$&\ntwo" };
    await using app = await resultsOf({ files: { "a.txt": "\uFEFFone\r\ntwo\r\nend" } }, ["Edit", edit]);
    assert.equal(app.readFile("a.txt"), "\uFEFFone\r\n$&\r\ntwo\r\nend");
  });

  it("does not overwrite what the user saved after the model read the file", async () => {
    await using app = await startTiller({
      files: { "a.txt": "old\n" },
      model: [
        callTool("Read", { file_path: "a.txt" }),
        () => {
          app.writeFile("a.txt", "mine\n");
          return callTool("Write", { file_path: "a.txt", content: "theirs\n" });
        },
        say("Done."),
      ],
    });
    await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.equal(app.readFile("a.txt"), "mine\n");
    assert.match(app.model.lastToolResult(), /has changed since you saw it/);
  });

  it("searches names and contents, and leaves out what git ignores", async () => {
    const files = { ".gitignore": "dist\n", "src/a.ts": "x\n--flag\n", "dist/a.ts": "--flag\n" };
    await using app = await resultsOf({ files }, ["Glob", { pattern: "**/*.ts" }], ["Grep", { pattern: "--flag" }]);
    assert.deepEqual(app.results, ["src/a.ts", "src/a.ts:2:--flag"]);
  });

  it("gives a command's output and exit code, and no provider's key", async () => {
    await using app = await resultsOf({}, [
      "Bash",
      { command: 'echo "[$ANTHROPIC_API_KEY$OPENAI_API_KEY]" >&2; exit 3' },
    ]);
    assert.deepEqual(app.results, ["[]\n(Exit code 3.)"]);
  });

  it("stops a command at its timeout, and bounds long output", async () => {
    await using app = await resultsOf(
      {},
      ["Bash", { command: "sleep 600", timeout: 1 }],
      ["Bash", { command: "seq 200000" }],
    );
    assert.match(app.results[0], /Timed out/);
    assert.match(app.results[1], /^1\n2\n.*characters left out.*\n200000$/s);
    assert.ok(app.results[1].length < 31_000);
  });

  it("starts read-only calls together, and a write only after them", async () => {
    const read = ["Read", { file_path: "a.txt" }];
    await using app = await resultsOf(
      { files: { "a.txt": "old\n" } },
      read,
      ["Grep", { pattern: "old" }],
      ["Write", { file_path: "a.txt", content: "new\n" }],
      read,
    );
    const order = app.events.filter(({ type }) => type.startsWith("tool.")).map(({ type }) => type.slice(5));
    assert.equal(order.join(" "), "started started finished finished started finished started finished");
    assert.match(app.results[3], /new/);
  });

  it("tells the model what is wrong with a bad call, and goes on", async () => {
    await using app = await resultsOf(
      {},
      ["Teleport", {}],
      ["Read", '{"file_path": "a'],
      ["Read", { name: "a" }],
      ["Read", { file_path: "a" }],
    );
    const expected = [/no tool Teleport/, /not valid JSON/, /file_path/, /does not exist/];
    expected.forEach((pattern, index) => assert.match(app.results[index], pattern));
  });
});

describe("context", () => {
  it("has the user's and the project's instructions, and a folder's once the agent enters it", async () => {
    await using app = await startTiller({
      files: {
        "AGENTS.md": "Use tabs.",
        "CLAUDE.md": "\uFEFFBe brief.\r\n",
        "api/AGENTS.md": "Never log tokens.",
        "api/a.ts": "",
      },
      model: [callTool("Read", { file_path: "api/a.ts" }), say("Done.")],
    });
    app.writeFile(join(app.home, "AGENTS.md"), "Answer in French.");
    await (await app.openSession()).run("go");

    const [first, second] = app.model.requests.map(({ messages }) => messages.map(({ text }) => text).join("\n"));
    assert.match(first, /Answer in French\..*Use tabs\..*\nBe brief\.\n/s);
    assert.doesNotMatch(first, /Never log tokens/);
    assert.match(second, /Never log tokens/);
  });

  it("narrows a mention key by key, and finds a new file with the next mention", async () => {
    await using app = await startTiller({ files: { "src/Cart.ts": "", "src/café.md": "", "cards/old.ts": "" } });
    const found = async (query) => (await app.request("file/search", { cwd: app.project, query })).paths.sort();
    assert.deepEqual(await found("ca"), ["cards/old.ts", "src/Cart.ts", "src/café.md"]);
    assert.deepEqual(await found("cart"), ["cards/old.ts", "src/Cart.ts"]);
    assert.deepEqual(await found("cart src"), ["src/Cart.ts"]);
    app.writeFile("cafe.txt", "");
    assert.deepEqual(await found("cafe"), ["cafe.txt", "src/café.md"]);
  });

  it("finds and attaches a file whose path has spaces, and a selection", async () => {
    await using app = await startTiller({
      files: { "my notes/plan b.md": "Ship it.\n", "a.ts": "" },
      model: [say("Done.")],
    });
    const { paths } = await app.request("file/search", { cwd: app.project, query: "planb" });
    assert.deepEqual(paths, ["my notes/plan b.md"]);

    const selection = { startLine: 4, endLine: 5, text: "let unsaved;" };
    await (
      await app.openSession()
    ).run("explain", { attachments: [{ path: paths[0] }, { path: app.path("a.ts"), selection }] });
    assert.match(app.model.lastUserText(), /plan b\.md.*Ship it\..*path="a\.ts" lines="4-5">\nlet unsaved;.*explain$/s);
  });
});
