// Lets the user recover a damaged store. No server can start on one, so the command line does the work.

import type * as vscode from "vscode";
import { choose, inform, reportError, withProgress, type Commands } from "../notify";
import { t } from "../l10n";
import { runTiller } from "./daemon";
import type { Server } from "./server";

export function recoveryCommands(server: Server, launcher: string): Commands {
  return { "tiller.recoverStore": () => recover(server, launcher) };
}

/** Offers recovery once if a running server finds damage. If the server cannot start, the chat's banner offers it. */
export function offerRecovery(server: Server, launcher: string): vscode.Disposable {
  let isOffered = false;
  return server.onDidFindDamage(() => {
    if (isOffered) return;
    isOffered = true;
    inform(t("The file that holds Tiller's sessions is damaged."), t("Recover…"))
      .then((pressed) => (pressed ? recover(server, launcher) : undefined))
      .catch(reportError);
  });
}

async function recover(server: Server, launcher: string): Promise<void> {
  const restore = t("Restore Backup");
  const pressed = await choose(
    t("Replace the file that holds your sessions?"),
    t(
      "The latest backup has your sessions as they were when it was made. Starting fresh leaves no sessions. Either way the current file is moved to the backups folder, and your settings and project files stay as they are.",
    ),
    [restore, t("Start Fresh")],
  );
  if (!pressed) return;
  const args = ["store", pressed === restore ? "restore" : "reset"];
  const outcome = await withProgress(t("Recovering…"), runTiller(launcher, args));
  // The sessions being shown may no longer exist, so the views are reset as after a switch to another server.
  server.switchTo(server.endpoint);
  void inform(outcome.trim());
}
