import * as vscode from "vscode";
import type { OfWorkspace } from "../shared/protocol/spec";
import { t } from "./words";

/** Where this window's sessions work. With no folder open, the server gives each a scratch folder. */
export function projectFolder(): string | undefined {
  return projectFolders()[0];
}

export function requireFolder(): string {
  const folder = projectFolder();
  if (folder) return folder;
  throw new Error(t("This is for a project. Open a folder first."));
}

export function projectFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).flatMap(({ uri }) => (uri.scheme === "file" ? uri.fsPath : []));
}

export function wantsWorktree(): boolean {
  return projectFolder() !== undefined && vscode.workspace.getConfiguration("tiller").get("autoWorktree", false);
}

/** Written where it takes effect: a workspace's own value would hide the user's. */
export async function setWantsWorktree(isOn: boolean): Promise<void> {
  const settings = vscode.workspace.getConfiguration("tiller");
  await settings.update("autoWorktree", isOn, settings.inspect("autoWorktree")?.workspaceValue === undefined);
}

/** For the `when` clauses of package.json, as `tiller.NAME`. */
export function setContext(values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values))
    void vscode.commands.executeCommand("setContext", `tiller.${name}`, value);
}

/** This window's folders, as a method names them. */
export function workspace(): OfWorkspace {
  const [cwd, ...roots] = projectFolders();
  return { cwd, roots };
}
