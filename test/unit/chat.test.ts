import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DraftFiles } from "../../extension/chat/draft-files";
import { diffTokensOf } from "../../extension/chat/webview/transcript/diff-tokens";
import { renderMarkdown } from "../../extension/chat/webview/transcript/render-markdown";
import { describeRun, groupRuns } from "../../extension/chat/webview/transcript/runs";
import { mentionAt, mentionOf, mentionsIn } from "../../shared/features/mentions/parse";

describe("Markdown from a model", () => {
  const inert = [
    "<script>alert(1)</script>",
    "[a](command:workbench.action.quit)",
    "[a](COMMAND:x)",
    "[a](command&#58;x)",
    "<command:x>",
    "[a](javascript:alert(1))",
    "[a](vscode://ext/x)",
    "[a](//example.com/x)",
    "[a][b]\n\n[b]: command:x",
    "main.py",
    "[a](tiller://settings/x)",
    "[a](tiller://diff/)",
    "[a](tiller://diff/../x)",
    "[a](killer://diff/a)",
  ];
  for (const text of inert) {
    it(`keeps ${JSON.stringify(text)} as text`, () => assert.doesNotMatch(renderMarkdown(text), /<(?!\/?p>)/));
  }

  it("shows a remote image as a link, and loads nothing", () => {
    assert.match(renderMarkdown("![a](https://example.com/a.png)"), /^<p>!<a href="https:[^>]*>a<\/a><\/p>/);
  });

  it("links a session and its diff, also where the address stands bare in a sentence", () => {
    assert.equal(
      renderMarkdown("See [the fix](tiller://diff/fix-login-3fa2), or tiller://session/fix-login-3fa2."),
      '<p>See <a href="#" data-diff="fix-login-3fa2">the fix</a>, or ' +
        '<a href="#" data-session="fix-login-3fa2">tiller://session/fix-login-3fa2</a>.</p>\n',
    );
  });

  it("takes nothing but the id from a session's address", () => {
    const links = renderMarkdown('[a](<tiller://session/a"onclick="x>) [b](tiller://diff/b?c)').match(/<a [^>]*>/g);
    assert.deepEqual(links, ['<a href="#" data-session="a">', '<a href="#" data-diff="b">']);
  });

  it("aligns a table's cells without the style attribute, which the page's policy blocks", () => {
    const cells = renderMarkdown("| a | b | c |\n| :- | :-: | -: |\n| 1 | 2 | 3 |").match(/<td.*?>/g);
    assert.deepEqual(cells, ["<td>", '<td class="center">', '<td class="right">']);
  });

  it("gives the items of a task list their boxes, and nothing else", () => {
    const html = renderMarkdown("- [x] **a**\n  - [ ] b\n- [y] c\n- \\[ ] d\n\n[ ] e\n\n1. [X] f");
    assert.deepEqual(
      html.match(/<input.*?>/g).map((box) => box.includes("checked")),
      [true, false, true],
    );
  });

  it("links a file by its path, not by an address", () => {
    assert.match(renderMarkdown("[a](<my notes/a.md#L3>)"), /<a href="#" data-file="my notes\/a\.md#L3">/);
  });
});

describe("@-mentions", () => {
  const namesIn = (text) => mentionsIn(text).map(({ name }) => name);

  it("finds paths, with spaces or before punctuation, and no mail address", () => {
    const text = `Compare ${mentionOf("my notes.md")} with (${mentionOf("src/a.ts")}), and tell a@example.com`;
    assert.deepEqual(namesIn(text), ["my notes.md", "src/a.ts"]);
  });

  it("finds them in Chinese, which has no spaces around them", () => {
    assert.deepEqual(namesIn("请比较@src/a.ts，和@说明.md以及@b.ts。"), ["src/a.ts", "说明.md", "b.ts"]);
    assert.equal(mentionAt("请看@sr", 5).query, "sr");
  });

  it("knows the one that is being typed", () => {
    const typing = (text) => mentionAt(text, text.length)?.query;
    assert.deepEqual(["@", "see @sr", 'see @"my no', "see @a.ts ", "a@ex"].map(typing), [
      "",
      "sr",
      "my no",
      undefined,
      undefined,
    ]);
  });
});

describe("a diff on a card", () => {
  it("has syntax colours and changed words, and keeps every character", () => {
    const lines = [
      "@@ -1 +1 @@",
      " /* a",
      " <b> */",
      '-const s = "a & b";\r',
      '+const s = "a & c";\r',
      " ",
      "\\ No newline",
    ];
    const tokens = diffTokensOf(lines, "src/a.ts");
    const textOf = (some) => some.map(({ text }) => text).join("");
    assert.deepEqual(
      tokens.map(textOf),
      lines.map((line) => line.slice(1).replace("\r", "")),
    );
    assert.equal(tokens[2][0].className, "hljs-comment");
    assert.deepEqual(
      tokens[4].filter(({ isChanged }) => isChanged),
      [{ text: "c", className: "hljs-string", isChanged: true }],
    );
    assert.deepEqual(diffTokensOf(["+<a>"], "constructor"), [[{ text: "<a>" }]]);
  });
});

describe("a run of reads and searches", () => {
  const tool = (name, file_path, status = "ok") => ({
    type: "tool",
    status,
    call: { name, arguments: JSON.stringify({ file_path }) },
  });

  it("shares a row with the reasoning inside it, but not with a failure or an edit", () => {
    const thought = { type: "reasoning" };
    const run = [tool("Read", "a"), thought, tool("Grep"), tool("Read", "a"), tool("Read", "b", "running")];
    const others = [thought, tool("Read", "c", "error"), tool("Read", "d"), tool("Edit", "d")];
    assert.deepEqual(groupRuns([thought, ...run, ...others]), [thought, run, ...others]);
    assert.equal(describeRun(run), "Read 2 files · 1 search");
  });
});

describe("drafts on disk", () => {
  it("keeps the latest chats' fields apart, and gets past a damaged file", async () => {
    const root = mkdtempSync(join(tmpdir(), "tiller-drafts-"));
    after(() => rmSync(root, { recursive: true }));
    const files = new DraftFiles(root, 2);
    await files.save("../old", "text", "Old");
    utimesSync(join(root, readdirSync(root)[0]), 1, 1);
    await Promise.all([
      files.save("a", "text", "A"),
      files.save("a", "card a/b", { note: "No" }),
      files.save("b", "text", "B"),
    ]);
    for (const folder of readdirSync(root)) writeFileSync(join(root, folder, "damaged.json"), "{");
    await files.save("a", "text", undefined);
    await files.move("b", "c");
    assert.deepEqual(await Promise.all(["../old", "a", "b", "c"].map((scope) => files.load(scope))), [
      {},
      { "card a/b": { note: "No" } },
      {},
      { text: "B" },
    ]);
  });
});
