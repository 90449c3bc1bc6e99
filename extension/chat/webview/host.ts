import type { Call, ChatActions, Options, ToWebview } from "../messages";

/** What the editor keeps for the page across a reload: only things that the user has not sent yet. */
interface Unsent {
  draft?: string;
  options?: Options;
}

declare function acquireVsCodeApi(): {
  postMessage(call: Call): void;
  getState(): Unsent | undefined;
  setState(state: Unsent): void;
};

const editor = acquireVsCodeApi();
const waiting = new Map<number, { resolve: (result: unknown) => void; reject: (error: Error) => void }>();
let lastId = 0;

export const host = new Proxy({} as ChatActions, {
  get:
    (_, action: keyof ChatActions) =>
    (...args: unknown[]) =>
      new Promise((resolve, reject) => {
        waiting.set(++lastId, { resolve, reject });
        // JSON would turn a last argument that is left out into null.
        editor.postMessage({ id: lastId, action, args: args.filter((arg) => arg !== undefined) });
      }),
});

export function onHostMessage(listener: (message: Exclude<ToWebview, { type: "answer" }>) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
    if (data.type !== "answer") return listener(data);
    const call = waiting.get(data.id);
    waiting.delete(data.id);
    if (data.error === undefined) call?.resolve(data.result);
    else call?.reject(new Error(data.error));
  });
}

export function loadUnsent(): Unsent {
  return editor.getState() ?? {};
}

export function saveUnsent(changes: Unsent): void {
  editor.setState({ ...loadUnsent(), ...changes });
}
