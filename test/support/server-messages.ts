// Reads the server's messages from its source, as the keys of l10n/server.zh-cn.json: one sentence or phrase each, with
// {0} and {1} in place of its values.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const ROOT = join(__dirname, "../..");
const FOLDERS = ["app-server", "shared"];
/** The command line's and other editors' own text, what only a server's operator reads, and what only a model reads. */
const NOT_FOR_THE_EDITOR =
  /^app-server\/(transports|cluster\/database|core\/tools|features\/automation\/eval\/report|launcher|bin)/;

const ERRORS = /^(TillerError|SpendPaused|ModelError|MissingKey|RequestRefused)$/;
const SHOWING_CALLS = /^(showNotice|requireConfirmation|invalid|refuse|show)$/;
const SHOWN_FIELDS = /^(reason|problem|problems|warning|warnings|detail|why|waitsFor|readOnlyReason|refusal|disabled)$/;
const VALUE = "\uE000";
const MAX_VARIANTS = 16;

/**
 * `required` has the messages whose syntax shows that a user reads them. `known` has every phrase of the source, with its
 * file, since many more reach the user by way of a variable.
 */
export function readServerMessages() {
  const required = new Set<string>();
  const known = new Map<string, string>();
  for (const folder of FOLDERS)
    for (const name of readdirSync(join(ROOT, folder), { recursive: true }).sort()) {
      const file = `${folder}/${name.replaceAll("\\", "/")}`;
      if (!file.endsWith(".ts") || NOT_FOR_THE_EDITOR.test(file)) continue;
      visit(ts.createSourceFile(file, readFileSync(join(ROOT, file), "utf8"), ts.ScriptTarget.Latest, true), file);
    }

  function visit(node, file) {
    const isText = ts.isStringLiteralLike(node) || ts.isTemplateExpression(node);
    const phrases = isText ? variantsOf(node).flatMap(phrasesOf) : countsOf(node);
    for (const phrase of phrases) {
      if (!known.has(phrase)) known.set(phrase, file);
      if (isText && /[a-z]{2} [a-z]{2}/i.test(phrase) && isShown(node)) required.add(phrase);
    }
    ts.forEachChild(node, (child) => visit(child, file));
  }
  return { required, known };
}

/** The texts that a literal can stand for. A choice between literals inside a template gives one text for each. */
function variantsOf(node): string[] {
  if (ts.isStringLiteralLike(node)) return [node.text];
  return node.templateSpans.reduce(
    (starts, { expression, literal }) =>
      starts
        .flatMap((start) => (choicesOf(expression) ?? [VALUE]).map((value) => start + value + literal.text))
        .slice(0, MAX_VARIANTS),
    [node.head.text],
  );
}

function choicesOf(node): string[] | undefined {
  if (ts.isStringLiteralLike(node) || ts.isTemplateExpression(node)) return variantsOf(node);
  if (!ts.isConditionalExpression(node)) return undefined;
  const branches = [node.whenTrue, node.whenFalse].map(choicesOf);
  return branches.includes(undefined) ? undefined : branches.flat();
}

/** `count(2, "file")` gives "2 files". */
function countsOf(node): string[] {
  const noun = ts.isCallExpression(node) && node.expression.getText() === "count" && node.arguments[1];
  return noun && ts.isStringLiteral(noun) ? [`{0} ${noun.text}`, `{0} ${noun.text}s`] : [];
}

/** A value that follows a full stop, or that comes before a capitalised word, is taken to be a sentence of its own. */
function phrasesOf(text: string): string[] {
  return text
    .replace(/\{\d\}/g, VALUE)
    .replace(/\uE000+/g, VALUE)
    .split(/\n|(?<=[.?!]) +|(?<=[.?])(?=\uE000(?:$|\n| [A-Z]))|(?<=\uE000) (?=(?!Tiller )(?:[A-Z][a-z]+|A) )/)
    .map((phrase) => phrase.trim().replace(/^- /, ""))
    .filter((phrase) => /[a-z]{2}/.test(phrase))
    .map((phrase) => phrase.split(VALUE).reduce((start, part, index) => `${start}{${index - 1}}${part}`));
}

/** Follows a text outwards through the expressions that only pass it on. */
function isShown(node): boolean {
  const { parent } = node;
  if (ts.isNewExpression(parent)) return ERRORS.test(parent.expression.getText());
  if (ts.isCallExpression(parent)) return SHOWING_CALLS.test(parent.expression.getText());
  if (ts.isVariableDeclaration(parent)) return SHOWN_FIELDS.test(parent.name.getText());
  if (ts.isPropertyAssignment(parent)) {
    const name = parent.name.getText();
    const siblings = parent.parent.properties.map((one) => one.name?.getText());
    const isCommand = siblings.includes("name") && (siblings.includes("run") || siblings.includes("expand"));
    const isNotice = parent.parent.properties.some((one) => one.initializer?.text === "notice.added");
    return SHOWN_FIELDS.test(name) || (name === "description" && isCommand) || (name === "text" && isNotice);
  }
  const passesOn = [ts.isConditionalExpression, ts.isParenthesizedExpression, ts.isArrayLiteralExpression];
  const isAlternative = ts.isBinaryExpression(parent) && /^(\|\||\?\?|&&|\+)$/.test(parent.operatorToken.getText());
  return (isAlternative || passesOn.some((is) => is(parent))) && isShown(parent);
}
