// The webview's side of its messages with the extension host.

import type { WebviewResponse, WebviewRequest } from "../messages";

declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
};

export const editor = acquireVsCodeApi();

const pendingRequests = new Map<number, (response: WebviewResponse) => void>();
let lastId = 0;

/** Returns a proxy whose methods each send a request to the extension and settle with its response. */
export function createHostProxy<Actions extends object>(): Actions {
  async function call(action: keyof Actions, ...args: unknown[]): Promise<unknown> {
    // Trailing undefined arguments are dropped, because JSON would turn them into null.
    const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
    const { result, error } = await new Promise<WebviewResponse>((resolve) => {
      lastId++;
      pendingRequests.set(lastId, resolve);
      editor.postMessage({ id: lastId, action, args: given } satisfies WebviewRequest<Actions>);
    });
    if (error !== undefined) throw new Error(error);
    return result;
  }
  return new Proxy({} as Actions, { get: (_, action) => call.bind(null, action as keyof Actions) });
}

/** Must be called before any request can get its response. `onMessage` gets every other message from the extension. */
export function listenToHost(onMessage: (news: never) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<{ type: string }>) => {
    if (data.type !== "answer") return onMessage(data as never);
    const response = data as WebviewResponse;
    pendingRequests.get(response.id)?.(response);
    pendingRequests.delete(response.id);
  });
}
