// Finds secrets by their format alone. Every pattern starts at a fixed text or bounds its repeats, so the cost is
// linear.

import { isCredentialName, isPlaceholder, looksRandom } from "./credentials";

/** A secret's place in a text. It lies within one line. */
export interface Span {
  start: number;
  end: number;
  name: string;
}

/** Tokens whose issuers gave them a prefix, as the prefix and the rest. */
const TOKEN_FORMATS: [name: string, prefix: RegExp, rest: RegExp][] = [
  ["github-token", /gh[pousr]_/, /[A-Za-z\d]{20,}/],
  ["github-token", /github_pat_/, /\w{20,}/],
  ["gitlab-token", /gl(?:pat|rt|dt|ptt)-/, /[\w-]{20,}/],
  ["aws-key-id", /A[KS]IA/, /[\dA-Z]{16}\b/],
  ["anthropic-key", /sk-ant-/, /[\w-]{20,}/],
  ["api-key", /sk-/, /(?=[\w-]{0,40}[A-Za-z\d]{16})[\w-]{20,}/],
  ["stripe-key", /[sr]k_(?:live|test)_|whsec_/, /[A-Za-z\d]{16,}/],
  ["slack-token", /xox[abeprs]-|xapp-/, /(?=[\w-]{0,40}\d)[\w-]{16,}/],
  ["google-key", /AIza|GOCSPX-|ya29\./, /[\w-]{24,}/],
  ["npm-token", /npm_/, /[A-Za-z\d]{30,}/],
  ["pypi-token", /pypi-Ag/, /[\w-]{40,}/],
  ["huggingface-token", /hf_/, /[A-Za-z\d]{30,}/],
  ["sendgrid-key", /SG\./, /[\w-]{16,40}\.[\w-]{30,}/],
  ["vault-token", /hv[sb]\./, /[\w-]{24,}/],
  ["docker-token", /dckr_pat_/, /[\w-]{20,}/],
  ["age-key", /AGE-SECRET-KEY-1/, /[A-Z\d]{40,}/],
  ["api-key", /(?:sbp|gsk|r8|lin_api|ntn|shp(?:at|ss|ca)|do[opr]_v1|glsa|sntry[su])_|(?:xai|pplx)-/, /[A-Za-z\d]{30,}/],
  ["jwt", /eyJ/, /[\w-]{8,2000}\.eyJ[\w-]{4,16000}\.[\w-]{8,}/],
];

/** A token starts a word, or follows an escape such as `\n` or `%3D`. */
const WORD_START = String.raw`(?:(?<![A-Za-z\d])|(?<=\\[nrt]|%[\dA-F]{2}))`;
const PREFIXES = TOKEN_FORMATS.map(([, prefix]) => prefix.source).join("|");
const ANY_PREFIX = new RegExp(PREFIXES, "g");
const TOKEN = new RegExp(
  `${WORD_START}(?:${TOKEN_FORMATS.map(([, prefix, rest]) => `((?:${prefix.source})${rest.source})`).join("|")})`,
  "y",
);
const UNFINISHED_TOKEN = new RegExp(`${WORD_START}(?:${PREFIXES})[\\w.-]{0,2000}$`);

