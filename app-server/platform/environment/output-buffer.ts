import { textHead, textTail } from "../../../shared/util/truncate";

/** Keeps the start and the end of a text of any length. */
export class OutputBuffer {
  /** The start of the text. It is set when `recent` is first cut. */
  private head: string | undefined;
  private recent = "";
  private length = 0;

  constructor(private readonly limit: number) {}

  add(text: string): void {
    this.length += text.length;
    this.recent += text;
    // Cutting a string copies it, so the buffer may grow to twice the limit first.
    if (this.recent.length <= 2 * this.limit) return;
    this.head ??= textHead(this.recent, this.limit / 3);
    this.recent = textTail(this.recent, this.limit);
  }

  /** Returns the text that was added since the last `take`. */
  peek(): string {
    return this.length > this.limit ? this.bothEnds() : this.recent;
  }

  /** Like `peek`, and empties the buffer. */
  take(): string {
    const text = this.peek();
    this.head = undefined;
    this.recent = "";
    this.length = 0;
    return text;
  }

  private bothEnds(): string {
    const head = this.head ?? textHead(this.recent, this.limit / 3);
    const tail = textTail(this.recent, this.limit - head.length);
    return `${head}\n[… ${this.length - head.length - tail.length} characters left out …]\n${tail}`;
  }
}
