import { updateView, type SessionView } from "../../../shared/state/view";
import { createStore } from "../../page/webview/store";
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

const store = createStore<ChatState>({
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
});

export const { use: useChat, attempt } = store;

export function setChat(changes: Partial<ChatState>): void {
  if (changes.options) saveUnsent({ options: changes.options });
  store.set(changes);
}

export function changeView(change: (view: SessionView) => SessionView): void {
  const { view } = store.get();
  if (view) setChat({ view: change(view) });
}

export function receive(message: News): void {
  switch (message.type) {
    case "surroundings":
      return setChat(message.changes);
    case "session":
      return setChat({ view: message.update && updateView(store.get().view ?? null, message.update) });
    case "reading":
      return setChat({ reading: message.reading });
    case "intent":
      return message.intent === "setUp" ? setChat({ isSettingUp: true }) : focusComposer();
  }
}

/** For when the control that had the focus is gone. It never takes the focus from anything else. */
export function recoverFocus(): void {
  const isLost = document.activeElement === document.body || document.activeElement?.matches(":disabled");
  if (document.hasFocus() && isLost) focusComposer();
}

function focusComposer(): void {
  setChat({ focusRequests: store.get().focusRequests + 1 });
}
