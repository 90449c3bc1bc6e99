import * as vscode from "vscode";

/**
 * Calls the listener when the files that hold memories, agents and settings may have changed. The user's own are outside
 * the window's folders, so they are read again when one is saved here, and when the window gets the focus.
 */
export function watchConfigFiles(listener: () => void): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(
    "**/{.tiller/**,.hadamard/**,.claude/**,.mcp.json,.cursor/mcp.json}",
  );
  return vscode.Disposable.from(
    watcher,
    watcher.onDidCreate(listener),
    watcher.onDidChange(listener),
    watcher.onDidDelete(listener),
    vscode.workspace.onDidSaveTextDocument(({ fileName }) => {
      if (/\.(md|json)$/i.test(fileName)) listener();
    }),
    vscode.window.onDidChangeWindowState(({ focused }) => {
      if (focused) listener();
    }),
  );
}
