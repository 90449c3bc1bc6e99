import * as vscode from "vscode";
import type { SessionSummary } from "../../shared/protocol/session";
import { revealHidden } from "../../shared/state/wording";
import { t } from "../l10n";
import { inform, shortened } from "../notify";
import type { UnseenTurns } from "./unseen-turns";

/** A turn that ends out of sight raises one notification, which does not take the focus. */
export function notifyOfEndedTurns(unseen: UnseenTurns): vscode.Disposable {
  return unseen.onDidEnd(async (session) => {
    const command = session.kind === "worker" ? "tiller.openRouter" : "tiller.openSession";
    if (await inform(shortened(describeEnd(session)), t("Show")))
      await vscode.commands.executeCommand(command, session);
  });
}

function describeEnd({ kind, status, title }: SessionSummary): string {
  if (kind === "router") return status === "idle" ? t("Tiller has answered.") : t("Tiller could not answer.");
  const name = revealHidden(title);
  return status === "idle" ? t("Tiller has finished “{0}”.", name) : t("Tiller could not finish “{0}”.", name);
}
