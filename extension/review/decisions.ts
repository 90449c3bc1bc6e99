// Sends the user's decisions to the server, and tidies the editors afterwards.

import { relative, sep } from "node:path";
import * as vscode from "vscode";
import type { Resolution } from "../../shared/features/review/protocol";
import { describeSwitch } from "../../shared/features/review/wording";
import { isKind } from "../../shared/protocol/errors";
import type { SessionState } from "../../shared/protocol/session";
import { DisposableStore } from "../disposable-store";
import { isOnDisk, realPathOf } from "../editor/paths";
import { t } from "../l10n";
import { confirm, reportError, whileBusy } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { AllChanges } from "./all-changes";
import type { Changes } from "./changes";
import { closeFileDiffs } from "./diff-documents";
import type { ChangeSet } from "./session-changes";

export type Action = "diff/apply" | "diff/discard";

interface Options {
  /** The user has already agreed to the branch on which the changes are applied. */
  isConfirmed?: boolean;
  resolutions?: Resolution[];
}

export class Decisions extends DisposableStore {
  /** Each entry is a session's id and a branch on which the user has agreed to apply that session's changes. */
  private readonly agreedBranches = new Set<string>();
  /** The session of each decision since the user last went to another chat. An inline edit's is never the current one. */
  private decided: string[] = [];
  /** The file that the last decision has changed back, with the text that it had before. */
  private lastDiscard: { sessionId: string; document: vscode.TextDocument; text: string } | undefined;

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly changes: Changes,
    private readonly allChanges: AllChanges,
  ) {
    super();
    this.own(
      current.onDidUpdate((update) => {
        if (!update || update.type === "snapshot") this.decided = [];
      }),
      // If the editor's undo brings a change back, it must be under review again, or it would pass as the user's own.
      vscode.workspace.onDidChangeTextDocument(({ document, reason }) => {
        const { lastDiscard } = this;
        const isUndo = reason === vscode.TextDocumentChangeReason.Undo && lastDiscard?.document === document;
        if (isUndo && document.getText() === lastDiscard.text) this.takeBack(lastDiscard.sessionId).catch(reportError);
      }),
    );
  }

  /** Undoes the last decision of a session. With none named, that is the session of the last decision. */
  async takeBack(given?: string): Promise<void> {
    const sessionId = given ?? this.decided.at(-1) ?? (await this.current.require()).sessionId;
    this.lastDiscard = undefined;
    await whileBusy(this.server.request("diff/undo", { sessionId, confirm: true }));
    const index = this.decided.lastIndexOf(sessionId);
    if (index >= 0) this.decided.splice(index, 1);
  }

  /**
   * Asks for confirmation if the user's folder has switched branches since the work began. Returns false if they
   * cancel.
   */
  async confirmBranch({ session, switched }: ChangeSet, detail = ""): Promise<boolean> {
    const key = `${session.sessionId} ${switched?.to}`;
    if (!switched || (!detail && this.agreedBranches.has(key))) return true;
    if (!(await confirm(describeSwitch(switched), detail, t("Apply on {0}", switched.to)))) return false;
    this.agreedBranches.add(key);
    return true;
  }

  /**
   * Takes the ids of the hunks that the user saw, because they have not agreed to anything that the agent changed
   * since. Returns whether it was done.
   */
  async decide(action: Action, session: SessionState, hunkIds: string[], options: Options = {}): Promise<boolean> {
    const { sessionId, worktree } = session;
    const { isConfirmed, resolutions } = options;
    const own = this.changes.require(sessionId);
    const isApply = action === "diff/apply" && Boolean(worktree);
    await saveWorktreeFiles(session);
    // The user may have switched branches in a terminal since the view was drawn.
    if (isApply && !isConfirmed && !(await this.confirmBranch(await own.read()))) return false;
    const document = action === "diff/discard" && !worktree ? this.onlyDocumentOf(hunkIds) : undefined;
    const discard = document && { sessionId, document, text: document.getText() };
    try {
      await whileBusy(
        this.server.request(action, { sessionId, confirm: true, hunkIds, ...(resolutions && { resolutions }) }),
      );
    } catch (error) {
      const isConflict = isApply && !resolutions && isKind(error, "conflict") && error.conflicts?.length;
      if (!isConflict) void own.read().catch(() => undefined);
      if (!isConflict || !(await own.showConflicts(hunkIds))) throw error;
      await showChatOf(this.current, sessionId);
      return false;
    }
    this.decided.push(sessionId);
    this.lastDiscard = discard;
    const { files, unattributed = [] } = await own.read();
    await closeFileDiffs(
      sessionId,
      [...files, ...unattributed].map(({ path }) => path),
    );
    await this.allChanges.refresh();
    return true;
  }

  /** The open document that has all of these hunks, if there is one. */
  private onlyDocumentOf(hunkIds: string[]): vscode.TextDocument | undefined {
    return vscode.workspace.textDocuments.find(({ uri }) =>
      this.changes.at(uri).some(({ side, file }) => {
        const own = new Set(file.hunks.map(({ hunkId }) => hunkId));
        return side === "after" && hunkIds.every((hunkId) => own.has(hunkId));
      }),
    );
  }
}

/** Brings forward the chat of a session, and opens it in the sidebar if no chat has it. */
export async function showChatOf(current: CurrentSession, sessionId: string): Promise<void> {
  const session = current.find(sessionId);
  if (session) current.activate(session);
  else await current.showInSidebar(sessionId);
  await vscode.commands.executeCommand("tiller.openChat");
}

/** The review shows what the user has typed in the worktree. Once they act on it, the disk must have it too. */
export async function saveWorktreeFiles({ worktree }: SessionState): Promise<void> {
  if (!worktree) return;
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || !isOnDisk(document.uri)) continue;
    const path = realPathOf(document.uri);
    if (path.startsWith(worktree.path + sep) && !(await document.save()))
      throw new Error(t("Nothing was done, because {0} could not be saved.", relative(worktree.path, path)));
  }
}
