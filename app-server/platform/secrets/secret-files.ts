// Which files hold secrets, and the credentials in their text.

import { basename } from "node:path";
import { credentialsOf, looksRandom, type Credential } from "./credentials";
import { findByFormat } from "./formats";

const DATA = "(json|ya?ml|toml|ini|cfg|conf|properties|txt|xml|csv)";
const SECRET_NAME = new RegExp(
  `^(${[
    String.raw`\.env([._~-].*)?|.+\.env(\.(bak|backup|old|local))?|\.envrc|\.flaskenv|\.dev\.vars(\..+)?`,
    String.raw`.+\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|keytab|ovpn)|id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?`,
    String.raw`[._]netrc|\.(npmrc|pypirc|pgpass|my\.cnf|git-credentials|htpasswd|dockercfg|s3cfg|boto|sentryclirc)`,
    String.raw`\.vault[_-](token|pass(word)?)(\.txt)?|\.terraformrc|.+\.(tfstate(\..+)?|tfvars(\.json)?)`,
    String.raw`(.*[._-])?(secrets?|credentials|creds)([._-][\w.-]+)?\.${DATA}|.*\.(secrets?|credentials)`,
    String.raw`(.*[._-])?(service[_-]?account.*|firebase-adminsdk.*|sa-key)\.json|(.+\.)?kubeconfig(\.ya?ml)?`,
    String.raw`local\.settings\.json|(key|keystore|signing)\.properties|rclone\.conf`,
  ].join("|")})$`,
  "i",
);
const TEMPLATE = /[._-](example|sample|template|dist|schema)(\.(json|ya?ml|toml|env|tfvars))?$/i;
const SECRET_PLACE =
  /\/(\.ssh|\.aws|\.gnupg|\.azure|\.secrets|\.config\/gcloud|mcp-logins)(\/|$)|\/(\.kube\/config|\.docker\/config\.json|gh\/hosts\.yml|\.(gem|cargo)\/credentials|\.?composer\/auth\.json|\.m2\/settings\.xml)$|^\/run\/secrets\//i;
/** Ordinary configuration, which is read without asking, and in which people also keep passwords. */
const CONFIGURATION_NAME =
  /^(\.yarnrc\.yml|wp-config\.php|(gradle|local)\.properties|appsettings(\.\w+)?\.json|database\.yml|application(-\w+)?\.(properties|ya?ml)|nuget\.config|pip\.conf)$/i;

/** Together these match every name above, and more: a listing is filtered again. */
export const CANDIDATE_GLOBS = [
  ".*",
  "_netrc",
  "id_*",
  "*.{env,env.*,pem,key,p8,ppk,ovpn,tfstate,tfstate.*,tfvars,tfvars.json,properties,conf,config}",
  "*{[sS]ecret,SECRET,[cC]redentials,creds,[aA]ccount,adminsdk,sa-key,kubeconfig,settings}*",
  "{wp-config.php,database.yml,application*.y*ml}",
  "**/{.ssh,.aws,.azure,.secrets,.kube,.docker}/*",
];

/** Where command line tools keep their logins, from the user's home folder. */
export const LOGINS_AT_HOME = [
  ".aws/credentials",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".git-credentials",
  ".vault-token",
  ".config/gh/hosts.yml",
  ".docker/config.json",
  ".kube/config",
  ".cargo/credentials.toml",
];

export function hasSecretName(path: string): boolean {
  return (SECRET_NAME.test(basename(path)) && !TEMPLATE.test(path)) || SECRET_PLACE.test(path.replaceAll("\\", "/"));
}

export function mayHoldCredentials(path: string): boolean {
  return hasSecretName(path) || CONFIGURATION_NAME.test(basename(path));
}

