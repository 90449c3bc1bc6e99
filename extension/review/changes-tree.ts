import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { describeChangedTests, describeCheck } from "../../shared/features/checks/wording";
import type { ChangedFile } from "../../shared/features/review/protocol";
import { describeLines, firstOf, totalsOf } from "../../shared/state/wording";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../l10n";
import type { Changes } from "./changes";
import type { ChangeSet } from "./session-changes";
import { SCHEME } from "./diff-uris";
import { groupByCommand, unattributedItemOf, type UnattributedRow } from "./unattributed";

type Row = ChangedFile | UnattributedRow;

const STATUSES = { added: t("added"), deleted: t("deleted"), renamed: t("renamed") };

export function showChangesTree(server: Server, changes: Changes): vscode.Disposable {
  const redraw = new vscode.EventEmitter<void>();
  let shown = rowsOf(changes.latest);
  const view = vscode.window.createTreeView<Row>("tiller.changes", {
    treeDataProvider: {
      onDidChangeTreeData: redraw.event,
      getChildren: (row) => {
        if (!row) return shown;
        return "children" in row ? row.children : [];
      },
      getTreeItem: (row) =>
        "hunks" in row ? itemOf(row) : unattributedItemOf(row, changes.latest?.session.sessionId ?? ""),
    },
  });
  return vscode.Disposable.from(
    view,
    redraw,
    changes.onDidChange(() => {
      const files = changes.latest?.files ?? [];
      view.description = files.length ? describeLines(totalsOf(files)) : undefined;
      view.message = changes.latest && messageOf(changes.latest);
      // Unchanged rows are not redrawn, because the editor drops a click that comes during a redraw.
      const rows = rowsOf(changes.latest);
      if (isDeepStrictEqual(rows, shown)) return;
      shown = rows;
      redraw.fire();
    }),
    view.onDidChangeCheckboxState(({ items }) => {
      const sessionId = changes.latest?.session.sessionId ?? "";
      for (const [row, state] of items) {
        const { path, after } = row as ChangedFile;
        const viewed = state === vscode.TreeItemCheckboxState.Checked;
        server.request("diff/markViewed", { sessionId, path, after, viewed }).catch(reportError);
      }
    }),
  );
}

function rowsOf(changes: ChangeSet | undefined): Row[] {
  return [...(changes?.files ?? []), ...groupByCommand(changes?.unattributed ?? [])];
}

function messageOf({
  problem,
  isSince,
  files,
  commits,
  switched,
  checks,
  changedTests,
}: ChangeSet): string | undefined {
  if (problem) return problem;
  if (isSince)
    return files.length ? t("Only what changed since your comments.") : t("Nothing has changed since your comments.");
  const withCommits =
    commits.length > 0 &&
    t("With {0}: {1}", tCount(commits.length, "{0} commit", "{0} commits"), firstOf(commits, 3).join("; "));
  const parts = [
    switched ? describeSwitch(switched) : withCommits,
    ...(files.length ? checks.map(describeCheck) : []),
    changedTests.length > 0 && describeChangedTests(changedTests),
  ];
  return parts.filter(Boolean).join(" · ") || undefined;
}

export function describeSwitch({ from, to }: NonNullable<ChangeSet["switched"]>): string {
  return t("This work began on {0}, and your folder is now on {1}.", from, to);
}

export function describeFile(file: ChangedFile): string {
  const { binary, added, removed, status, oldPath, modeChange } = file;
  const parts = [
    binary ? t("binary") : added + removed > 0 && describeLines(file),
    oldPath ? t("from {0}", oldPath) : status !== "modified" && STATUSES[status],
    modeChange,
  ];
  return parts.filter(Boolean).join(" · ");
}

function itemOf(file: ChangedFile): vscode.TreeItem {
  const folder = posix.dirname(file.path);
  const { Checked, Unchecked } = vscode.TreeItemCheckboxState;
  return {
    id: file.path,
    contextValue: "file",
    label: posix.basename(file.path),
    // The URI gives the row its file icon. With the `file` scheme it would also get the decorations of the user's own
    // copy.
    resourceUri: vscode.Uri.from({ scheme: SCHEME, path: `/${posix.basename(file.path)}` }),
    description: [describeFile(file), folder !== "." && folder].filter(Boolean).join(" · "),
    tooltip: `${file.path}, ${describeFile(file)}`,
    checkboxState: {
      state: file.viewed ? Checked : Unchecked,
      tooltip: t("Viewed"),
      accessibilityInformation: { label: t("Viewed") },
    },
    command: { command: "tiller.reviewFile", title: t("Review"), arguments: [file] },
  };
}
