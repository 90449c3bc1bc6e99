// A page's way to the extension's host.

import type { Answer, Call } from "../messages";

declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
};

export const editor = acquireVsCodeApi();

const waiting = new Map<number, (answer: Answer) => void>();
let lastId = 0;

/** Each method sends a call, and settles with its answer. */
export function hostOf<Actions extends object>(): Actions {
  async function call(action: keyof Actions, ...args: unknown[]): Promise<unknown> {
    // JSON would turn a last argument that is left out into null.
    const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
    const { result, error } = await new Promise<Answer>((resolve) => {
      waiting.set(++lastId, resolve);
      editor.postMessage({ id: lastId, action, args: given } satisfies Call<Actions>);
    });
    if (error !== undefined) throw new Error(error);
    return result;
  }
  return new Proxy({} as Actions, { get: (_, action) => call.bind(null, action as keyof Actions) });
}

/** Calls are answered only once the page listens. `onNews` gets all else that the host sends. */
export function listenToHost(onNews: (news: never) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<{ type: string }>) => {
    if (data.type !== "answer") return onNews(data as never);
    const answer = data as Answer;
    waiting.get(answer.id)?.(answer);
    waiting.delete(answer.id);
  });
}
