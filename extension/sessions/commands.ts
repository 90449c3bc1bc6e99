import * as vscode from "vscode";
import type { SessionSummary } from "../../shared/protocol/session";
import type { Server } from "../server/server";
import type { CurrentSession } from "./current-session";
import type { SessionList } from "./session-list";

/** The tree passes its row. From the palette, a command is for the current session. */
type SessionCommand = (row?: SessionSummary) => Promise<unknown>;

export function sessionCommands(
  server: Server,
  current: CurrentSession,
  sessions: SessionList,
): Record<string, SessionCommand> {
  async function open(sessionId: string | undefined): Promise<void> {
    await current.show(sessionId);
    await vscode.commands.executeCommand("tiller.openChat");
  }

  return {
    "tiller.newChat": () => open(undefined),
    "tiller.openSession": (row) => open(row?.sessionId),
    "tiller.moreSessions": () => sessions.loadMore(),

    async "tiller.stop"(row) {
      const sessionId = row?.sessionId ?? current.id;
      if (sessionId) await server.request("turn/cancel", { sessionId });
    },

    async "tiller.renameSession"(row) {
      const session = row ?? current.state;
      if (!session) return;
      const title = await vscode.window.showInputBox({ title: "Rename Session", value: session.title });
      if (title?.trim()) await server.request("session/update", { sessionId: session.sessionId, title: title.trim() });
    },
  };
}
