// The loopback address to which a browser returns at the end of a sign-in.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../shared/protocol/errors";

export const SIGN_IN_TIMEOUT_MS = 10 * 60_000;

export interface BrowserCallback {
  port: number;
  /** Gives the first visit that `isExpected` accepts to `finish`, tells the browser how that went, and closes. */
  onReturn(isExpected: (url: URL) => boolean, finish: (query: URLSearchParams) => Promise<void>): void;
  close(): void;
}

/** The listener closes by itself if no browser has returned in time. */
export async function listenForBrowser(): Promise<BrowserCallback> {
  const listener = createServer().unref();
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const timer = setTimeout(close, SIGN_IN_TIMEOUT_MS).unref();
  let hasReturned = false;

  function close(): void {
    clearTimeout(timer);
    listener.close();
  }

  function onReturn(...[isExpected, finish]: Parameters<BrowserCallback["onReturn"]>): void {
    listener.on("request", (request, response) => {
      const answer = (status: number, text: string): unknown =>
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text);
      const address = `http://127.0.0.1${request.url}`;
      const url = URL.canParse(address) ? new URL(address) : undefined;
      if (hasReturned || !url || !isExpected(url)) {
        answer(400, "This is not the sign-in that Tiller is waiting for.");
        return;
      }
      hasReturned = true;
      void finish(url.searchParams)
        .then(
          () => answer(200, "Tiller is signed in. You can close this page."),
          (error: unknown) => answer(400, `The sign-in failed: ${messageOf(error)}`),
        )
        .finally(close);
    });
  }

  return { port: (listener.address() as AddressInfo).port, onReturn, close };
}
