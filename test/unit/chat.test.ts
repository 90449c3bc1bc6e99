import assert from "node:assert/strict";
import { mentionAt, mentionOf, mentionsIn } from "../../extension/chat/webview/composer/mentions";
import { renderMarkdown } from "../../extension/chat/webview/transcript/render-markdown";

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
  it("finds paths, with spaces or before punctuation, and no mail address", () => {
    const text = `Compare ${mentionOf("my notes.md")} with (${mentionOf("src/a.ts")}), and tell a@example.com`;
    assert.deepEqual(mentionsIn(text), ["my notes.md", "src/a.ts),", "src/a.ts"]);
  });

  it("finds them in Chinese, which has no spaces around them", () => {
    const found = mentionsIn("请比较@src/a.ts，和@说明.md。");
    assert.ok(found.includes("src/a.ts") && found.includes("说明.md"), found.join());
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
