import assert from "node:assert/strict";
import chinese from "../../l10n/server.zh-cn.json";
import { setMessageTranslations, translateLabel, translateMessage } from "../../shared/state/server-messages";
import { readServerMessages } from "../support/server-messages";

const marksOf = (text: string) => [...new Set(text.match(/\{\d\}/g))].sort();

describe("the server's messages in Chinese", () => {
  beforeEach(() => setMessageTranslations(chinese));
  afterEach(() => setMessageTranslations({}));

  it("cover every message that a user reads, with its values, and none is left over", () => {
    const { required, known } = readServerMessages();
    assert.ok(required.size > 700 && required.has("Nothing was written."));
    const missing = [...required].filter((english) => !chinese[english]);
    const leftOver = Object.keys(chinese).filter((english) => !known.has(english));
    assert.deepEqual({ missing, leftOver }, { missing: [], leftOver: [] });
    for (const [english, text] of Object.entries(chinese)) assert.deepEqual(marksOf(text), marksOf(english), english);
  });

  it("are each found again once their values are filled in, and are left alone the second time", () => {
    const fill = (template: string) => template.replace(/\{(\d)\}/g, "7$1");
    for (const [english, text] of Object.entries(chinese)) {
      assert.equal(translateMessage(fill(english)), fill(text), english);
      assert.equal(translateMessage(fill(text)), fill(text), english);
    }
  });

  it("are put together from sentences and phrases, around the words of others", () => {
    for (const [english, expected] of [
      [
        "anthropic is limiting the rate of requests (429 Slow down. Try later.). Try again shortly.",
        "anthropic 正在限制请求速率（429 Slow down. Try later.）。请稍后重试。",
      ],
      [
        "/my shop/a.json, line 3: model: it is empty. Fix the file; Tiller has not changed it.",
        "/my shop/a.json，第 3 行：model：它是空的。请修复该文件；Tiller 没有更改它。",
      ],
      [
        "Nothing was applied.\n- a b.ts: you have changed it too, near line 7",
        "未应用任何内容。\n- a b.ts：你也更改过它，在第 7 行附近",
      ],
      ["The rule Bash(rm -rf *) denies this (this session).", "规则 Bash(rm -rf *) 禁止此操作（本会话）。"],
      ['It waits for "It is empty. $& {0}" to end.', "它在等待“It is empty. $& {0}”结束。"],
      ["fatal: bad object. Nothing was changed.", "fatal: bad object. 未做任何更改。"],
      [
        "- `/compact` Summarise the conversation to free the model's context · what to keep",
        "- `/compact` 总结对话，以腾出模型的上下文 · 要保留的内容",
      ],
      ["The dream made 2 proposals.", "记忆整理提出了 2 个提案。"],
    ])
      assert.equal(translateMessage(english), expected);
    for (const foreign of [
      "Error: listen EADDRINUSE, port 80.  Twice.\r\n",
      "Tidy the old files",
      "dev tools",
      "constructor",
      "",
    ])
      assert.equal(translateMessage(foreign), foreign);
    assert.equal(translateLabel("Deploy: it is empty"), "Deploy: it is empty");
  });

  it("leave the end of a very long text as it is", () => {
    const long = `Nothing was changed. ${'(a, b: "c. '.repeat(20_000)}Nothing was changed.`;
    assert.equal(translateMessage(long), long.replace("Nothing was changed. ", "未做任何更改。"));
  });
});
