import { editor, createHostProxy } from "../../page/webview/host";
import type { ChatActions, Options } from "../messages";

/** The webview state that survives a reload. It holds only what the user has not sent yet. */
interface Unsent {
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
