// Commands and notifications for Tiller's trash, which keeps the files and commits of removed worktrees.

import { basename } from "node:path";
import * as vscode from "vscode";
import { commitsIn, filesIn } from "../../shared/features/worktrees/describe-trash";
import type { TrashEntry } from "../../shared/features/worktrees/trash";
import { firstOf } from "../../shared/state/wording";
import { confirm, inform, reportError, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../l10n";

export function trashCommands(server: Server): Commands {
  return {
    async "tiller.restoreFromTrash"() {
      const { items } = await server.request("trash/list", {});
      if (!items.length) {
        void inform(t("Tiller's trash is empty."));
        return;
      }
      const picked = await vscode.window.showQuickPick(items.map(rowOf), {
        title: t("Restore from Trash"),
        placeHolder: t("What existed only in a removed worktree is kept for 30 days. No file is overwritten."),
        matchOnDetail: true,
      });
      if (picked) await restore(server, picked.entry);
    },
  };
}

/** Says what a removal has moved to the trash, with a way to undo that. */
export function reportTrashed(server: Server, entries: TrashEntry[]): void {
  const [entry, second] = entries;
  if (!entry) return;
  const text = second
    ? t("Files that existed only in {0} worktrees are in Tiller's trash for 30 days.", entries.length)
    : t("Moved to Tiller's trash for 30 days, as only the worktree had it: {0}.", contentsOf(entry));
  inform(text, second ? t("Restore…") : t("Restore"))
    .then(async (isWanted) => {
      if (isWanted) await (second ? vscode.commands.executeCommand("tiller.restoreFromTrash") : restore(server, entry));
    })
    .catch(reportError);
}

async function restore(server: Server, entry: TrashEntry, folder?: string): Promise<void> {
  const { to, restored, skipped, branches, problems } = await withProgress(
    t("Restoring…"),
    server.request("trash/restore", { trashId: entry.trashId, to: folder }),
  );
  const done = [
    restored.length > 0 && t("Restored {0} to {1}.", tCount(restored.length, "{0} file", "{0} files"), to),
    branches.length > 0 && t("The commits are on {0}.", branches.join(", ")),
  ].filter(Boolean);
  if (done.length) void inform(done.join(" "));
  for (const problem of problems) reportError(problem);
  if (!skipped.length) return;

  const question = t("{0} has another version of {1}.", basename(to), tCount(skipped.length, "{0} file", "{0} files"));
  const detail = `${firstOf(skipped).join("\n")}\n\n${t("Nothing was overwritten. The saved versions stay in the trash.")}`;
  if (!(await confirm(question, detail, t("Restore to Another Folder…")))) return;
  const [other] = (await vscode.window.showOpenDialog({ canSelectFiles: false, canSelectFolders: true })) ?? [];
  if (other) await restore(server, entry, other.fsPath);
}

function rowOf(entry: TrashEntry): vscode.QuickPickItem & { entry: TrashEntry } {
  const time = new Date(entry.trashedAt).toLocaleString(vscode.env.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return {
    entry,
    label: entry.title || t("New chat"),
    description: `${basename(entry.repository)} · ${time}`,
    detail: contentsOf(entry),
  };
}

function contentsOf(entry: TrashEntry): string {
  const files = entry.fileCount > 0 && `${tCount(entry.fileCount, "{0} file", "{0} files")} (${filesIn(entry)})`;
  const commits = entry.bundles.length > 0 && tCount(commitsIn(entry), "{0} commit", "{0} commits");
  return [files, commits].filter(Boolean).join(", ");
}
