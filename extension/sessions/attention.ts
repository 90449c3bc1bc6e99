import * as vscode from "vscode";
import type { SessionSummary } from "../../shared/protocol/session";
import { count, describeRequest } from "../../shared/state/wording";
import type { ChatView } from "../chat/chat-view";
import { withoutLinks } from "../notify";
import type { SessionList } from "./session-list";

const MAX_NOTIFICATION_CHARACTERS = 200;

/** An approval that the user cannot see raises a badge, and one notification. Neither takes the focus. */
export function raiseAttention(
  sessions: SessionList,
  chat: ChatView,
  badged: vscode.TreeView<unknown>,
): vscode.Disposable {
  const announced = new Set<string>();

  function update(): void {
    const hidden = sessions.waiting.filter(({ sessionId }) => !chat.isShowing(sessionId));
    // Setting no badge leaves the old number on show, and 0 clears it.
    badged.badge = { value: hidden.length, tooltip: `${count(hidden.length, "session")} waiting for you` };
    for (const session of hidden) {
      if (!session.approval || announced.has(session.approval.approvalId)) continue;
      announced.add(session.approval.approvalId);
      void announce(session, describeRequest(session.approval));
    }
  }
  return vscode.Disposable.from(sessions.onDidChange(update), chat.onDidChangeShown(update));
}

/** It offers no "Allow": that belongs on the card, which shows the whole command or diff. */
async function announce(session: SessionSummary, request: string): Promise<void> {
  const short =
    request.length > MAX_NOTIFICATION_CHARACTERS ? `${request.slice(0, MAX_NOTIFICATION_CHARACTERS)}…` : request;
  const choice = await vscode.window.showInformationMessage(withoutLinks(short), "Show");
  if (choice) await vscode.commands.executeCommand("tiller.openSession", session);
}
