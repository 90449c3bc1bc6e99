/** Keeps the start and the end of a text of any length. */
export class OutputBuffer {
  private head = "";
  private tail = "";
  private length = 0;

  constructor(private readonly limit: number) {}

  add(text: string): void {
    const room = Math.floor(this.limit / 3) - this.head.length;
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    // Cutting copies, so it is done seldom.
    if (this.tail.length > 2 * this.limit) this.tail = this.tail.slice(-this.limit);
  }

  /** What has come since the last call. */
  take(): string {
    const { head, length } = this;
    const tail = this.tail.slice(head.length - this.limit);
    [this.head, this.tail, this.length] = ["", "", 0];
    const omitted = length - head.length - tail.length;
    return omitted ? `${head}\n[… ${omitted} characters left out …]\n${tail}` : head + tail;
  }
}
