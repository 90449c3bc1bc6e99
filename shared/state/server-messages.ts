// Translates the server's messages as a client shows them. The server itself writes English, because clients of different
// languages share its log, and models read some of the same text.
//
// The table has one sentence or phrase for each key, with {0} and {1} in place of its values.

interface Template {
  /** The text around the values. */
  literals: string[];
  translation: string;
  /** A template with so little text that it could match anything takes only a count, or a name of one word. */
  valuePattern?: RegExp;
}

const MAX_SENTENCES = 2000;
/** How many full stops a quotation or a bracket may hold. */
const MAX_ENCLOSED_STOPS = 8;
const MAX_DEPTH = 5;
/** A longer text can match a template, but is not taken apart. */
const MAX_SPLIT_CHARACTERS = 1000;
const SEPARATORS = [
  [": ", "："],
  ["; ", "；"],
  [" · ", " · "],
  [", ", "，"],
] as const;

let exact = new Map<string, string>();
let templates: Template[] = [];

export function setMessageTranslations(table: Record<string, string>): void {
  exact = new Map(Object.entries(table));
  const lengthOf = ({ literals }: Template): number => literals.join("").length;
  templates = [...exact]
    .filter(([english]) => english.includes("{0}"))
    .map(([english, translation]) => {
      const literals = english.split(/\{\d\}/);
      if (!/^[a-z ]{0,12}$/.test(literals.join(""))) return { literals, translation };
      return { literals, translation, valuePattern: literals[0] ? /^\S+$/ : /^\d\S*$/ };
    })
    .sort((a, b) => lengthOf(b) - lengthOf(a));
}

/** For a text that may as well be the user's own, such as a command's description. Only a whole match counts. */
export function translateLabel(text: string): string {
  return exact.get(text) ?? text;
}

/** What the table does not know stays as it is, and so does a text that has been translated already. */
export function translateMessage(text: string): string {
  if (!exact.size) return text;
  let left = MAX_SENTENCES;
  const lines = text.split("\n").map((line) => {
    const [, bullet = "", rest = ""] = /^(\s*(?:- )?)(.*)/s.exec(line) ?? [];
    const sentences = sentencesOf(rest).map((sentence) => (left-- > 0 && translatePhrase(sentence, 0)) || sentence);
    // Chinese puts no space between sentences.
    return (
      bullet + sentences.map((one, index) => (/[。？]$/.test(sentences[index - 1] ?? "。") ? one : ` ${one}`)).join("")
    );
  });
  return lines.join("\n");
}

/** A full stop inside brackets or quotation marks belongs to a value, such as a provider's own words. */
function sentencesOf(line: string): string[] {
  const pieces = line.split(/(?<=[.?!]) /);
  const sentences: string[] = [];
  for (let start = 0; start < pieces.length;) {
    const ahead = pieces.slice(start, start + MAX_ENCLOSED_STOPS);
    const length = ahead.findIndex((_, last) => isClosed(ahead.slice(0, last + 1).join(" "))) + 1 || 1;
    sentences.push(ahead.slice(0, length).join(" "));
    start += length;
  }
  return sentences;
}

function isClosed(text: string): boolean {
  const count = (mark: string): number => text.split(mark).length - 1;
  return count("(") <= count(")") && count('"') % 2 === 0 && count("`") % 2 === 0;
}

/** Undefined if no part of the text is known. */
function translatePhrase(text: string, depth: number): string | undefined {
  // A single word inside a message is a name more likely than not.
  if (depth > MAX_DEPTH || (depth && !text.includes(" "))) return undefined;
  return translateWhole(text, depth) ?? (text.length > MAX_SPLIT_CHARACTERS ? undefined : translateParts(text, depth));
}

function translateWhole(text: string, depth: number): string | undefined {
  // A command's output is Markdown, in which the server has escaped a message's punctuation.
  const known = exact.get(text) ?? exact.get(text.replace(/\\(?=[`#_*])/g, ""));
  if (known) return known;
  for (const { literals, translation, valuePattern } of templates) {
    const values = valuesIn(text, literals);
    if (!values || values.some((value) => valuePattern?.test(value) === false)) continue;
    return translation.replace(/\{(\d)\}/g, (_, index: string) => {
      const value = values[Number(index)] ?? "";
      const isQuoted = /["`]$/.test(literals[Number(index)] ?? "");
      return (!isQuoted && translatePhrase(value, depth + 1)) || value;
    });
  }
  return undefined;
}

/** Each literal is taken where it first occurs, so a match never backtracks. */
function valuesIn(text: string, literals: string[]): string[] | undefined {
  const first = literals[0] ?? "";
  const last = literals.at(-1) ?? "";
  if (!text.startsWith(first) || !text.endsWith(last)) return undefined;
  const values: string[] = [];
  let start = first.length;
  for (const literal of literals.slice(1, -1)) {
    const at = text.indexOf(literal, start);
    if (at < 0) return undefined;
    values.push(text.slice(start, at));
    start = at + literal.length;
  }
  const end = text.length - last.length;
  return start <= end ? [...values, text.slice(start, end)] : undefined;
}

/** The server also puts messages together from phrases, as in "PATH: REASON." and "PROVIDER is overloaded (DETAIL)." */
function translateParts(text: string, depth: number): string | undefined {
  if (text.endsWith(".") && !text.endsWith("..")) {
    const inner = text.slice(0, -1);
    const translated = inner.includes(" ") ? (translateWhole(inner, depth) ?? translateParts(inner, depth)) : undefined;
    return translated && `${translated}。`;
  }
  // A command's output has lists whose items start with a name in Markdown.
  const name = /^(`[^`]+`|\*\*[^*]+\*\*:?) /.exec(text)?.[0];
  const described = name && translatePhrase(text.slice(name.length), depth + 1);
  if (described) return name + described;
  const bracket = text.endsWith(")") ? text.indexOf(" (") : -1;
  const head = bracket > 0 && translatePhrase(text.slice(0, bracket), depth + 1);
  if (head) {
    const detail = text.slice(bracket + 2, -1);
    return `${head}（${translatePhrase(detail, depth + 1) ?? detail}）`;
  }
  for (const [english, chinese] of SEPARATORS) {
    const at = text.indexOf(english);
    if (at < 0) continue;
    const parts = english === ": " ? [text.slice(0, at), text.slice(at + english.length)] : text.split(english);
    const translated = parts.map((part) => translatePhrase(part, depth + 1));
    return translated.some(Boolean) ? parts.map((part, index) => translated[index] ?? part).join(chinese) : undefined;
  }
  return translatePredicate(text);
}

/** A name that is followed by a known phrase. */
function translatePredicate(text: string): string | undefined {
  for (let at = text.indexOf(" "); at > 0 && at < text.lastIndexOf(" "); at = text.indexOf(" ", at + 1)) {
    const predicate = text.slice(at + 1);
    if (
      /^(is|has|was|cannot|could|did|may|refused|wants|denies|allows|asks|changed) /.test(predicate) &&
      exact.has(predicate)
    )
      return `${text.slice(0, at)} ${exact.get(predicate)}`;
  }
  return undefined;
}
