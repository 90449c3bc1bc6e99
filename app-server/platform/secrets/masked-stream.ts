import { KEY_HEADER } from "./formats";
import type { Masker } from "./masker";

/** An unfinished line, such as a prompt or a progress bar, is shown after this long. */
const LINE_WAIT_MS = 100;
const MAX_HELD_CHARACTERS = 16_000;

/** Masks text that arrives in pieces, any of which may end in the middle of a secret. */
export class MaskedStream {
  private held = "";
  /** The header of a private key whose end has not come, without which its next lines would not be recognised. */
  private openKey = "";
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly masker: Masker,
    private readonly send: (text: string) => void,
  ) {}

  write(text: string): void {
    this.held += text;
    this.release(this.held.lastIndexOf("\n") + 1);
    if (this.held.length > MAX_HELD_CHARACTERS) this.releaseUnfinishedLine();
    if (this.held) this.timer ??= setTimeout(() => this.releaseUnfinishedLine(), LINE_WAIT_MS);
  }

  end(): void {
    clearTimeout(this.timer);
    this.release(this.held.length);
  }

  private releaseUnfinishedLine(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const safe = this.masker.startOfUnfinished(this.held);
    this.release(this.masker.find(this.held).find(({ start, end }) => start < safe && safe < end)?.start ?? safe);
  }

  private release(length: number): void {
    if (!length) return;
    const text = this.openKey + this.held.slice(0, length);
    this.held = this.held.slice(length);
    this.send(this.masker.mask(text).slice(this.openKey.length));
    const header = [...text.matchAll(KEY_HEADER)].at(-1);
    this.openKey = header && !text.includes("-----END", header.index) ? `${header[0]}\n` : "";
  }
}
