// The editor hears of a change on disk from its file watcher, up to a second late.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

const LOOK_EVERY_MS = 15;
/** A file that the watcher leaves out is not reloaded until its tab gets the focus. */
const WATCHER_PATIENCE_MS = 2500;

/** Waits until the document has what is on disk. False if the user typed first, after which it never reloads. */
export async function untilReloaded(document: vscode.TextDocument): Promise<boolean> {
  const { uri, encoding } = document;
  const onDisk = withUnixEndings(await vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), { encoding }));
  let version: number | undefined;
  for (const deadline = Date.now() + WATCHER_PATIENCE_MS; Date.now() < deadline; await sleep(LOOK_EVERY_MS)) {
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
