import * as vscode from "vscode";

/** How a tree shows a status. */
export interface Look {
  words: string;
  icon: string;
  color?: string;
}

export const WARNING = { icon: "warning", color: "list.warningForeground" };
export const FAILED = { icon: "error", color: "list.errorForeground" };
export const PASSED = { icon: "pass", color: "testing.iconPassed" };

export function iconOf({ icon, color }: Omit<Look, "words">): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined);
}

/** A row that says something of its parent, stands in for an empty list, or runs a command. */
export function noteItem(
  label: string,
  look: Omit<Look, "words">,
  command?: string,
  argument?: object,
): vscode.TreeItem {
  const action = command ? { command, title: label, arguments: [argument] } : undefined;
  // Or a screen reader would read a row's tooltip in place of its label.
  return { label, tooltip: label, accessibilityInformation: { label }, iconPath: iconOf(look), command: action };
}
