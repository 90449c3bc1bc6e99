import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, ConsoleMessage, Frame, Request, Response } from "playwright-core";
import { textHead } from "../../../../shared/util/truncate";
import type { ConsoleEntry } from "./calls";
import type { BrowserNetwork } from "./network";

const MAX_ENTRIES = 300;
const MAX_ENTRY_CHARACTERS = 10_000;
const LEVELS: Record<string, ConsoleEntry["level"]> = { error: "error", assert: "error", warning: "warning" };

const QUIET_MS = 250;
const POLL_MS = 25;
/** A dev server may compile a page or a script on demand. Any other request may be a long poll, which never ends. */
const WAIT_MS = { essential: 30_000, other: 3000 };
const ESSENTIAL = ["script", "stylesheet"];
const ENDLESS = ["eventsource", "media", "ping"];

/** What the pages of one session have printed and requested. */
export class PageLog {
  /** The last failure to load a tab's page. */
  failedNavigation: { url: URL; cause: string } | undefined;
  /** The status of the page that was loaded last. */
  status: number | undefined;
  private entries: (ConsoleEntry & { unread: number })[] = [];
  private readonly pending = new Set<Request>();
  private lastActivityAt = 0;

  constructor(
    context: BrowserContext,
    private readonly network: BrowserNetwork,
  ) {
    context.on("console", (message) => this.addMessage(message));
    context.on("weberror", (thrown) => {
      const { stack, message } = thrown.error();
      this.add("error", `Uncaught ${stack?.includes(message) ? stack : message}`);
    });
    context.on("page", (page) => page.on("websocket", (socket) => network.noteRequest(socket.url())));
    context.on("request", (request) => {
      network.noteRequest(request.url());
      if (!ENDLESS.includes(request.resourceType())) this.pending.add(request);
      if (loadsTab(request)) this.failedNavigation = undefined;
    });
    context.on("response", (response) => this.addResponse(response));
    context.on("requestfinished", (request) => this.finish(request));
    context.on("requestfailed", (request) => this.addFailure(request));
  }

  /** Only the requests that a step causes are waited for. */
  beginStep(isNewPage: boolean): void {
    this.pending.clear();
    this.failedNavigation = undefined;
    if (isNewPage) this.entries = [];
  }

  /** Waits until the page has what it asked for. Returns the addresses that it still lacks. */
  async settle(signal: AbortSignal): Promise<string[]> {
    let busyAt = Date.now();
    const start = busyAt;
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const now = Date.now();
      const waiting = [...this.pending].filter((request) => !isOrphaned(request));
      if (waiting.some((request) => loadsTab(request) || ESSENTIAL.includes(request.resourceType()))) busyAt = now;
      const isQuiet = !waiting.length && now - Math.max(start, this.lastActivityAt) > QUIET_MS;
      if (isQuiet || now - busyAt > WAIT_MS.other || now - start > WAIT_MS.essential)
        return waiting.map((request) => request.url());
    }
  }

  take(which: "new" | "all"): ConsoleEntry[] {
    const taken = this.entries.map(({ level, text, count, unread }) => ({
      level,
      text,
      count: which === "all" ? count : unread,
    }));
    for (const entry of this.entries) entry.unread = 0;
    return taken.filter(({ count }) => count);
  }

  private addMessage(message: ConsoleMessage): void {
    const text = message.text();
    // The request's own entry says more.
    if (text.startsWith("Failed to load resource:")) return;
    const level = LEVELS[message.type()] ?? "log";
    const { url, lineNumber } = message.location();
    this.add(level, url && level !== "log" ? `${text} (${url}:${lineNumber + 1})` : text);
  }

  private addResponse(response: Response): void {
    const request = response.request();
    if (loadsTab(request) && response.headers()["content-type"]?.includes("pdf"))
      this.add("warning", "This is a PDF, whose text Read or WebFetch gives.");
    if (loadsTab(request)) this.status = response.status();
    else if (response.status() >= 400)
      this.add("request", `${request.method()} ${request.url()}: ${response.status()}`);
  }

  private addFailure(request: Request): void {
    this.finish(request);
    const cause = request.failure()?.errorText ?? "it failed";
    // The page itself has given the request up, or it has become a download.
    if (cause === "net::ERR_ABORTED") return;
    const url = new URL(request.url());
    const failure = this.network.failureAt(url);
    if (loadsTab(request)) this.failedNavigation = { url, cause };
    else if (!failure?.isRefusal) this.add("request", `${request.method()} ${url.href}: ${failure?.reason ?? cause}`);
  }

  private finish(request: Request): void {
    if (this.pending.delete(request)) this.lastActivityAt = Date.now();
  }

  private add(level: ConsoleEntry["level"], whole: string): void {
    const text = textHead(whole, MAX_ENTRY_CHARACTERS);
    const same = this.entries.find((entry) => entry.text === text && entry.level === level);
    if (same) {
      same.count++;
      same.unread++;
      return;
    }
    this.entries.push({ level, text, count: 1, unread: 1 });
    if (this.entries.length <= MAX_ENTRIES) return;
    // A page that logs a lot must not push its errors out.
    const oldestLog = this.entries.findIndex((entry) => entry.level === "log");
    this.entries.splice(Math.max(0, oldestLog), 1);
  }
}

function loadsTab(request: Request): boolean {
  return request.isNavigationRequest() && !frameOf(request)?.parentFrame();
}

/** Nothing reports the end of a request whose tab or frame has gone. */
function isOrphaned(request: Request): boolean {
  const frame = frameOf(request);
  return Boolean(frame && (frame.isDetached() || frame.page().isClosed()));
}

function frameOf(request: Request): Frame | undefined {
  try {
    return request.frame();
  } catch {
    // A service worker has no frame, and a new tab's first request comes before its frame.
    return undefined;
  }
}
