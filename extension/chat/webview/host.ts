import { editor, createHostProxy } from "../../page/webview/host";
import type { ChatActions, Options } from "../messages";

/** The webview state that survives a reload. It holds what the user has not sent yet, and to which session. */
interface Unsent {
  sessionId?: string;
  draft?: string;
  options?: Options;
}

export const host = createHostProxy<ChatActions>();

export function loadUnsent(): Unsent {
  return editor.getState() ?? {};
}

export function saveUnsent(changes: Unsent): void {
  editor.setState({ ...loadUnsent(), ...changes });
}
