import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import chinese from "../../l10n/bundle.l10n.zh-cn.json";
import { GOAL_STATUSES } from "../../shared/features/goals/state";
import { setTranslations, t, tCount } from "../../shared/state/language";
import { describeCost, describeDuration, MODES } from "../../shared/state/wording";
import { ROOT } from "../support/world";

const FOLDERS = ["extension", "shared/state", "shared/features"];
const SPOKEN_ATTRIBUTES = /^(aria-label|alt|heading|hint|label|message|placeholder|title)$/;

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const marksOf = (text: string) => (text.match(/\{\d+\}|\(command:[\w.]+\)/g) ?? []).sort();

function literalsOf(node) {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(literalsOf);
  return ts.isStringLiteral(node) ? [node.text] : [];
}

/** The words that the host and its pages ask to have translated, and those that they show as they are. */
function readWords() {
  const asked = new Set([...Object.values(MODES).flat(), ...Object.values(GOAL_STATUSES)]);
  const bare = [];
  function visit(node) {
    const called = ts.isCallExpression(node) && ts.isIdentifier(node.expression) && node.expression.text;
    const phrases =
      called === "tCount" ? node.arguments.slice(1) : /^t(Rich)?$/.test(called) ? [node.arguments[0]] : [];
    for (const phrase of phrases.flatMap(literalsOf)) asked.add(phrase);
    bare.push(...phrases.filter(ts.isTemplateLiteral).map(() => "a template, in place of a literal"));
    if (ts.isJsxText(node)) bare.push(node.text.trim());
    if (ts.isJsxAttribute(node) && SPOKEN_ATTRIBUTES.test(node.name.text))
      bare.push(...literalsOf(node.initializer.expression ?? node.initializer));
    ts.forEachChild(node, visit);
  }
  for (const folder of FOLDERS)
    for (const name of readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name)))
      visit(ts.createSourceFile(name, read(join(folder, name)), ts.ScriptTarget.Latest));
  return { asked: [...asked], bare: bare.filter((text) => /[a-z]/.test(text) && !text.startsWith("https://")) };
}

describe("the extension's languages", () => {
  afterEach(() => setTranslations({}));

  it("has every phrase in Chinese with the same placeholders, none left over, and none that skips the table", () => {
    const { asked, bare } = readWords();

    const missing = asked.filter((english) => !chinese[english]);
    const leftOver = Object.keys(chinese).filter((english) => !asked.includes(english));
    assert.deepEqual({ missing, leftOver, bare }, { missing: [], leftOver: [], bare: [] });
    for (const english of asked) assert.deepEqual(marksOf(chinese[english]), marksOf(english), english);
  });

  it("has each of the manifest's strings, with its links, and no others", () => {
    const english = JSON.parse(read("package.nls.json"));
    const used = new Set([...read("package.json").matchAll(/"%(.+?)%"/g)].map(([, key]) => key));
    assert.deepEqual([...used].sort(), Object.keys(english).sort());
    const translated = JSON.parse(read("package.nls.zh-cn.json"));
    assert.deepEqual(Object.keys(translated).sort(), Object.keys(english).sort());
    for (const key of used) {
      assert.ok(translated[key].trim(), key);
      assert.deepEqual(marksOf(translated[key]), marksOf(english[key]), key);
    }

    const { commands, views, viewsWelcome } = JSON.parse(read("package.json")).contributes;
    for (const { title, name, contents } of [...commands, ...Object.values(views).flat(), ...viewsWelcome])
      assert.match(title ?? name ?? contents, /^%.+%$/);
  });

  it("binds no key with Ctrl+Alt, which is AltGr on Windows, nor Option with a letter, which types on a Mac", () => {
    for (const { key, mac = key } of JSON.parse(read("package.json")).contributes.keybindings) {
      assert.ok(!(key.includes("ctrl") && key.includes("alt")), key);
      assert.doesNotMatch(mac, /^(shift\+)?alt\+.$/);
    }
  });

  it("translates the words that the extension shares with the command line", () => {
    setTranslations(chinese);
    assert.deepEqual([describeCost(null), describeDuration(5000)], [chinese["cost unknown"], "5 秒"]);
  });

  it("puts values in the translation's order, and leaves what is in them alone", () => {
    assert.equal(tCount(1200, "{0} file", "{0} files"), "1,200 files");
    setTranslations({ "{0} before {1}": "{1} 之前是 {0}" });
    assert.equal(t("{0} before {1}", "$& {1}", "{0}"), "{0} 之前是 $& {1}");
    assert.equal(t("constructor"), "constructor");
  });
});
