// Decides whether a named value is a credential. A mask on ordinary text would hide code from the model, so a value
// needs either a name that says so or a random look.

export interface Credential {
  name: string;
  /** The secret, which is a single line. */
  value: string;
  /** Set for a value that could be an ordinary word: it is masked only where this text comes right before it. */
  prefix?: string;
}

const SECRET_WORD =
  /^(\w*(token|secret|password|passwd|passphrase|apikey)|secrets|pass|pwd|pw|key|keys|credentials?|creds|auth|authorization|pat|dsn|salt|pepper|cookie|webhook)$/;
/** A name that ends in one of these describes a credential, or something else, and does not hold one. */
const DESCRIPTIVE_WORD =
  /^(ids?|arn|names?|user|username|email|file|path|dir|sock|host|hostname|domain|port|region|bucket|type|kind|mode|method|provider|scheme|header|prefix|field|label|env|var|command|helper|ttl|timeout|expiry|expires|expiration|at|in|length|size|limit|count|enabled|required|version|sha|commit|hash|etag|fingerprint|lineage|algorithm|alg|issuer|audience|scopes?|model|image|tag)$/;
/** A name that ends in one of these mostly chooses how logins work, so only a random value is taken for a credential. */
const CHOICE_WORD = /^(store|storage|backend|driver|engine|strategy|class|client|realm|policy|format|encoding|source)$/;
const HARMLESS_KEY =
  /\b(public|pub|publishable|cache|sort|primary|foreign|partition|config|storage|routing|project|idempotency) keys?\b/;
const PLACEHOLDER =
  /^(?:your|my|the|a|an|some|super|not|no|none|needed|set|insert|put|enter|replace|change|me|this|it|goes|here|todo|tbd|test|testing|dev|development|local|dummy|fake|mock|sample|example|placeholder|default|redacted|api|access|auth|jwt|app|db|key|secret|token|pass|passwd|password|pwd|pw|user|admin|root|guest|postgres|mysql|changeme|changeit|foo|bar|sk|x+|123\d*|)$/;
const NO_VALUE = /^(true|false|yes|no|on|off|null|nil|none|undefined|required|optional|[\d.]{1,5}|\d+(ms|[smhd]))$/i;
const REFERENCE = /^(\$\{.*\}|\$\(.*\)|\$[A-Z_]+\d?|\{\{.*\}\}|<.*>|%\w+%|\*+|[|>][+-]?|[[\]{}(),]+)$/;
const PATH = /^(~|\.\.?|[A-Za-z]:)[/\\]|^\/([a-z.][a-z\d._-]*|Users|Library|Volumes)(\/|$)/;
const URL_START = /^[a-z][\w+.:-]*:\/\//i;
const HOST_OR_ADDRESS = /^([\w.+-]+@)?[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,10}(:\d+)?$/;

export const MIN_VALUE_LENGTH = 6;

function wordsOf(text: string): string[] {
  return text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^\p{L}\d]+|(?<=[a-z])(?=\d)/u);
}

function nameWordsOf(name: string): string[] {
  return wordsOf(name).filter((word) => /[a-z]/.test(word));
}

function isDescriptiveName(name: string): boolean {
  const words = nameWordsOf(name);
  return DESCRIPTIVE_WORD.test(words.at(-1) ?? "") || HARMLESS_KEY.test(words.join(" "));
}

export function isCredentialName(name: string): boolean {
  return name !== "PWD" && nameWordsOf(name).some((word) => SECRET_WORD.test(word)) && !isDescriptiveName(name);
}

/** Whether a part of the text switches between letters, digits and cases more often than words and versions do. */
export function looksRandom(text: string): boolean {
  return text.split(/[^A-Za-z\d]+/).some((run) => {
    const digitSwitches = run.match(/\d(?=[A-Za-z])|[A-Za-z](?=\d)/g)?.length ?? 0;
    const caseSwitches = run.match(/[a-z](?=[A-Z])/g)?.length ?? 0;
    return digitSwitches >= 4 || (run.length >= 16 && digitSwitches + caseSwitches >= run.length / 4);
  });
}

/** Whether the value is made only of words such as those in `your-api-key-here`. */
export function isPlaceholder(value: string): boolean {
  return wordsOf(value).every((word) => PLACEHOLDER.test(word));
}

/** Whether the value is unlikely to appear in code by chance. */
export function isDistinctive(value: string): boolean {
  if (/^\d+$/.test(value)) return value.length >= 12;
  if (/^[A-Z]?[a-z]+$|^[A-Z]+$/.test(value)) return value.length >= 16;
  return value.length >= (/\d/.test(value) ? MIN_VALUE_LENGTH : 8);
}

interface Assignment {
  name: string;
  value: string;
  /** The text before the value, such as `NAME="`. */
  prefix: string;
  /** In a file of secrets, a random value counts whatever its name. */
  isInSecretFile?: boolean;
}

export function credentialsOf(assignment: Assignment): Credential[] {
  const { name, prefix, isInSecretFile } = assignment;
  const value = assignment.value.trim().replace(/^(Bearer|Basic|Token) +/i, "");
  if (value.includes("\n"))
    return value
      .split("\n")
      .filter((line) => !line.startsWith("-----"))
      .flatMap((line) => credentialsOf({ ...assignment, value: line }));
  if (URL_START.test(value)) return credentialsInUrl(name, value);
  if (!value || NO_VALUE.test(value) || REFERENCE.test(value) || PATH.test(value) || value.startsWith("-----"))
    return [];
  if (CHOICE_WORD.test(nameWordsOf(name).at(-1) ?? "") && !looksRandom(value)) return [];
  if (isCredentialName(name))
    return [isDistinctive(value) && !isPlaceholder(value) ? { name, value } : { name, value, prefix }];
  const isToken = value.length >= 12 && !/\s/.test(value) && looksRandom(value) && !HOST_OR_ADDRESS.test(value);
  return isInSecretFile && isToken && !isDescriptiveName(name) ? [{ name, value }] : [];
}

/** A URL stays readable. Only its password, its secret parameters and the token in a webhook's path are credentials. */
function credentialsInUrl(name: string, url: string): Credential[] {
  const [, user = "", password = ""] = /:\/\/([^\s:/@]*):([^\s/]+)@/.exec(url) ?? [];
  const values = [password];
  for (const [, key = "", value = ""] of url.matchAll(/[?&;]([\w.-]+)=([^&;#\s]+)/g))
    if (isCredentialName(key) || key === "sig") values.push(value);
  if (isCredentialName(name)) values.push(...url.split(/[/@?&=:]/).filter(isTokenInUrl));
  return values
    .filter((value) => value !== user && !REFERENCE.test(value) && isDistinctive(value) && !isPlaceholder(value))
    .flatMap((value) => [value, decoded(value)])
    .map((value) => ({ name, value }));
}

function isTokenInUrl(part: string): boolean {
  return part.length >= 16 && looksRandom(part) && !HOST_OR_ADDRESS.test(part);
}

function decoded(value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}
