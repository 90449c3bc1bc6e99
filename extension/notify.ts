import * as vscode from "vscode";
import { messageOf } from "../shared/protocol/errors";

/** A notification turns `[label](command:…)` into a link, and its text may come from a model or a file's name. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function reportError(error: unknown): void {
  void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
}

/** A native dialog with one button besides Cancel. */
export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  const options = { modal: true, detail: withoutLinks(detail) };
  return (await vscode.window.showWarningMessage(withoutLinks(question), options, button)) === button;
}
