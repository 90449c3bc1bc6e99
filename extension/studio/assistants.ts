import * as vscode from "vscode";
import type { Server } from "../server/server";
import { t } from "../l10n";

/**
 * Lets the user pick a session of the Global Assistant or, with `cwd`, of that project's manager. Undefined if they
 * cancel.
 */
export async function pickAssistantSession(server: Server, cwd?: string): Promise<string | undefined> {
  const { sessionId: active, sessions } = await server.request("assistant/open", { cwd });
  // There is nothing to choose if the only session is still empty.
  if (sessions.length <= 1 && !sessions[0]?.title) return active;
  const choices = sessions
    .toSorted((one, other) => Number(other.sessionId === active) - Number(one.sessionId === active))
    .map(({ sessionId, title }) => ({
      label: title || t("Untitled"),
      description: sessionId === active ? t("active") : undefined,
      params: { sessionId },
    }));
  const picked = await vscode.window.showQuickPick(
    [...choices, { label: `$(add) ${t("New session")}`, params: { isNew: true } }],
    { title: cwd ? t("Project Manager") : t("Global Assistant") },
  );
  return picked && (await server.request("assistant/open", { cwd, ...picked.params })).sessionId;
}
