import * as vscode from "vscode";
import { noteItem, WARNING } from "../tree-items";
import type { Server } from "../server/server";
import { t } from "../l10n";
import type { ProjectInitiative } from "./project-initiative";
import { rowsOf, type Row } from "./rows";

export function showInitiativeTree(server: Server, initiative: ProjectInitiative): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();

  function topRows(): Row[] {
    server.connectUnlessDown();
    const failure = server.status.kind === "down" ? server.status.reason : initiative.failure;
    if (failure) return [noteItem(failure, WARNING)];
    return initiative.status ? rowsOf(initiative.status) : [noteItem(t("Loading…"), { icon: "loading~spin" })];
  }

  const view = vscode.window.createTreeView<Row>("tiller.initiative", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (row) => (row ? row.children : topRows()),
      getTreeItem: (row) => row,
    },
  });

  function update(): void {
    const { options, inbox = [] } = initiative.status ?? {};
    const unread = options?.enabled ? inbox.filter(({ isRead }) => !isRead).length : 0;
    // The count goes in the title, because a collapsed view shows no description.
    view.title = unread ? t("Initiative ({0})", unread) : t("Initiative");
    changed.fire();
  }

  return vscode.Disposable.from(
    changed,
    view,
    initiative.onDidChange(update),
    server.onDidChangeStatus(update),
    // The server sends no notification when the daily budget renews.
    view.onDidChangeVisibility(initiative.loadSoon),
  );
}
