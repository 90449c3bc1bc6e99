import * as vscode from "vscode";
import type { OfWorkspace } from "../shared/protocol/spec";
import { t } from "./l10n";

/** Where this window's sessions work. With no folder open, the server gives each a scratch folder. */
export function projectFolder(): string | undefined {
  return projectFolders()[0];
}

export function requireFolder(): string {
  const folder = projectFolder();
  if (folder) return folder;
  throw new Error(t("This command needs a project. Open a folder first."));
}

export function projectFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).flatMap(({ uri }) => (uri.scheme === "file" ? uri.fsPath : []));
}

/** The choice that is being saved. It must hold for a message that is sent meanwhile. */
let savingChoice: { isOn: boolean } | undefined;

export function wantsWorktree(): boolean {
  if (projectFolder() === undefined) return false;
  return savingChoice?.isOn ?? vscode.workspace.getConfiguration("tiller").get("autoWorktree", false);
}

/** Writes the workspace's value if it has one, because that overrides the user's. Otherwise it writes the user's. */
export async function setWantsWorktree(isOn: boolean): Promise<void> {
  const settings = vscode.workspace.getConfiguration("tiller");
  const choice = { isOn };
  savingChoice = choice;
  try {
    await settings.update("autoWorktree", isOn, settings.inspect("autoWorktree")?.workspaceValue === undefined);
  } finally {
    if (savingChoice === choice) savingChoice = undefined;
  }
}

/** Sets context keys for the `when` clauses in package.json, each as `tiller.NAME`. */
export function setContext(values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values))
    void vscode.commands.executeCommand("setContext", `tiller.${name}`, value);
}

/** This window's folders, as the parameters that protocol methods take. */
export function workspace(): OfWorkspace {
  const [cwd, ...roots] = projectFolders();
  return { cwd, roots };
}
