import type { SessionUpdate } from "../../../shared/client/follow";
import type { Result } from "../../../shared/protocol/methods";
import { updateView, type SessionView } from "../../../shared/state/view";
import { createStore } from "../../page/webview/store";
import type { ExtensionMessage, Options, ReaderPage, ExtensionState } from "../messages";
import { host, loadPageState, savePageState } from "./host";

type Board = Result<"board/list">;

export interface ChatState extends ExtensionState {
  /** Null for a new chat, and undefined until the extension has sent the session. */
  view: SessionView | null | undefined;
  /** The pickers' values for a new chat. */
  options: Options;
  /** True once the extension has sent the initial state. */
  isLoaded: boolean;
  /** With `workspace`, the form opens with the field for a workspace id. */
  isSettingUp: boolean | "workspace";
  isInHistory: boolean;
  areNeedsOpen: boolean;
  /** A counter. Each increment moves the focus to the composer. */
  focusRequests: number;
  /** Set only in the reader tab, which shows this page and no session. */
  readerPage?: ReaderPage;
  /** Set on the board, and in the Router's conversation. */
  board?: Board;
  /** The tasks that the board offers for landing. */
  toLand?: string[];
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
  options: loadPageState().options ?? {},
  isLoaded: false,
  isSettingUp: false,
  isInHistory: false,
  areNeedsOpen: false,
  needs: [],
  unseen: [],
  sessionsVersion: 0,
  rewind: null,
  focusRequests: 0,
  error: null,
});

export const { get: getChat, use: useChat, attempt } = store;

export function setChat(changes: Partial<ChatState>): void {
  if (changes.options) savePageState({ options: changes.options });
  store.set(changes);
}

export function changeView(change: (view: SessionView) => SessionView): void {
  const { view } = store.get();
  if (view) setChat({ view: change(view) });
}

export function receive(message: ExtensionMessage): void {
  switch (message.type) {
    case "extensionState":
      if (store.get().rewind && message.changes.rewind === null && document.hasFocus()) focusComposer();
      return setChat(message.changes);
    case "session":
      rememberSession(message.update);
      return setChat({ view: message.update && updateView(store.get().view ?? null, message.update) });
    case "readerPage":
      return setChat({ readerPage: message.readerPage });
    case "board":
      return setChat({ board: keepingUnchanged(store.get().board, message.board) });
    case "land":
      return setChat({ toLand: message.sessionIds });
    case "intent":
      setChat({ isInHistory: message.intent === "history" });
      if (message.intent === "setUp") setChat({ isSettingUp: true });
      if (message.intent === "needs") setChat({ areNeedsOpen: true });
      if (message.intent === "type") focusComposer();
  }
}

/** After a reload the editor hands a tab's state to the extension, which opens this session in it again. */
function rememberSession(update: SessionUpdate | null): void {
  if (!update || update.type === "snapshot") savePageState({ sessionId: update?.snapshot.state.sessionId });
}

/** A task that has not changed keeps its identity, so that its row is not drawn again. */
function keepingUnchanged(before: Board | undefined, board: Board): Board {
  const known = new Map(before?.tasks.map((task) => [JSON.stringify(task), task]));
  return { ...board, tasks: board.tasks.map((task) => known.get(JSON.stringify(task)) ?? task) };
}

/** Focuses the composer if the focused control was removed or disabled. It never takes the focus from anything else. */
export function recoverFocus(): void {
  const isLost = document.activeElement === document.body || document.activeElement?.matches(":disabled");
  if (document.hasFocus() && isLost) focusComposer();
}

export function returnToChat(): void {
  setChat({ isInHistory: false });
  focusComposer();
}

export function focusComposer(): void {
  setChat({ focusRequests: store.get().focusRequests + 1 });
}

/** Sends a slash command, and leaves the message box as it is. */
export function sendCommand(text: string): Promise<boolean> {
  return host.send({ text });
}
