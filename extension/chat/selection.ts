import * as vscode from "vscode";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { isOnDisk, pathOf } from "../editor/paths";
import type { Selection } from "./messages";

let lastActive: vscode.TextEditor | undefined;

/** While the user types in a chat's tab no text editor is active, so the last one counts for as long as it is visible. */
function selectingEditor(): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  lastActive = activeTextEditor ?? visibleTextEditors.find((editor) => editor === lastActive);
  return lastActive;
}

export function currentSelection(): Selection | null {
  const editor = selectingEditor();
  if (!editor || !isOnDisk(editor.document.uri) || editor.selection.isEmpty) return null;
  const { start, end } = editor.selection;
  // A selection of whole lines ends at the start of the next one.
  return {
    path: pathOf(editor.document.uri),
    startLine: start.line + 1,
    endLine: end.line + Number(end.character > 0),
  };
}

/** Reads from the editor's buffer, so unsaved text is sent as the user sees it. */
export function selectedText(): Attachment | undefined {
  const editor = selectingEditor();
  const selected = currentSelection();
  if (!editor || !selected) return undefined;
  const { path, ...lines } = selected;
  return { path, selection: { ...lines, text: editor.document.getText(editor.selection) } };
}
