import { editor, createHostProxy } from "../../page/webview/host";
import type { ChatActions, Options } from "../messages";

/** The webview's own state, which survives a reload. What the user has typed is in the drafts. */
interface PageState {
  sessionId?: string;
  scopeOfNewChat?: string;
  options?: Options;
}

export const host = createHostProxy<ChatActions>();

export function loadPageState(): PageState {
  return editor.getState() ?? {};
}

export function savePageState(changes: PageState): void {
  editor.setState({ ...loadPageState(), ...changes });
}
