/* eslint-disable no-control-regex -- This file is about a terminal's control characters. */

import { textTail } from "../../../shared/util/truncate";
import { OutputBuffer } from "./output-buffer";
import type { Screen, ScreenOptions } from "./terminal/screen";

/** Colours, titles, links and the like, which change no text. Most output has no others, and needs no emulator. */
const DECORATION = /\x1b\[[\d;:]*m|\x1b\[0?K|\x1b\[\?25[hl]|\x1b\(B|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\r(?=\n)/g;
const REDRAWS = /[\r\x08\x1b]/;
const UNFINISHED_SEQUENCE = /(?:\r|\x1b(?:\[[\d;:?]*)?)$/;
const MAX_SEQUENCE_LENGTH = 64;
/** How much plain text is kept open, in case the program goes on to move its cursor up into it. */
const OPEN_CHARACTERS = 16_000;
const LATEST_CHARACTERS = 16_000;

/** A command's output as a terminal would show it. */
export class CommandOutput {
  /** How many characters wait for the emulator. */
  backlog = 0;
  /** Set once the output has needed it and it has loaded, until the output is closed. */
  screen: Screen | undefined;
  /** The text that can no longer change, and that has not been taken. */
  private readonly settled: OutputBuffer;
  private latestSettled = "";
  /** The text that may still change, for as long as there is no screen. */
  private open = "";
  private unfinishedSequence = "";
  private loading: Promise<void> | undefined;
  /** Resolves when all that was added has been drawn. Undefined while the output is plain. */
  private drawing: Promise<void> | undefined;
  /** The open text and the full screen as they were last taken. */
  private taken: { open: string; fullScreen?: string } = { open: "" };

  constructor(
    maxCharacters: number,
    private readonly terminal?: Omit<ScreenOptions, "onScrolledOff">,
  ) {
    this.settled = new OutputBuffer(maxCharacters);
    if (terminal) this.draw("");
  }

  /** Returns the text that this adds at the end, or undefined if the output is being redrawn. */
  add(printed: string): string | undefined {
    if (this.drawing) return void this.draw(printed);
    const joined = this.unfinishedSequence + printed;
    this.unfinishedSequence = UNFINISHED_SEQUENCE.exec(joined.slice(-MAX_SEQUENCE_LENGTH))?.[0] ?? "";
    const text = joined.slice(0, joined.length - this.unfinishedSequence.length).replace(DECORATION, "");
    if (REDRAWS.test(text)) return void this.draw(this.open + joined);
    this.open += text;
    if (this.open.length > 2 * OPEN_CHARACTERS) {
      const kept = fromLineStart(textTail(this.open, OPEN_CHARACTERS));
      this.settle(this.open.slice(0, this.open.length - kept.length));
      this.open = kept;
    }
    return text;
  }

  /** Resolves when the other methods reflect all that has been added so far. */
  async drawn(): Promise<void> {
    await this.drawing;
  }

  /** The lines that are new or have changed since the last `take`, and the screen of a full-screen program. */
  peek(): string {
    return this.unread(this.settled.peek());
  }

  take(): string {
    const text = this.unread(this.settled.take());
    this.taken = { open: this.openText(), fullScreen: this.screen?.fullScreen() };
    return text;
  }

  /** The end of the output, whether or not it has been taken. */
  latest(): string {
    const text = this.screen?.fullScreen() ?? this.latestSettled + this.openText();
    return text.length > LATEST_CHARACTERS ? fromLineStart(textTail(text, LATEST_CHARACTERS)) : text;
  }

  /** Call it when no more output can come. It frees the emulator. */
  async close(): Promise<void> {
    await this.drawing;
    this.settle(joinLines(this.openText(), this.screen?.fullScreen()));
    this.open = "";
    this.screen?.dispose();
    this.screen = undefined;
  }

  private openText(): string {
    return this.screen?.text() ?? this.open;
  }

  private unread(settled: string): string {
    const fullScreen = this.screen?.fullScreen();
    const lines = fromFirstChangedLine(settled + this.openText(), this.taken.open);
    return joinLines(lines, fullScreen === this.taken.fullScreen ? undefined : fullScreen);
  }

  private settle(text: string): void {
    this.settled.add(text);
    this.latestSettled += text;
    if (this.latestSettled.length > 4 * LATEST_CHARACTERS)
      this.latestSettled = textTail(this.latestSettled, 2 * LATEST_CHARACTERS);
  }

  private draw(printed: string): void {
    this.backlog += printed.length;
    this.loading ??= import("./terminal/screen").then(({ Screen }) => {
      this.screen = new Screen({ ...this.terminal, onScrolledOff: (text) => this.settle(text) });
    });
    const written = this.loading.then(() => this.screen?.write(printed));
    this.drawing = written.then(() => {
      this.backlog -= printed.length;
    });
  }
}

function joinLines(text: string, more: string | undefined): string {
  return more && text && !text.endsWith("\n") ? `${text}\n${more}` : text + (more ?? "");
}

/** Drops a first line that has been cut, unless it is the only one. Part of a secret would not be masked. */
function fromLineStart(text: string): string {
  return text.slice(text.indexOf("\n") + 1) || text;
}

function fromFirstChangedLine(text: string, earlier: string): string {
  if (text === earlier) return "";
  let same = 0;
  while (same < earlier.length && text[same] === earlier[same]) same++;
  return same ? text.slice(text.lastIndexOf("\n", same - 1) + 1) : text;
}
