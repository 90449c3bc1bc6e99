// Waits for an open document to pick up a change on disk, which the editor's file watcher reports up to a second late.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

const POLL_MS = 15;
/** The wait has a limit, because a file that the watcher excludes is not reloaded until its tab gets the focus. */
const WATCHER_TIMEOUT_MS = 2500;

/**
 * Waits until the document matches the disk. Returns false if the user typed first, because a dirty document never
 * reloads.
 */
export async function waitForReload(document: vscode.TextDocument): Promise<boolean> {
  const { uri, encoding } = document;
  const onDisk = withUnixEndings(await vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), { encoding }));
  let version: number | undefined;
  for (const deadline = Date.now() + WATCHER_TIMEOUT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    if (document.isClosed || (version !== document.version && withUnixEndings(document.getText()) === onDisk))
      return true;
    if (document.isDirty) return false;
    version = document.version;
  }
  if (document.isDirty) return false;
  if (vscode.window.activeTextEditor?.document === document)
    await vscode.commands.executeCommand("workbench.action.files.revert");
  return true;
}

/** A document has one kind of line ending, whatever its file has. */
function withUnixEndings(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
