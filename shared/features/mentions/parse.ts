// `@src/cart.js` in a message attaches that file, `@src/cart.js:12-20` those lines, and `@src/` the folder's list.

/** Chinese has no spaces between words, so a mention may follow a character or a mark directly. */
const BEFORE_MENTION = /^$|[\s([\p{Script=Han}，。、；：！？（）]/u;
const MENTION = /@(?="([^"\n]{1,500})"([:#][\w$-]{1,200})?|((?:\\ |\S){1,500})((?: [^\s@]{1,100}){0,4}))/g;
const CLOSING_MARKS = /(?:['’]s)?[.,;:!?)\]"'’”]{0,4}$|[，。、；：！？）].*|(?<=\.\w{1,9})\p{Script=Han}.*/u;
const LINES = /^(.+?)(?::|#L?)(\d{1,9})(?::\d+|[-–]L?(\d{1,9}))?$/;
const CODE_FENCE = /^ *```/m;
const MAX_MENTIONS = 50;

export interface Target {
  path: string;
  lines?: { startLine: number; endLine: number };
}

export interface Mention {
  /** What follows the `@`, without quotes or the sentence's punctuation. */
  name: string;
  /** What it may stand for, the most literal reading first. */
  targets: Target[];
}

export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}

/** Returns candidates, including words such as `@param`. A code block has none. */
export function mentionsIn(message: string): Mention[] {
  const prose = message.split(CODE_FENCE).filter((_, index) => index % 2 === 0);
  const text = prose.join("\n");
  const mentions = new Map<string, Mention>();
  for (const { index, 1: quoted, 2: suffix = "", 3: bare = "", 4: following = "" } of text.matchAll(MENTION)) {
    if (mentions.size === MAX_MENTIONS) break;
    if (!beginsMention(text, index)) continue;
    const written = quoted ? quoted + suffix : bare.replaceAll("\\ ", " ");
    const name = quoted ? written : withoutMarks(written);
    if (!/[\p{L}\p{N}]|^\.\/$/u.test(name)) continue;
    const readings = new Set([written, name, ...namesWithSpaces(written, following)]);
    const targets = [...(mentions.get(name)?.targets ?? []), ...[...readings].flatMap(targetsOf)];
    mentions.set(name, { name, targets: targets.slice(0, MAX_MENTIONS) });
  }
  return [...mentions.values()];
}

/** The mention that is being typed at the caret. */
export function mentionAt(text: string, caret: number): { start: number; query: string } | undefined {
  const start = caret ? text.lastIndexOf("@", caret - 1) : -1;
  if (start < 0 || !beginsMention(text, start)) return undefined;
  const [whole, quoted, bare] = /^(?:"([^"\n]{0,200})|([^\s"]{0,200}))$/.exec(text.slice(start + 1, caret)) ?? [];
  return whole === undefined ? undefined : { start, query: quoted ?? bare ?? "" };
}

function beginsMention(text: string, at: number): boolean {
  return BEFORE_MENTION.test(text.charAt(at - 1));
}

function withoutMarks(written: string): string {
  return written.replace(CLOSING_MARKS, "");
}

/** `@my notes.md` has no quotes, so each of the next words that ends like a file or a folder may end the name. */
function namesWithSpaces(first: string, following: string): string[] {
  const words = following.split(" ").slice(1);
  const names = words.map((_, index) => withoutMarks([first, ...words.slice(0, index + 1)].join(" ")));
  return names.filter((name) => /\.\w+([:#]\S+)?$|\/$/.test(name));
}

function targetsOf(reading: string): Target[] {
  const [, path, first, last = first] = LINES.exec(reading) ?? [];
  if (!path) return [{ path: reading }];
  const numbers = [first, last].map((number) => Math.max(1, Number(number)));
  return [{ path: reading }, { path, lines: { startLine: Math.min(...numbers), endLine: Math.max(...numbers) } }];
}
