import * as vscode from "vscode";

/** The text in the editor's language. Give it a literal, with `{0}` for each value: l10n/ is checked against those. */
export function t(text: string, ...values: (string | number)[]): string {
  return vscode.l10n.t(text, ...values);
}
