import * as vscode from "vscode";

/** How a tree shows a status. */
export interface Look {
  words: string;
  icon: string;
  color?: string;
}

export function iconOf({ icon, color }: Omit<Look, "words">): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined);
}
