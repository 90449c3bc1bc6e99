import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import chinese from "../../extension/chat/webview/controls-language.zh-cn.json";
import { GOAL_STATUSES } from "../../shared/state/goal";
import { setTranslations, t, tCount } from "../../shared/state/language";
import { MODES } from "../../shared/state/wording";
import { ROOT } from "../support/world";

const FOLDERS = ["extension/chat/webview", "extension/studio/webview", "shared/state"];
const SPOKEN_ATTRIBUTES = /^(aria-label|alt|heading|hint|label|message|placeholder|title)$/;

function literalsOf(node) {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(literalsOf);
  return ts.isStringLiteral(node) ? [node.text] : [];
}

/** The words that the pages ask to have translated, and those that they show as they are. */
function readWords() {
  const asked = new Set([...Object.values(MODES).flat(), ...Object.values(GOAL_STATUSES)]);
  const bare = [];
  function visit(node) {
    const called = ts.isCallExpression(node) && ts.isIdentifier(node.expression) && node.expression.text;
    const phrases =
      called === "tCount" ? node.arguments.slice(1) : /^t(Rich)?$/.test(called) ? [node.arguments[0]] : [];
    for (const phrase of phrases.flatMap(literalsOf)) asked.add(phrase);
    if (ts.isJsxText(node)) bare.push(node.text.trim());
    if (ts.isJsxAttribute(node) && SPOKEN_ATTRIBUTES.test(node.name.text))
      bare.push(...literalsOf(node.initializer.expression ?? node.initializer));
    ts.forEachChild(node, visit);
  }
  for (const folder of FOLDERS)
    for (const name of readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name)))
      visit(ts.createSourceFile(name, readFileSync(join(ROOT, folder, name), "utf8"), ts.ScriptTarget.Latest));
  return { asked: [...asked], bare: bare.filter((text) => /[a-z]/.test(text) && !text.startsWith("https://")) };
}

describe("the pages' languages", () => {
  afterEach(() => setTranslations({}));

  it("has every phrase in Chinese with the same placeholders, none left over, and none that skips the table", () => {
    const { asked, bare } = readWords();
    const placeholdersOf = (text) => text.match(/\{\d\}/g)?.sort();
    const missing = asked.filter((english) => !chinese[english]);
    const leftOver = Object.keys(chinese).filter((english) => !asked.includes(english));
    assert.deepEqual({ missing, leftOver, bare }, { missing: [], leftOver: [], bare: [] });
    for (const english of asked) assert.deepEqual(placeholdersOf(chinese[english]), placeholdersOf(english), english);
  });

  it("puts values in the translation's order, and leaves what is in them alone", () => {
    assert.equal(tCount(1200, "{0} file", "{0} files"), "1,200 files");
    setTranslations({ "{0} before {1}": "{1} 之前是 {0}" });
    assert.equal(t("{0} before {1}", "$& {1}", "{0}"), "{0} 之前是 $& {1}");
    assert.equal(t("constructor"), "constructor");
  });
});
