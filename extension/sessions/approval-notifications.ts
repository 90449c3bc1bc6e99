import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import type { SessionSummary } from "../../shared/protocol/session";
import { describeRequest } from "../../shared/state/wording";
import type { BoardPage } from "../board/board-page";
import type { Chats } from "../chat/chats";
import { inform, shortened } from "../notify";
import { t } from "../l10n";
import type { SessionList } from "./session-list";

/** An approval that the user cannot see raises one notification, which does not take the focus. */
export function notifyOfApprovals(sessions: SessionList, chat: Chats, board: BoardPage): vscode.Disposable {
  const announced = new Set<string>();

  function update(): void {
    for (const session of sessions.waiting) {
      const { sessionId, kind, title, approval } = session;
      // The Router's conversation and the board show the approval cards of all workers.
      const isSeen =
        chat.isShowing(sessionId) || (kind === "worker" && (chat.isShowing(ROUTER_ID) || board.isShowing()));
      if (!approval || isSeen || announced.has(approval.approvalId)) continue;
      announced.add(approval.approvalId);
      void announce(session, describeRequest(approval, kind === "worker" ? t("The worker “{0}”", title) : undefined));
    }
  }
  return vscode.Disposable.from(sessions.onDidChange(update), chat.onDidChangeVisible(update));
}

/** The notification has no "Allow" button, because only the card shows the whole command or diff. */
async function announce(session: SessionSummary, request: string): Promise<void> {
  if (await inform(shortened(request), t("Show")))
    await vscode.commands.executeCommand(
      session.kind === "worker" ? "tiller.openRouter" : "tiller.openSession",
      session,
    );
}
