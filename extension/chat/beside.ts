// What a chat in a tab opens would land in the chat's own editor group, and hide it. Locking that group would prevent
// this, but would also send every file that the user opens to a new group.

import * as vscode from "vscode";
import type { WebviewRequest } from "../page/messages";
import type { ChatActions } from "./messages";

export const CHAT_TAB = "tiller.chatTab";

const OPENS_AN_EDITOR =
  /^(openFile|openImage|previewProposal|review\w+|showRestoreDiff|readBranch|openBoard|openSettings)$/;
const ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];

/** If the request opens an editor, this first activates a group that shows no chat, and makes one if there is none. */
export async function stepAsideFor({ action, args }: WebviewRequest<ChatActions>): Promise<void> {
  if (!OPENS_AN_EDITOR.test(action === "run" ? String(args[0]) : action)) return;
  const other = vscode.window.tabGroups.all.find(({ activeTab }) => !isChatTab(activeTab));
  const ordinal = other && ORDINALS[other.viewColumn - 1];
  await vscode.commands.executeCommand(
    ordinal ? `workbench.action.focus${ordinal}EditorGroup` : "workbench.action.newGroupLeft",
  );
}

export function isChatTab(tab: vscode.Tab | undefined): boolean {
  return tab?.input instanceof vscode.TabInputWebview && tab.input.viewType.endsWith(CHAT_TAB);
}
