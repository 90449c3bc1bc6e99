import type { BrowserContext, Frame, Request, Route } from "playwright-core";
import { FILE_ORIGINS, type ServedFile } from "./calls";

const MAX_FILES_AT_ONCE = 50;

export function isFileAddress({ origin }: URL): boolean {
  return Object.values(FILE_ORIGINS).includes(origin);
}

/** Holds a page's requests for files until the caller has read them. */
export class FileRequests {
  private readonly waiting = new Map<string, Route[]>();
  private onWanted = (): void => undefined;
  private isWatching = false;

  /** Watching slows every request down, so it begins only once a file is opened. */
  async watch(context: BrowserContext): Promise<void> {
    if (this.isWatching) return;
    this.isWatching = true;
    await context.route(isFileAddress, async (route, request) => {
      if (!mayAsk(request)) return route.abort("accessdenied").catch(() => undefined);
      this.waiting.set(request.url(), [...(this.waiting.get(request.url()) ?? []), route]);
      this.onWanted();
    });
  }

  /** Resolves once the page waits for something. */
  async wanted(): Promise<string[]> {
    if (!this.waiting.size) await new Promise<void>((resolve) => (this.onWanted = resolve));
    return [...this.waiting.keys()].slice(0, MAX_FILES_AT_ONCE);
  }

  serve(files: ServedFile[]): void {
    for (const { url, content } of files) {
      const response = content
        ? { body: Buffer.from(content.bytes), contentType: content.type }
        : { status: 404, body: "Not found" };
      // The page may have gone meanwhile.
      for (const route of this.waiting.get(url) ?? []) route.fulfill(response).catch(() => undefined);
      this.waiting.delete(url);
    }
  }
}

/** Playwright lifts the same-origin policy for what it answers, so a page from the web must be kept out here. */
function mayAsk(request: Request): boolean {
  if (request.isNavigationRequest()) return true;
  if (request.serviceWorker()) return false;
  let frame: Frame | null = request.frame();
  while (frame?.url().startsWith("about:")) frame = frame.parentFrame();
  return Boolean(frame?.url().startsWith(`${new URL(request.url()).origin}/`));
}
