import * as vscode from "vscode";
import type { Branch } from "../../shared/features/tree/protocol";
import { nameOfBranch } from "../../shared/state/wording";
import type { Reader } from "../chat/reader";
import { t } from "../l10n";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { Rewind } from "./rewind";

/** The commands for a conversation's branches, which are its forks and the parts that were rewound. */
export function conversationBranchCommands(
  server: Server,
  current: CurrentSession,
  rewind: Rewind,
  reader: Reader,
): Commands {
  /** Copies the conversation up to a message, which the user picks if none is given. */
  async function copy(method: "session/fork" | "session/clone", given?: { messageId?: string }): Promise<void> {
    const session = current.active;
    const { sessionId } = await session.require();
    const messageId = given?.messageId ?? (await pickMessage(sessionId));
    if (messageId) await session.show((await server.request(method, { sessionId, messageId })).sessionId);
  }

  async function pickMessage(sessionId: string): Promise<string | undefined> {
    const { items } = await server.request("session/messages", { sessionId });
    const rows = items.toReversed().map(({ messageId, role, text }) => ({
      messageId,
      label: text,
      description: role === "user" ? t("You") : "Tiller",
    }));
    return (await vscode.window.showQuickPick(rows, { placeHolder: t("The last message to copy") }))?.messageId;
  }

  return {
    "tiller.forkSession": (given?: { messageId?: string }) => copy("session/fork", given),
    "tiller.cloneSession": () => copy("session/clone"),

    async "tiller.readBranch"(branch: Branch) {
      const { sessionId, kind, isActive, branchId } = branch;
      // A rewound branch is named by the checkpoint at its end.
      const beforeSeq = kind === "rewound" ? Number(branchId.split("@").at(-1)) : undefined;
      const { markdown } = await server.request("session/export", { sessionId, beforeSeq });
      const open = { label: t("Switch to This Branch"), command: "tiller.openBranch", argument: branch };
      // An export starts with the session's title and date, which would only repeat the tab's title.
      const conversation = markdown.slice(Math.max(0, markdown.indexOf("\n## ")));
      const sections = [{ buttons: isActive ? undefined : [open] }, { markdown: conversation }];
      reader.show(() => ({ title: t("Branch: {0}", nameOfBranch(branch)), sections }));
    },

    async "tiller.openBranch"({ kind, sessionId, branchId }: Branch) {
      if (sessionId !== current.id) await current.show(sessionId);
      if (kind === "rewound") await rewind.ask(branchId, t("Go back to this branch?"));
      else await vscode.commands.executeCommand("tiller.openChat");
    },

    async "tiller.labelBranch"(branch?: Branch) {
      const { sessionId, label: value } = branch ?? (await current.require());
      const label = await vscode.window.showInputBox({ title: t("Label Branch"), value });
      if (label !== undefined) await server.request("session/update", { sessionId, label: label.trim() });
    },
  };
}
