// A trigger's whole text as a read-only document.

import * as vscode from "vscode";
import type { Trigger } from "../../shared/features/triggers/protocol";
import type { Server } from "../server/server";
import { t } from "../l10n";

const SCHEME = "tiller-trigger";

export function serveTriggerDocuments(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent({ query: triggerId }) {
      return contentOf((await server.request("trigger/get", { triggerId })).trigger);
    },
  });
}

export async function showTrigger(triggerId: string): Promise<void> {
  await vscode.window.showTextDocument(
    vscode.Uri.from({ scheme: SCHEME, path: `Trigger ${triggerId}.txt`, query: triggerId }),
  );
}

/**
 * Includes only fields that never change, because the editor caches the document. The tree shows the trigger's fate.
 */
function contentOf({ source, threadId, type, sender, url, project, receivedAt, text }: Trigger): string {
  const received = new Date(receivedAt).toLocaleString(vscode.env.language);
  const head = [
    [t("Source"), source],
    [t("Thread"), threadId],
    [t("Type"), type],
    [t("From"), sender],
    [t("Link"), url],
    [t("Project"), project],
    [t("Received"), received],
  ];
  const lines = head.flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  return [...lines, "", text].join("\n");
}
