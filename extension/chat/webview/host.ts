import { editor, hostOf } from "../../page/webview/host";
import type { ChatActions, Options } from "../messages";

/** What the editor keeps for the page across a reload: only things that the user has not sent yet. */
interface Unsent {
  draft?: string;
  options?: Options;
}

export const host = hostOf<ChatActions>();

export function loadUnsent(): Unsent {
  return editor.getState() ?? {};
}

export function saveUnsent(changes: Unsent): void {
  editor.setState({ ...loadUnsent(), ...changes });
}
