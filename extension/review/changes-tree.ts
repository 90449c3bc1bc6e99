import { posix } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/protocol/diff";
import { describeLines, totalsOf } from "../../shared/state/wording";
import type { Changes } from "./changes";

export function showChangesTree(changes: Changes): vscode.Disposable {
  const view = vscode.window.createTreeView<ChangedFile>("tiller.changes", {
    treeDataProvider: {
      onDidChangeTreeData: changes.onDidChange,
      getChildren: () => changes.latest?.files ?? [],
      getTreeItem: itemOf,
    },
  });
  const listener = changes.onDidChange(() => {
    const { files = [], problem } = changes.latest ?? {};
    view.description = files.length ? describeLines(totalsOf(files)) : undefined;
    view.message = problem;
    void vscode.commands.executeCommand("setContext", "tiller.hasChanges", files.length > 0 || Boolean(problem));
  });
  return vscode.Disposable.from(view, listener);
}

function itemOf(file: ChangedFile): vscode.TreeItem {
  const folder = posix.dirname(file.path);
  const size = file.binary ? "binary" : describeLines(file);
  return {
    id: file.path,
    label: posix.basename(file.path),
    // For its file icon. Under the `file` scheme it would also get the marks of the user's own copy.
    resourceUri: vscode.Uri.from({ scheme: "tiller", path: `/${file.path}` }),
    description: [size, file.status !== "modified" && file.status, folder !== "." && folder]
      .filter(Boolean)
      .join(" · "),
    tooltip: `${file.path}, ${file.status}, ${size}`,
    command: { command: "tiller.reviewFile", title: "Review", arguments: [file] },
  };
}
