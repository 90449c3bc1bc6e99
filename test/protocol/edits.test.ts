import iconv from "iconv-lite";
import assert from "node:assert/strict";
import { linkSync, lstatSync, readFileSync, symlinkSync } from "node:fs";
import { notebook, png } from "../support/samples";
import { callTool, callTools, resultsOf, say, startTiller } from "../support/tiller";
import { startWork } from "../support/work";

const latin1 = (text) => Buffer.from(text, "latin1");
const utf16Of = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const edit = (old_string, new_string, more = {}) => ["Edit", { file_path: "a.txt", old_string, new_string, ...more }];
const read = (file_path, more = {}) => ["Read", { file_path, ...more }];

describe("an edit changes only the bytes it names", () => {
  const cases = {
    "a line added to a CRLF file": ["a\r\nb\r\n", edit("a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\n"],
    "mixed endings": ["a\r\nb\nc\r\n", edit("a\nb\nc", "x\nb\nc"), "x\r\nb\nc\r\n"],
    "a BOM": ["\uFEFFa\n", edit("\uFEFFa", "\uFEFFx"), "\uFEFFx\n"],
    "mixed endings under Write": [
      "a\r\nb\nc\r\n",
      ["Write", { file_path: "a.txt", content: "x\nb\nc\n" }],
      "x\r\nb\nc\r\n",
    ],
    "100,000 matches on one line": [
      "x;".repeat(100_000),
      edit(";", ";\n", { replace_all: true }),
      "x;\n".repeat(100_000),
    ],
    "no BOM": ["a\n", edit("a", "\uFEFFx"), "x\n"],
    "a BOM under Write": ["\uFEFFa\r\n", ["Write", { file_path: "a.txt", content: "\uFEFFx\n" }], "\uFEFFx\r\n"],
    "Windows-1252": [latin1("a\nb\x99\n"), edit("a", "x"), latin1("x\nb\x99\n")],
    "dollar signs": ["a a\n", edit("a", "$& $$ $'", { replace_all: true }), "$& $$ $' $& $$ $'\n"],
    "no final newline": ["a\nb", edit("a", "x"), "x\nb"],
    "a line appended to it": ["a\nb", edit("b", "b\nc"), "a\nb\nc"],
    "tabs quoted as spaces": [
      "if a:\n\tif b:\n\t\tc\n",
      edit("    if b:\n        c", "    if b:\n        c\n        d"),
      "if a:\n\tif b:\n\t\tc\n\t\td\n",
    ],
    "curly quotes quoted as straight ones": [
      "Top\r\nIt’s “ready” today.\r\n",
      edit(`It's "ready" today.`, `It's "ready" now.`),
      "Top\r\nIt’s “ready” now.\r\n",
    ],
    "dashes, spaces and accents of other kinds": [
      "1–2\u00A0cafe\u0301s — open\n",
      edit("1-2 cafés - open", "1-2 cafés - shut - sorry"),
      "1–2\u00A0cafe\u0301s — shut - sorry\n",
    ],
    "lines that end in spaces": ["- a  \nb\t\nc \n", edit("a\nb\nc", "a\nx\nc"), "- a  \nx\nc \n"],
    "an exact passage beside one that looks like it": ["it’s\nit's\n", edit("it's", "x"), "it’s\nx\n"],
    "UTF-16 from PowerShell": [
      utf16Of("总\r\nlet a;\r\n"),
      edit("let a;", "let 价;\n😀"),
      utf16Of("总\r\nlet 价;\r\n😀\r\n"),
    ],
    "big-endian UTF-16 under Write": [
      utf16Of("a\r\n").swap16(),
      ["Write", { file_path: "a.txt", content: "x\ny\n" }],
      utf16Of("x\r\ny\r\n").swap16(),
    ],
    "Chinese source": ["// 计算总价\nlet a;\n", edit("总价", "合计"), "// 计算合计\nlet a;\n"],
  };
  for (const [name, [before, call, after]] of Object.entries(cases)) {
    it(name, async () => {
      await using app = await resultsOf({ files: { "a.txt": before } }, ["Read", { file_path: "a.txt" }], call);
      assert.deepEqual(readFileSync(app.path("a.txt")), Buffer.from(after));
    });
  }

  const gbk = iconv.encode("丄 总价\nlet a;\n", "gbk");
  const utf16 = iconv.encode("总价\r\nlet a;\r\n", "utf16le");
  const refusals = {
    "indentation that fits twice": ["\ta\n\t\ta\n", edit("    a", "    b"), /nearest passage.* is:\n1\t\ta\n2/],
    "text that Windows-1252 may not hold": [latin1("a\x99\n"), edit("a", "\uFFFD"), /not UTF-8/],
    "the second byte of a GBK character": [gbk, edit("A", "B"), /inside a character/],
    "a passage that two places look like": ["it’s\nit‘s\n", edit("it's", "x"), /other quotes.* lines 1, 2/],
    "a letter without its accent": ["cafe\u0301’\n", edit("café'x", "x"), /not in a.txt/],
    "a passage from memory, and shows the nearest": [
      `${"// filler\n".repeat(50)}function total(items) {\n  return sum(items) * 1.2;\n}\n`,
      edit("function total(list) {\n  return sum(list) * 1.2;", "x"),
      /differs at line 51, is:\n49\t.*\n50\t.*\n51\tfunction total\(items\) \{\n52\t {2}return sum/,
    ],
    "UTF-16 that nobody has named": [utf16, edit("let", "var"), /UTF-16.*"encodings"/],
  };
  for (const [name, [before, call, reason]] of Object.entries(refusals)) {
    it(`refuses ${name}`, async () => {
      await using app = await resultsOf({ files: { "a.txt": before } }, call);
      assert.match(app.results[0], reason);
      assert.deepEqual(readFileSync(app.path("a.txt")), Buffer.from(before));
    });
  }

  for (const [encoding, bytes] of Object.entries({ gbk, utf16le: utf16 })) {
    it(`reads and saves ${encoding} where a setting names it`, async () => {
      const files = { "a.txt": bytes, ".tiller/settings.json": JSON.stringify({ encodings: { "*.txt": encoding } }) };
      await using app = await resultsOf({ files }, read("a.txt"), edit("总价", "合计"));
      assert.match(app.results[0], /总价/);
      const expected = iconv.encode(
        iconv.decode(bytes, encoding, { stripBOM: false }).replace("总价", "合计"),
        encoding,
      );
      assert.deepEqual(readFileSync(app.path("a.txt")), expected);
    });
  }

  it("finds a file whose name has other quotes, spaces or accents, but not past a rule", async () => {
    const files = { "Bob’s/shot 9.41\u202FAM.txt": "a\n", "cle\u0301s–old.txt": "key\n" };
    const file_path = "Bob's/shot 9.41 AM.txt";
    await using app = await resultsOf(
      { files, settings: { permissions: [{ toolName: "Read", pattern: "*–old.txt", behavior: "deny" }] } },
      read(file_path),
      edit("a", "x", { file_path }),
      ["Write", { file_path: "Bob's/new.txt", content: "" }],
      read("clés-old.txt"),
    );
    assert.equal(app.results[0], "1\ta");
    assert.equal(app.readFile("Bob’s/shot 9.41\u202FAM.txt"), "x\n");
    assert.ok(app.exists("Bob’s/new.txt"));
    assert.match(app.results[3], /^Denied/);
  });

  for (const autoWorktree of [false, true]) {
    it(`shows UTF-16 as text in the review, and discards one hunk of it, ${autoWorktree ? "in a worktree" : "in place"}`, async () => {
      const text = (first, last) => utf16Of(`${first}\r\n${"上\r\n".repeat(9)}${last}\r\n`);
      await using app = await startWork({
        files: { "a.txt": text("one", "two") },
        git: true,
        session: { autoWorktree },
      });
      await app.act(edit("one", "壹"), edit("two", "贰"));
      const [{ binary, hunks, after }] = await app.changes();
      assert.deepEqual([binary, hunks.map(({ lines }) => lines.join(""))], [false, ["-one\r+壹\r", "-two\r+贰\r"]]);
      const shown = await app.request("diff/read", { sessionId: app.sessionId, path: "a.txt", contentId: after });
      assert.match(shown.text, /^壹\r\n上/);
      await app.request("diff/discard", { ...app.sure, hunkIds: [hunks[0].hunkId] });
      assert.deepEqual(readFileSync(app.inWork("a.txt")), text("one", "贰"));
    });
  }

  it("refuses text that the named encoding cannot hold", async () => {
    await using app = await resultsOf(
      { files: { "a.txt": "a\n" }, settings: { encodings: { "*.txt": "windows-1252" } } },
      edit("a", "总"),
    );
    assert.match(app.results[0], /cannot hold/);
    assert.equal(app.readFile("a.txt"), "a\n");
  });

  it("keeps a symbolic link and a hard link as links", async () => {
    await using app = await startTiller({
      files: { "real.txt": "a\n" },
      model: [callTools(edit("a", "x")), say("Done.")],
    });
    symlinkSync("real.txt", app.path("a.txt"));
    linkSync(app.path("real.txt"), app.path("hard.txt"));
    await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.deepEqual([lstatSync(app.path("a.txt")).isSymbolicLink(), app.readFile("hard.txt")], [true, "x\n"]);
  });
});

describe("a file that is not what the agent believes", () => {
  it("is edited as a formatter has left it, the model is shown that, and may still not replace it", async () => {
    await using app = await startTiller({
      files: { "a.txt": "let a=1\nlet b\n" },
      model: [
        callTools(read("a.txt")),
        () => (
          app.writeFile("a.txt", "let a = 1;\nlet b;\n"),
          callTools(edit("let b", "let c"), ["Write", { file_path: "a.txt", content: "" }])
        ),
        say("Done."),
      ],
    });
    await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.equal(app.readFile("a.txt"), "let a = 1;\nlet c;\n");
    assert.match(app.model.lastText(), /had changed since you read it.*let a = 1;/s);
  });

  it("comes in bounded pages when it is 5 MB or one line, read or mentioned", async () => {
    const files = { "big.json": '{"a": 1},\n'.repeat(500_000), "min.js": `${"x".repeat(30_000)}END` };
    await using app = await startTiller({
      files,
      model: [callTools(read("big.json"), read("min.js"), read("min.js", { column: 20_001 })), say("Done.")],
    });
    await (await app.openSession()).run("go", { attachments: [{ path: "big.json" }] });
    const texts = app.model.requests[1].messages.map(({ text }) => text);
    assert.ok(texts.every((text) => text.length < 41_000));
    assert.match(texts.join(), /<attachment.*offset=2001.*offset=2001.*offset=1, column=20001.*xEND$/s);
  });

  it("is an image by its content, and nothing unusable is sent", async () => {
    const files = {
      "shot.txt": png(),
      "page.jpg": "<html>Not found</html>",
      "cut.png": png().subarray(0, 12),
    };
    await using app = await resultsOf({ files }, ...Object.keys(files).map((name) => read(name)));
    [/An image, 2x2/, /<html>Not found/, /damaged/].forEach((pattern, index) =>
      assert.match(app.results[index], pattern),
    );
    assert.deepEqual(
      app.model.requests[1].messages.flatMap(({ images = [] }) => images),
      [png().toString("base64")],
    );
  });
});

describe("notebooks", () => {
  const plot = { output_type: "display_data", metadata: {}, data: { "image/png": "A".repeat(6_000_000) } };
  const cells = [
    { id: "one", source: ["a = 1\n", "a"], outputs: [plot] },
    { id: "two", source: ["b = 2"] },
  ];
  const change = (more) => ["NotebookEdit", { notebook_path: "n.ipynb", ...more }];

  it("are read as cells, without the bulk of their output", async () => {
    // The default model is offered every tool from the start, as a new one would cost it its reasoning.
    const env = { TILLER_MODEL: "anthropic/claude-sonnet-4-5" };
    await using app = await resultsOf({ env, files: { "n.ipynb": notebook(...cells) } }, read("n.ipynb"));
    assert.match(app.results[0], /<cell id="one" type="code">.*a = 1.*image\/png.*b = 2/s);
    assert.ok(app.results[0].length < 500);
    const offers = app.model.requests.map(({ tools }) => tools.includes("NotebookEdit"));
    assert.deepEqual(offers, [false, true]);
  });

  it("have one cell replaced, and the rest of the file left as it is written", async () => {
    await using app = await resultsOf(
      { files: { "n.ipynb": notebook(...cells) } },
      change({ cell_id: "two", new_source: "b = 3\nb" }),
    );
    assert.ok(
      app.readFile("n.ipynb") ===
        notebook(cells[0], { id: "two", source: ["b = 3\n", "b"], execution_count: null }).replace(
          /"metadata": \{\},\n {3}"outputs": \[\],\n {3}"id": "two"/,
          '"id": "two",\n   "metadata": {},\n   "outputs": []',
        ),
    );
  });

  it("have cells inserted and deleted", async () => {
    const calls = [
      change({ edit_mode: "insert", cell_id: "two", cell_type: "markdown", new_source: "# End" }),
      change({ edit_mode: "delete", cell_id: "one" }),
      change({ cell_id: "nope", new_source: "" }),
    ];
    await using app = await resultsOf({ files: { "n.ipynb": notebook(...cells) } }, ...calls);
    assert.deepEqual(
      JSON.parse(app.readFile("n.ipynb")).cells.map(({ cell_type, source }) => [cell_type, source]),
      [
        ["code", ["b = 2"]],
        ["markdown", ["# End"]],
      ],
    );
    assert.match(app.results[2], /no such cell.*two/);
  });
});

describe("a long result", () => {
  it("is stored whole, and the model pages through it", async () => {
    await using app = await startTiller({
      model: [
        callTool("Bash", { command: "seq 50000" }),
        ({ messages }) =>
          callTool("ReadOutput", { handle: /handle=(\w+)/.exec(messages.at(-1).text)[1], offset: 25_000 }),
        say("Done."),
      ],
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.match(app.model.lastToolResult(), /^25000\t25000\n/);
  });
});