const NAME = String.raw`(?<![\w.-])(?<name>[A-Za-z_][\w.-]{0,100})`;
const QUOTED = String.raw`"(?<double>(?:[^"\\]|\\.)*)"|'(?<single>[^']*)'|\x60(?<back>[^\x60]*)\x60`;
/** The ways in which these files name a value. Each is tried on every line. */
const ASSIGNMENTS = [
  // Variables, INI, TOML, YAML and JSON.
  String.raw`${NAME}["']?\s{0,40}[:=]\s{0,40}(?:${QUOTED})`,
  // A value without quotes, or whose quote closes on a later line, runs to a comment or to the end of its line.
  String.raw`${NAME}\s{0,40}[:=]\s{0,40}(?:["'](?=[^"']*$))?(?<bare>[^\s"'\x60].*?)(?=\s#|$)`,
  // A connection string, or several variables on one line.
  String.raw`${NAME}=(?<bare>[^\s;&"'=]+={0,2})(?=[\s;&"']|$)`,
  String.raw`<${NAME}>(?<bare>[^<]+)(?=</)`,
  String.raw`(?:define\(\s?|key=)["']${NAME}["'](?:,\s?| value=)(?:${QUOTED})`,
  String.raw`(?:^\s{0,40}|\b(?:login|machine) \S{1,200} )(?<name>password) (?<bare>[^\s=:]\S*)`,
].map((source) => new RegExp(source, "gd"));
/** `.pgpass` and `.htpasswd` end each line with a password. */
const LAST_FIELD = /^(?:[^:#]*:(?:[^:]*:){3}|[^:#]*:)(?<bare>.+)$/dg;

export function credentialsInFile(path: string, text: string, isInSecretFile: boolean): Credential[] {
  const fileName = basename(path).replace(/^\./, "");
  const patterns = /^(pgpass|htpasswd)$/i.test(fileName) ? [LAST_FIELD] : ASSIGNMENTS;
  const lines = text.split(/\r\n?|\n/);
  const credentials = lines.flatMap((line) => credentialsInLine(line, patterns, isInSecretFile));
  for (const { start, end, name } of findByFormat(text)) credentials.push({ name, value: text.slice(start, end) });
  if (!isInSecretFile || text.includes("-----BEGIN")) return credentials.filter(isWorthKnowing);

  // A file may be nothing but a token, and a YAML block or a list has a value on a line of its own.
  const cells = /\.csv$/i.test(path) ? lines.flatMap((line) => line.split(/[,;]/)) : lines;
  const bareLines = cells
    .map((line) => line.trim().replace(/^(- )?["']?|["']?,?$/g, ""))
    .filter((line) => /^[^\s:="'#<]{8,}={0,2}$/.test(line));
  const isOnlyAValue = bareLines[0] === text.trim();
  for (const value of bareLines.filter((line) => isOnlyAValue || looksRandom(line)))
    credentials.push({ name: fileName, value });
  return credentials.filter(isWorthKnowing);
}

/**
 * A plain word that is the password in a URL is masked there by its format. It is not learned, since elsewhere it may
 * be an ordinary word.
 */
function isWorthKnowing({ value, prefix }: Credential): boolean {
  return prefix !== undefined || !/^[a-z]{1,15}$/i.test(value) || /[a-z][A-Z]/.test(value);
}

function credentialsInLine(line: string, patterns: RegExp[], isInSecretFile: boolean): Credential[] {
  return patterns.flatMap((pattern) =>
    [...line.matchAll(pattern)].flatMap((match) => credentialsOfMatch(line, match, isInSecretFile)),
  );
}

function credentialsOfMatch(line: string, match: RegExpExecArray, isInSecretFile: boolean): Credential[] {
  const { name = "password", ...values } = match.groups ?? {};
  const quoting = ["double", "single", "back", "bare"].find((group) => values[group] !== undefined) ?? "";
  const value = values[quoting] ?? "";
  const prefix = line.slice(match.index, match.indices?.groups?.[quoting]?.[0]);
  // An object on one line has assignments of its own, as has JSON inside a string.
  if (/^\[?\{.*:/.test(value))
    return quoting === "bare" ? [] : credentialsInLine(unescaped(value), ASSIGNMENTS.slice(0, 1), isInSecretFile);
  const isRemark = quoting === "bare" && /^\s*[#;]/.test(line) && /\s/.test(value);
  if (isRemark) return [];
  const forms = quoting === "double" ? [value, unescaped(value)] : [value];
  return forms
    .filter((form) => !form.includes("-----BEGIN"))
    .flatMap((form) => credentialsOf({ name, value: form, prefix, isInSecretFile }));
}

function unescaped(quoted: string): string {
  try {
    return JSON.parse(`"${quoted}"`) as string;
  } catch {
    return quoted;
  }
}
