import type { Call, News, StudioActions, ToPage } from "../messages";

declare function acquireVsCodeApi(): { postMessage(call: Call): void };

const editor = acquireVsCodeApi();
const waiting = new Map<number, { resolve: (result: unknown) => void; reject: (error: Error) => void }>();
let lastId = 0;

export const host = new Proxy({} as StudioActions, {
  get:
    (_, action: keyof StudioActions) =>
    (...args: unknown[]) =>
      new Promise((resolve, reject) => {
        waiting.set(++lastId, { resolve, reject });
        editor.postMessage({ id: lastId, action, args });
      }),
});

export function onNews(listener: (news: News) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
    if (data.type !== "answer") return listener(data);
    const call = waiting.get(data.id);
    waiting.delete(data.id);
    if (data.error === undefined) call?.resolve(data.result);
    else call?.reject(new Error(data.error));
  });
}
