// Tells the server when the user opens the project or types. The server decides whether initiative may interrupt.

import * as vscode from "vscode";
import type { Chats } from "../chat/chats";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";
import type { ProjectInitiative } from "./project-initiative";

/** This is well below the time for which the server holds messages after a report of typing. */
const TYPING_EVERY_MS = 5000;

export function reportPresence(server: Server, initiative: ProjectInitiative, chat: Chats): vscode.Disposable {
  let typedAt = 0;

  /** Errors are ignored, because the user did not ask for this and the Initiative view already shows any problem. */
  function report(what: { opened: true } | { typing: true }): void {
    const cwd = projectFolder();
    if (cwd && server.status.kind === "connected")
      server.request("initiative/presence", { cwd, ...what }).catch(() => undefined);
  }

  function reportTyping(): void {
    if (!initiative.isOn || Date.now() - typedAt < TYPING_EVERY_MS) return;
    typedAt = Date.now();
    report({ typing: true });
  }

  return vscode.Disposable.from(
    server.onDidConnect(() => {
      typedAt = 0;
      report({ opened: true });
    }),
    chat.onDidType(reportTyping),
    // A document also changes by an agent or a formatter, but only the user moves the cursor by keyboard.
    vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
      if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) reportTyping();
    }),
  );
}
