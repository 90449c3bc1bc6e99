import * as vscode from "vscode";

const POLL_MS = 5000;

/**
 * Calls the listener when the files that hold memories, agents and settings may have changed. It is also called every few
 * seconds while the window has the focus, because the editor watches neither the user's own folder nor a team server's.
 */
export function watchConfigFiles(listener: () => void): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(
    "**/{.tiller/**,.hadamard/**,.claude/**,.mcp.json,.cursor/mcp.json}",
  );
  const timer = setInterval(() => {
    if (vscode.window.state.focused) listener();
  }, POLL_MS);
  return vscode.Disposable.from(
    { dispose: () => clearInterval(timer) },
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
