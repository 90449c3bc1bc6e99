import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { isKind } from "../../shared/protocol/errors";
import { t } from "../l10n";
import { confirm } from "../notify";
import type { Server } from "../server/server";

/** Runs the thorough check of a model, and opens its report. With no `model`, it checks the main model. */
export async function checkModel(server: Server, model: string | undefined): Promise<void> {
  const name = model ?? (await server.request("model/list", {})).model;
  if (!name) return vscode.commands.executeCommand("tiller.setUpModel");
  const detail = t("This takes about a minute and 15,000 tokens, which cost a few cents on most models.");
  if (!(await confirm(t("Check {0} thoroughly?", name), detail, t("Check")))) return;

  const askId = randomUUID();
  const progress = {
    title: t("Checking the model…"),
    location: vscode.ProgressLocation.Notification,
    cancellable: true,
  };
  try {
    const { report } = await vscode.window.withProgress(progress, (_, token) => {
      token.onCancellationRequested(() => server.request("model/abort", { askId }));
      return server.request("server/doctor", { thorough: true, model: name, askId });
    });
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content: report });
    await vscode.window.showTextDocument(document);
  } catch (error) {
    if (!isKind(error, "cancelled")) throw error;
  }
}
