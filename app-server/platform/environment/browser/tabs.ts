import type { BrowserContext, Dialog, Page } from "playwright-core";
import { oneLine } from "../../../../shared/util/truncate";
import type { BrowserStep } from "./calls";

const MAX_TABS = 5;
const MAX_NOTES = 10;
const MAX_NOTE_CHARACTERS = 5000;
/** Each message costs the server time, whether or not it is kept. */
const MAX_MESSAGES_PER_SECOND = 3000;

/** The tabs of one session, of which the newest is in use. Nothing that a page opens is left waiting for a person. */
export class Tabs {
  /** The step whose dialogs are being answered. */
  step: BrowserStep | undefined;
  private pages: Page[] = [];
  private readonly notes = new Set<string>();

  constructor(private readonly context: BrowserContext) {
    context.on("page", (page) => this.add(page));
    context.on("dialog", (dialog) => this.answer(dialog));
  }

  get current(): Page | undefined {
    return this.pages.at(-1);
  }

  get isPopUp(): boolean {
    return this.pages.length > 1;
  }

  /** The first tab, with all others closed. */
  async first(): Promise<Page> {
    for (const page of this.pages.slice(1)) this.close(page);
    return this.current ?? this.context.newPage();
  }

  /** A tab that hangs may take its time to close, so nothing waits for that. */
  close(page: Page, note?: string): void {
    if (note && this.pages.includes(page)) this.note(note);
    this.pages = this.pages.filter((other) => other !== page);
    page.close().catch(() => undefined);
  }

  note(text: string): void {
    if (this.notes.size < MAX_NOTES) this.notes.add(oneLine(text, MAX_NOTE_CHARACTERS));
  }

  takeNotes(): string[] {
    const notes = [...this.notes];
    this.notes.clear();
    return notes;
  }

  private add(page: Page): void {
    if (this.pages.push(page) > MAX_TABS) return this.close(page, `A tab was closed, as ${MAX_TABS} are open.`);
    if (this.isPopUp) this.note("A new tab has opened, and is now in use. The action back returns from it.");
    page.on("close", () => this.close(page, "The tab has closed itself."));
    page.on("crash", () => this.close(page, "The page has crashed."));
    page.on("filechooser", () => this.note("The page asks for a file, but the browser cannot upload any."));
    page.on("download", (download) =>
      this.note(`${download.url()} is a download, and was not saved. WebFetch reads a PDF, an image or a text.`),
    );
    let second = { start: 0, messages: 0 };
    page.on("console", () => {
      if (Date.now() - second.start > 1000) second = { start: Date.now(), messages: 0 };
      if (++second.messages === MAX_MESSAGES_PER_SECOND)
        this.close(page, "The page flooded its console, and was closed.");
    });
  }

  private answer(dialog: Dialog): void {
    const { action, text, dismiss } = this.step ?? {};
    const type = dialog.type();
    const isAccepted = !dismiss || type === "beforeunload";
    const answer = (action === "click" ? text : undefined) ?? dialog.defaultValue();
    (isAccepted ? dialog.accept(answer) : dialog.dismiss()).catch(() => undefined);
    if (type === "beforeunload") return;
    const asked = `The page's ${type} dialog ${JSON.stringify(dialog.message())} was ${isAccepted ? "accepted" : "dismissed"}.`;
    const other = type === "prompt" ? "Pass text with the click to answer it." : "Pass dismiss: true to cancel it.";
    this.note(type === "alert" || dismiss || (type === "prompt" && text) ? asked : `${asked} ${other}`);
  }
}
