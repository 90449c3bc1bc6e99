// Secrets by their look. It catches the usual slips, and cannot know every one.

const SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^]*?-----END [A-Z ]*PRIVATE KEY-----)?/,
  /\b(?:sk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{16,}/,
  /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_(?![a-z]+_)|hf_|whsec_|AIza)[\w-]{20,}/,
  /\b(?:AKIA|ASIA)[0-9A-Z]{16}\b/,
  /\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/,
  /(?<=:\/\/[^\s:/@]{1,100}:)[^\s@/$<{*]{3,200}(?=@)/,
  /(?<=\bBearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}/,
  /(?<=(?:[Pp]assw(?:or)?d|PASSW(?:OR)?D|[Ss]ecret|SECRET|[Tt]oken|TOKEN|[ _-][Kk]ey|Key|_KEY|密码|密钥)["'`]? ?(?:[:=：是为]|is) ?["'`]?)(?=[^\s"'`]{0,200}\d)(?=[^\s"'`]{0,200}[A-Za-z])(?![A-Z\d_]+\b(?<=_\w{1,40})|\w+:\/\/|[$/.~])[\w!@#$%^&*+/=-]{8,}/,
];
const ANY_SECRET = new RegExp(SECRETS.map(({ source }) => source).join("|"), "g");

export function holdsSecret(text: string): boolean {
  return text.search(ANY_SECRET) >= 0;
}

export function withoutSecrets(text: string): string {
  return text.replace(ANY_SECRET, "[secret]");
}
