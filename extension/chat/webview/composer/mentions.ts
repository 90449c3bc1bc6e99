// `@src/cart.js` in a message attaches that file. A path with spaces is quoted: `@"my notes.md"`.

/** Chinese has no spaces between words, so a mention may follow a character or a mark directly. */
const BEFORE_MENTION = /^$|[\s(\p{Script=Han}，。、；：！？（）]/u;
const CLOSING_MARKS = /[.,;:!?)]{1,3}$|[，。、；：！？）].*/;

export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}

/** Returns candidates, including words such as `@param`. The extension drops those that name no file. */
export function mentionsIn(text: string): string[] {
  const found = [...text.matchAll(/@(?="([^"\n]{1,500})"|(\S{1,500}))/g)].filter(({ index }) =>
    beginsMention(text, index),
  );
  return [...new Set(found.flatMap(([, quoted, bare = ""]) => quoted ?? [bare, bare.replace(CLOSING_MARKS, "")]))];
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
