export const TYPED_BY_USER = "[typed by the user]";

/** Shorter text would be found all over the output. Its echo is still hidden by its place on the screen. */
const MIN_LENGTH = 4;
const MAX_REMEMBERED = 1000;
// eslint-disable-next-line no-control-regex -- A key is an escape sequence or one character.
const KEY = /\x1b(?:\[[\d;]*[@-~]|O.)?|[^]/gu;

/**
 * Remembers in memory what the user has typed into a terminal, to take it out of the output wherever it shows: in a
 * full-screen program, after typing ahead, or where a program repeats it.
 */
export class TypedText {
  private readonly finished = new Set<string>();
  private current = "";

  /** Whether the user is in the middle of a line. */
  get isUnfinished(): boolean {
    return this.current !== "";
  }

  add(keys: string): void {
    for (const key of keys.match(KEY) ?? []) {
      if (key === "\x7f" || key === "\b") this.current = this.current.replace(/.$/u, "");
      else if (/^\P{Cc}$/u.test(key)) this.current += key;
      else this.finish();
    }
  }

  hideIn(text: string): string {
    const typed = [...this.finished, this.current.trim()].filter(({ length }) => length >= MIN_LENGTH);
    const longestFirst = typed.sort((a, b) => b.length - a.length);
    // A NUL marks the places first, so that nothing is found within the words that replace it.
    const marked = longestFirst.reduce((rest, one) => rest.replaceAll(one, "\0"), text.replaceAll(TYPED_BY_USER, "\0"));
    return marked.replaceAll("\0", TYPED_BY_USER);
  }

  private finish(): void {
    const line = this.current.trim();
    this.current = "";
    if (line.length >= MIN_LENGTH) this.finished.add(line);
    const [oldest = ""] = this.finished;
    if (this.finished.size > MAX_REMEMBERED) this.finished.delete(oldest);
  }
}
