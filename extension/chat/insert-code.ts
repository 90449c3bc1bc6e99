import * as vscode from "vscode";
import { isOnDisk } from "../editor/paths";
import { t } from "../l10n";

export async function insertCode(code: string): Promise<void> {
  // No text editor is active while the chat is in a tab, and the output panel is a text editor too.
  const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (one) =>
      one && (isOnDisk(one.document.uri) || ["untitled", "vscode-notebook-cell"].includes(one.document.uri.scheme)),
  );
  if (!editor) {
    const document = await vscode.workspace.openTextDocument({ content: code });
    return void (await vscode.window.showTextDocument(document, vscode.ViewColumn.Beside));
  }
  // A snippet takes the indentation of the line that it lands on.
  if (!(await editor.insertSnippet(new vscode.SnippetString().appendText(code), editor.selection)))
    throw new Error(t("The editor did not take the code. The file may be read-only."));
}
