import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/world";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const marksOf = (text: string) => (text.match(/\{\d+\}|\(command:[\w.]+\)/g) ?? []).sort();

function assertTranslated(english: Record<string, string>, file: string) {
  const translated = JSON.parse(read(file));
  assert.deepEqual(Object.keys(translated).sort(), Object.keys(english).sort());
  for (const [key, text] of Object.entries(english)) {
    assert.ok(translated[key].trim(), key);
    assert.deepEqual(marksOf(translated[key]), marksOf(text), key);
  }
}

describe("the extension in Chinese", () => {
  it("has each of the host's strings, with its placeholders, and no others", () => {
    const sources = (readdirSync(join(ROOT, "extension"), { recursive: true }) as string[])
      .filter((path) => path.endsWith(".ts") && !path.includes("webview"))
      .map((path) => read(join("extension", path)));
    const calls = sources.join("\n").matchAll(/(?<![\w.]|function )t\(\s*(?:"([^"]*)"|'([^']*)'|(.*))/g);
    const english = {};
    for (const [, double, single, other] of calls) {
      assert.equal(other, undefined, "t takes a literal");
      english[double ?? single] = double ?? single;
    }
    assertTranslated(english, "l10n/bundle.l10n.zh-cn.json");
  });

  it("has each of the manifest's strings, with its links, and no others", () => {
    const english = JSON.parse(read("package.nls.json"));
    const used = new Set([...read("package.json").matchAll(/"%(.+?)%"/g)].map(([, key]) => key));
    assert.deepEqual([...used].sort(), Object.keys(english).sort());
    assertTranslated(english, "package.nls.zh-cn.json");

    const { commands, views, viewsWelcome } = JSON.parse(read("package.json")).contributes;
    for (const { title, name, contents } of [...commands, ...views.tiller, ...viewsWelcome])
      assert.match(title ?? name ?? contents, /^%.+%$/);
  });
});
