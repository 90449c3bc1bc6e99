import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import type { Chats } from "../chat/chats";
import { t } from "../l10n";
import type { UnseenTurns } from "../sessions/unseen-turns";
import type { NeedList } from "./need-list";

/**
 * Counts what waits for the user, on Tiller's icon and in the status bar. The editor shows a webview's badge only once
 * that view has been opened, so the icon alone would stay blank after a reload.
 */
export function showWaitingCount(needs: NeedList, unseen: UnseenTurns, chats: Chats): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("tiller.waiting", vscode.StatusBarAlignment.Left);
  item.name = t("Needs You");

  function update(): void {
    // What is on the screen is not counted: an approval's card, and the changes of a chat that is showing.
    const unanswered = needs.items.filter(({ approval, kind, sessionId = "" }) =>
      approval ? !chats.isAsking(approval.approvalId) : kind !== "review" || !chats.isShowing(sessionId),
    );
    // A turn that has left something to review counts once, and so do the workers that report to the Router.
    const unread = [...unseen.ids].filter((id) =>
      id === ROUTER_ID ? !unanswered.length : !unanswered.some(({ sessionId }) => sessionId === id),
    );
    const value = unanswered.length + unread.length;
    const tooltip = t("{0} waiting for you", value);
    chats.showWaiting({ value, tooltip }, [...unseen.ids]);
    item.command = unanswered.length ? "tiller.showNeeds" : "tiller.searchSessions";
    item.text = `$(bell-dot) ${t("Tiller: {0} waiting", value)}`;
    item.tooltip = tooltip;
    item.accessibilityInformation = { label: `Tiller: ${tooltip}` };
    if (value) item.show();
    else item.hide();
  }
  return vscode.Disposable.from(
    item,
    needs.onDidChange(update),
    unseen.onDidChange(update),
    chats.onDidChangeVisible(update),
  );
}
