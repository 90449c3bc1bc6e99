// Sends the user's decisions to the server, and tidies the editors afterwards.

import { relative, sep } from "node:path";
import * as vscode from "vscode";
import type { Resolution } from "../../shared/features/review/protocol";
import { describeSwitch } from "../../shared/features/review/wording";
import { isKind } from "../../shared/protocol/errors";
import type { SessionState } from "../../shared/protocol/session";
import { isOnDisk, realPathOf } from "../editor/paths";
import { t } from "../l10n";
import { confirm, whileBusy } from "../notify";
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

export class Decisions {
  /** Each entry is a session's id and a branch on which the user has agreed to apply that session's changes. */
  private readonly agreedBranches = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly changes: Changes,
    private readonly allChanges: AllChanges,
  ) {}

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
    const { files, unattributed = [] } = await own.read();
    await closeFileDiffs(
      sessionId,
      [...files, ...unattributed].map(({ path }) => path),
    );
    await this.allChanges.refresh();
    return true;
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
