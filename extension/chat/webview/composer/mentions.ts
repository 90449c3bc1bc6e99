// `@src/cart.js` in a message attaches that file. A path with spaces is quoted: `@"my notes.md"`.

export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}

/** Candidates only: `@param` is one too, until the host has found no such file. */
export function mentionsIn(text: string): string[] {
  const found = [...text.matchAll(/(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g)];
  return [...new Set(found.flatMap(([, quoted, bare = ""]) => quoted ?? [bare, bare.replace(/[.,;:!?)]{1,3}$/, "")]))];
}

/** The mention that is being typed at the caret. */
export function mentionAt(text: string, caret: number): { start: number; query: string } | undefined {
  const start = caret ? text.lastIndexOf("@", caret - 1) : -1;
  if (start < 0 || !/^$|[\s(]/.test(text.charAt(start - 1))) return undefined;
  const [whole, quoted, bare] = /^(?:"([^"\n]{0,200})|([^\s"]{0,200}))$/.exec(text.slice(start + 1, caret)) ?? [];
  return whole === undefined ? undefined : { start, query: quoted ?? bare ?? "" };
}
