import * as vscode from "vscode";
import type { Params } from "../../shared/protocol/methods";
import type { SessionSummary } from "../../shared/protocol/session";
import { confirm, inform, whileBusy, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../l10n";
import { projectFolder } from "../workspace";
import type { CurrentSession } from "./current-session";
import { reportTrashed, trashCommands } from "./trash";

type Row = Partial<SessionSummary> | undefined;

const PRUNE_AGES = [
  { label: t("A day"), olderThan: "1d" },
  { label: t("A week"), olderThan: "7d" },
  { label: t("A month"), olderThan: "30d" },
  { label: t("A year"), olderThan: "365d" },
];

/** A command from the history gets the clicked row. From the palette, it acts on the current session. */
export function sessionCommands(server: Server, current: CurrentSession): Commands {
  async function open(sessionId: string | undefined): Promise<void> {
    await current.showInSidebar(sessionId);
    await vscode.commands.executeCommand("tiller.openChat");
  }

  async function update(row: Row, changes: Omit<Params<"session/update">, "sessionId">): Promise<void> {
    await server.request("session/update", { sessionId: await current.idOrCurrent(row), ...changes });
  }

  return {
    ...trashCommands(server),
    "tiller.newChat": () => open(undefined),
    "tiller.openSession": (row: Row) => open(row?.sessionId),
    "tiller.reviewSession": (row: Row) =>
      current.showInSidebar(row?.sessionId).then(() => vscode.commands.executeCommand("tiller.reviewChanges")),
    "tiller.pinSession": (row: Row) => update(row, { pinned: true }),
    "tiller.unpinSession": (row: Row) => update(row, { pinned: false }),
    "tiller.restoreSession": async (row: Row) =>
      server.request("session/archive", { sessionId: await current.idOrCurrent(row), archived: false }),

    async "tiller.stop"(row: Row) {
      const sessionId = row?.sessionId ?? current.id;
      if (sessionId) await server.request("turn/cancel", { sessionId });
    },

    async "tiller.renameSession"(row: Row) {
      const { sessionId, title: value } = row?.sessionId ? row : await current.require();
      const title = await vscode.window.showInputBox({ title: t("Rename Session"), value });
      if (title?.trim()) await update({ sessionId }, { title: title.trim() });
    },

    async "tiller.tagSession"(row: Row) {
      const { sessionId, tags } = (await server.request("session/get", { sessionId: await current.idOrCurrent(row) }))
        .state;
      const typed = await vscode.window.showInputBox({
        title: t("Tag Session"),
        prompt: t("Separate tags with commas."),
        value: tags.join(", "),
      });
      if (typed !== undefined)
        await update({ sessionId }, { tags: typed.split(/[,，、]/).filter((tag) => tag.trim()) });
    },

    async "tiller.archiveSession"(row: Row) {
      const sessionId = await current.idOrCurrent(row);
      const { work, trashed } = await server.request("session/archive", { sessionId });
      await current.find(sessionId)?.show(undefined);
      if (work.length) void inform(t("Archived. Its worktree stays, as it has {0}.", work.join("; ")));
      if (trashed) reportTrashed(server, [trashed]);
    },

    async "tiller.deleteSession"({ sessionId, title }: SessionSummary) {
      const question = t("Permanently delete “{0}”?", title || t("New chat"));
      const { work = [] } = await whileBusy(server.request("session/delete", { sessionId, dryRun: true }));
      const force = work.length > 0;
      const detail = [
        force &&
          t("Its worktree has {0}. That work goes to Tiller's trash, which keeps it for 30 days.", work.join("; ")),
        t("Its conversation and checkpoints are deleted. Your files stay as they are."),
      ];
      if (!(await confirm(question, detail.filter(Boolean).join("\n\n"), force ? t("Delete Anyway") : t("Delete"))))
        return;
      const { trashed = [] } = await server.request("session/delete", { sessionId, force, confirm: true });
      reportTrashed(server, trashed);
    },

    async "tiller.exportSession"(row: Row) {
      const { markdown: content } = await server.request("session/export", {
        sessionId: await current.idOrCurrent(row),
      });
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: "markdown", content }));
    },

    async "tiller.pruneSessions"() {
      const cwd = projectFolder();
      const { total, archived } = await server.request("session/stats", { cwd });
      const title = t("{0}, of which {1} archived", tCount(total, "{0} session", "{0} sessions"), archived);
      const picked = await vscode.window.showQuickPick(PRUNE_AGES, {
        title,
        placeHolder: t("Delete the archived ones that have been idle for…"),
      });
      if (!picked) return;
      const which = { cwd, olderThan: picked.olderThan };
      const { deleted: toDelete } = await server.request("session/prune", { ...which, dryRun: true });
      if (!toDelete.length) {
        void inform(t("No archived session is that old."));
        return;
      }
      const question = t(
        "Permanently delete {0}?",
        tCount(toDelete.length, "{0} archived session", "{0} archived sessions"),
      );
      if (!(await confirm(question, t("Sessions with work in their worktrees are kept."), t("Delete")))) return;
      const {
        deleted,
        kept,
        trashed = [],
      } = await withProgress(t("Deleting…"), server.request("session/prune", { ...which, confirm: true }));
      void inform(t("Deleted {0}, and kept {1}.", tCount(deleted.length, "{0} session", "{0} sessions"), kept.length));
      reportTrashed(server, trashed);
    },
  };
}
