import type * as vscode from "vscode";
import { DisposableStore } from "../disposable-store";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { AllChanges } from "./all-changes";
import { branchCommands } from "./branch-commands";
import type { Changes } from "./changes";
import { reviewCommands } from "./commands";
import { Comments } from "./comments";
import { Conflicts } from "./conflicts";
import { Decisions } from "./decisions";
import { serveDiffDocuments } from "./diff-documents";
import { Findings } from "./findings";
import { decorateHunks } from "./hunk-decorations";
import { showLenses } from "./lenses";
import { MessageForms } from "./message-forms";
import { RemovedLines } from "./removed-lines";

/** Puts together all that shows a session's changes in the editor, and the commands that act on them. */
export class Review extends DisposableStore {
  readonly commands: Commands;

  constructor(context: vscode.ExtensionContext, server: Server, current: CurrentSession, changes: Changes) {
    super();
    const allChanges = new AllChanges(server, changes, context.workspaceState);
    const decisions = new Decisions(server, current, changes, allChanges);
    const forms = new MessageForms(server, current, changes, context.workspaceState);
    const parts = [
      forms,
      new Comments(server, current, changes),
      new Findings(server, current, changes),
      new Conflicts(server, changes, decisions, context.globalStorageUri),
      new RemovedLines(changes),
    ];
    this.own(
      ...parts,
      allChanges,
      decisions,
      serveDiffDocuments(server, changes),
      decorateHunks(changes),
      showLenses(changes, allChanges),
    );
    this.commands = {
      ...Object.fromEntries(parts.flatMap(({ commands }) => Object.entries(commands))),
      ...branchCommands(server, current, forms),
      ...reviewCommands(changes, decisions, allChanges),
    };
  }
}