/** Secrets that the text before them gives away. The last group is the secret, and it ends the match. */
const IN_CONTEXT: { name: string; pattern: RegExp; isSecret: (value: string, match: RegExpExecArray) => boolean }[] = [
  {
    name: "password",
    pattern: /:\/\/([^\s:/@"'`]{0,100}):([^\s/?#"'`<>{}\\]{3,200})(?=@[\w[])/g,
    isSecret: (value, [, user]) => value !== user && !isPlaceholder(value) && !/^(\$|%[(sv]|\[)/.test(value),
  },
  { name: "token", pattern: /:\/\/([\w-]{20,200})(?=@)/g, isSecret: looksRandom },
  {
    name: "token",
    pattern: /\b(?:Bearer|authorization["']?: ?["']?(?:Basic|Token)) ([\w.~+/-]{16,}=*)/gi,
    isSecret: (value, [whole]) => (/\d/.test(value) || /basic /i.test(whole)) && !isPlaceholder(value),
  },
  {
    name: "webhook",
    pattern:
      /(?:hooks\.slack\.com\/services\/\w{1,20}\/\w{1,20}|discord(?:app)?\.com\/api\/webhooks\/\d{1,30})\/([\w-]{20,})/g,
    isSecret: (value) => !isPlaceholder(value),
  },
  { name: "telegram-token", pattern: /:(?<=\d{8}:)(AA[\w-]{33})\b/g, isSecret: () => true },
];

/** The value of an assignment. Its name is read backwards from here, which only the few long values pay for. */
const ASSIGNED_VALUE = /[:=] {0,20}\\?["'`]?([\w+/~!@#%^*-][\w+/~!@#$%^*.-]{7,}={0,2})/g;
const ASSIGNED_NAME = /([A-Za-z][\w-]*)\\?["'`]?\]? *$/;
const MAX_NAME_LENGTH = 80;

export const KEY_HEADER = /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line of a key, which in JSON ends with an escape. */
const KEY_LINE = /([^\r\n]{0,8000}?)(?:(-----END|-----BEGIN)|\r?\n|(?:\\{1,4}r)?\\{1,4}n|$)/y;
const BASE64_RUN = /[A-Za-z\d/][A-Za-z\d+/]*={0,2}/g;
/** An encrypted or a PGP key has a few fields before its body. */
const MAX_LINES_BEFORE_BODY = 5;

/** The spans may overlap, and are in no order. */
export function findByFormat(text: string): Span[] {
  return [...prefixedTokens(text), ...privateKeys(text), ...secretsInContext(text), ...assignedSecrets(text)];
}

/** Returns the index at which a possibly unfinished token starts at the end of the text, or else the text's length. */
export function startOfUnfinishedToken(text: string): number {
  return UNFINISHED_TOKEN.exec(text)?.index ?? text.length;
}

function* prefixedTokens(text: string): Generator<Span> {
  let end = 0;
  for (const { index: start } of text.matchAll(ANY_PREFIX)) {
    if (start < end) continue;
    TOKEN.lastIndex = start;
    const [token, ...groups] = TOKEN.exec(text) ?? [];
    if (!token) continue;
    end = start + token.length;
    const isExample = /^.{0,14}?[_-](x+|X+)$|EXAMPLE$|your|YOUR/.test(token) && !/\d\D+\d\D+\d/.test(token);
    const isWords = token.startsWith("sk-") && !/[\dA-Z]/.test(token) && !/[a-z]{24}/.test(token);
    if (!isExample && !isWords) yield { start, end, name: TOKEN_FORMATS[groups.indexOf(token)]?.[0] ?? "token" };
  }
}

function* secretsInContext(text: string): Generator<Span> {
  for (const { name, pattern, isSecret } of IN_CONTEXT) {
    for (const match of text.matchAll(pattern)) {
      const value = match.at(-1) ?? "";
      const end = match.index + match[0].length;
      if (isSecret(value, match)) yield { start: end - value.length, end, name };
    }
  }
}

/** `API_TOKEN=…` in what a program prints, and a random string under such a name in code or configuration. */
function* assignedSecrets(text: string): Generator<Span> {
  for (const { 0: whole, 1: value = "", index } of text.matchAll(ASSIGNED_VALUE)) {
    const end = index + whole.length;
    if (!/\d/.test(value) || !/[A-Za-z]/.test(value) || /[([]/.test(text.charAt(end))) continue;
    const name = ASSIGNED_NAME.exec(text.slice(Math.max(0, index - MAX_NAME_LENGTH), index))?.[1];
    if (!name || /^keys?$/i.test(name) || !isCredentialName(name) || isPlaceholder(value)) continue;
    const isCodeOrPath = /^[A-Z\d]+(_[A-Z\d]+)+$|^[A-Za-z_]+\d*\.[A-Za-z_]|^[~/][a-z/]+\/|^\/\//.test(value);
    const isVariable = /^[A-Z\d_]+$/.test(name) && /^=\S/.test(whole) && text[index - 1] !== " ";
    const isRandom = value.length >= 16 && looksRandom(value);
    if (!isCodeOrPath && (isVariable || isRandom)) yield { start: end - value.length, end, name };
  }
}

/** Yields a span for each line of a key's body, so that the masked text keeps its line numbers. */
function* privateKeys(text: string): Generator<Span> {
  for (const header of text.matchAll(KEY_HEADER)) {
    let at = header.index + header[0].length;
    let hasBody = false;
    for (let count = 0; at < text.length && (hasBody || count < MAX_LINES_BEFORE_BODY); count++) {
      KEY_LINE.lastIndex = at;
      const [whole, line = "", marker] = KEY_LINE.exec(text) ?? [];
      if (!whole || marker === "-----BEGIN") break;
      const next = at + whole.length;
      const isLast = Boolean(marker) || /^[^\n]*?-----END/.test(text.slice(next, next + 200));
      const body = bodyOfKeyLine(line, hasBody, isLast);
      for (const { 0: run, index } of body)
        yield { start: at + index, end: at + index + run.length, name: "private-key" };
      if (marker || (hasBody && !body.length && /[A-Za-z]/.test(line))) break;
      hasBody ||= body.length > 0;
      at = next;
    }
  }
}

/** The line may start with a line number, a diff's sign or a quote. Code that only mentions a header has no body. */
function bodyOfKeyLine(line: string, followsBody: boolean, isLast: boolean): RegExpExecArray[] {
  const runs = [...line.matchAll(BASE64_RUN)].filter(
    ({ 0: run, index }) => !/^\d+[\t:-]/.test(line.slice(index, index + run.length + 1)),
  );
  const long = runs.filter(([run]) => run.length >= 40);
  const last = runs.at(-1);
  if (!last || long.includes(last)) return long;
  const isWholeLine = runs.length === 1 && last[0].length >= 12 && /^[\s\d+-]*[\w+/=]+$/.test(line);
  const isRemainder = isLast && (followsBody || long.length > 0) && !/\d[:-]$/.test(line);
  return isWholeLine || isRemainder ? [...long, last] : long;
}

/** What people write in prose, such as "the password is …". It also fits some code, so it is not used on files. */
const STATED_SECRET =
  /(?<=(?:[Pp]assw(?:or)?d|PASSW(?:OR)?D|[Ss]ecret|SECRET|[Tt]oken|TOKEN|[ _-][Kk]ey|Key|_KEY|密码|密钥)["'`]? ?(?:[:=：是为]|is) ?["'`]?)(?=[^\s"'`]{0,200}\d)(?=[^\s"'`]{0,200}[A-Za-z])(?![A-Z\d_]+\b(?<=_\w{1,40})|\w+:\/\/|[$/.~])[\w!@#$%^&*+/=-]{8,}/g;

export function findStated(text: string): Span[] {
  return [...text.matchAll(STATED_SECRET)].map(({ 0: value, index }) => ({
    start: index,
    end: index + value.length,
    name: "password",
  }));
}

/**
 * A stricter test, for text that lasts, such as a memory. There, a suspected secret is reason enough to refuse the
 * text.
 */
export function holdsSecret(text: string): boolean {
  return text.search(KEY_HEADER) >= 0 || findByFormat(text).length > 0 || findStated(text).length > 0;
}
