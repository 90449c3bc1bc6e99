import * as vscode from "vscode";
import { ListView, loadingRow } from "../dashboard/list-view";
import type { Server } from "../server/server";
import { t } from "../l10n";
import { projectFolder } from "../workspace";
import type { ProjectInitiative } from "./project-initiative";
import { rowsOf } from "./rows";

export function showInitiativeTree(server: Server, initiative: ProjectInitiative): vscode.Disposable {
  const list = new ListView("initiative", server, async () => {
    if (initiative.failure) throw new Error(initiative.failure);
    if (initiative.status) return rowsOf(initiative.status);
    return projectFolder() ? [loadingRow()] : [];
  });

  function update(): void {
    const { options, inbox = [] } = initiative.status ?? {};
    const unread = options?.enabled ? inbox.filter(({ isRead }) => !isRead).length : 0;
    // The count goes in the title, because a collapsed view shows no description.
    list.view.title = unread ? t("Initiative ({0})", unread) : t("Initiative");
    void list.load();
  }

  return vscode.Disposable.from(
    list,
    initiative.onDidChange(update),
    // The server sends no notification when the daily budget renews.
    list.view.onDidChangeVisibility(initiative.loadSoon),
  );
}
