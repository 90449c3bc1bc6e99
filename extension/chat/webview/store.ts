import { useSyncExternalStore } from "react";
import { messageOf } from "../../../shared/protocol/errors";
import { updateView, type SessionView } from "../../../shared/state/view";
import type { News, Options, Reading, Surroundings } from "../messages";
import { loadUnsent, saveUnsent } from "./host";

export interface ChatState extends Surroundings {
  /** Null is a new chat. Undefined is not known yet. */
  view: SessionView | null | undefined;
  /** What the pickers say for a new chat. */
  options: Options;
  /** The host has sent all that it has. */
  isLoaded: boolean;
  isSettingUp: boolean;
  /** Grows each time that the user asks for the composer. */
  focusRequests: number;
  /** Of a message that was rewound, on its way back to the composer. */
  returnedText?: string;
  /** In the reader, in place of a session. */
  reading?: Reading;
  /** Why the user's last action failed. */
  error: string | null;
}

let state: ChatState = {
  server: { kind: "connecting" },
  warnings: [],
  needsTrust: false,
  autoWorktree: null,
  selection: null,
  changes: null,
  view: undefined,
  options: loadUnsent().options ?? {},
  isLoaded: false,
  isSettingUp: false,
  focusRequests: 0,
  error: null,
};
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** A component is drawn again only when what it selects has changed. */
export function useChat<T>(select: (state: ChatState) => T): T {
  return useSyncExternalStore(subscribe, () => select(state));
}

export function setChat(changes: Partial<ChatState>): void {
  state = { ...state, ...changes };
  if (changes.options) saveUnsent({ options: changes.options });
  for (const listener of listeners) listener();
}

export function changeView(change: (view: SessionView) => SessionView): void {
  if (state.view) setChat({ view: change(state.view) });
}

export function receive(message: News): void {
  switch (message.type) {
    case "surroundings":
      return setChat(message.changes);
    case "session":
      return setChat({ view: message.update && updateView(state.view ?? null, message.update) });
    case "reading":
      return setChat({ reading: message.reading });
    case "intent":
      return setChat(message.intent === "setUp" ? { isSettingUp: true } : { focusRequests: state.focusRequests + 1 });
  }
}

/** For when the control that had the focus is gone. It never takes the focus from anything else. */
export function recoverFocus(): void {
  const isLost = document.activeElement === document.body || document.activeElement?.matches(":disabled");
  if (document.hasFocus() && isLost) setChat({ focusRequests: state.focusRequests + 1 });
}

/** For what the user set going: a failure is shown above the composer. */
export function attempt(action: Promise<unknown>): void {
  action.catch((error: unknown) => setChat({ error: messageOf(error) }));
}
