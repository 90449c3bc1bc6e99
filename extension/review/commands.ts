import { posix } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/features/review/protocol";
import { describeFile } from "../../shared/features/review/wording";
import type { UnattributedFile } from "../../shared/protocol/file-changes";
import { firstOf } from "../../shared/state/wording";
import { t, tCount } from "../l10n";
import { confirm, inform, whileBusy, type Commands } from "../notify";
import type { AllChanges } from "./all-changes";
import { blockOf } from "./blocks";
import type { Changes } from "./changes";
import { saveWorktreeFiles, type Action, type Decisions } from "./decisions";
import { showFile } from "./diff-documents";
import { versionAt } from "./diff-uris";
import { moveCursor, Navigation, type Origin } from "./navigation";
import type { ListedFile } from "./panel";
import type { ChangeSet } from "./session-changes";
import { hunksIn, matchesIn, type ShownHunk } from "./shown-hunks";

/** What a command acts on. From the palette it gets nothing, and acts on the current session or on the editor. */
interface Target {
  sessionId?: string;
  /** A key that is pressed in a changed file means the session that has changed it. */
  ofEditor?: boolean;
  /** A lens passes the hunks that it stands for. */
  hunks?: ShownHunk[];
  /** A chat passes a file as it has listed it. */
  file?: ListedFile;
}

export function reviewCommands(changes: Changes, decisions: Decisions, allChanges: AllChanges): Commands {
  const navigation = new Navigation(changes);
  let isDecidingByKey = false;

  function withChanges(
    act: (changes: ChangeSet) => Promise<unknown>,
    isSince = false,
  ): (target?: Target) => Promise<void> {
    return async (target) => {
      const editor = target?.ofEditor ? vscode.window.activeTextEditor : undefined;
      const sessionId = editor ? sessionIn(editor) : target?.sessionId;
      const latest = await whileBusy(changes.require(sessionId).read(isSince));
      if (latest.files.length) await act(latest);
      else if (!isSince) void inform(t("This session has no changes waiting."));
    };
  }

  /** The session that has changed the editor's file. If several have, the cursor must say which. */
  function sessionIn({ document, selection }: vscode.TextEditor): string | undefined {
    const matches = matchesIn(changes, document);
    if (matches.length < 2) return matches[0]?.changes.session.sessionId;
    const shown = hunkAt(hunksIn(changes, document), selection.active.line);
    if (shown) return shown.changes.session.sessionId;
    throw new Error(t("Several chats have changed this file. Put the cursor on a change of the one that you mean."));
  }

  async function decideOn(action: Action, hunks: ShownHunk[]): Promise<boolean> {
    for (const own of new Set(hunks.map((shown) => shown.changes))) {
      if (own.isSince) throw new Error(t("Only what changed since your comments is shown. Show all changes first."));
      const hunkIds = hunks.flatMap((shown) => (shown.changes === own ? shown.hunk.hunkId : []));
      if (!(await decisions.decide(action, own.session, hunkIds))) return false;
    }
    return true;
  }

  function hunksInEditor(): { editor: vscode.TextEditor; hunks: ShownHunk[] } {
    const editor = vscode.window.activeTextEditor;
    const hunks = editor ? hunksIn(changes, editor.document) : [];
    if (editor && hunks.length) return { editor, hunks };
    throw new Error(t("This file has no changes waiting any more."));
  }

  async function decideAtCursor(action: Action): Promise<void> {
    // The list may not yet have what the user has just typed.
    const { document } = hunksInEditor().editor;
    for (const match of document.isDirty ? matchesIn(changes, document) : [])
      await changes.require(match.changes.session.sessionId).read();
    const { editor, hunks } = hunksInEditor();
    const cursor = editor.selection.active.line;
    // An edit of the cursor's line leaves the cursor on the line after it.
    const target = hunkAt(hunks, cursor) ?? (hunks.length === 1 ? hunkAt(hunks, cursor - 1) : undefined);
    if (target) {
      if (await decideOn(action, [target])) await navigation.goOnFrom(target, editor);
      return;
    }
    // The user must see a change before a key decides on it.
    moveCursor(editor, (hunks.find(({ line }) => line > cursor) ?? hunks[0])?.line ?? 0);
    vscode.window.setStatusBarMessage(t("Press the key again to decide on this change."), 4000);
  }

  function onHunk(action: Action): (target?: Target) => Promise<unknown> {
    return async (target) => {
      if (target?.hunks) return decideOn(action, target.hunks);
      // A key that repeats would decide on the next change before it is on the screen.
      if (isDecidingByKey) return undefined;
      isDecidingByKey = true;
      return decideAtCursor(action).finally(() => (isDecidingByKey = false));
    };
  }

  function onFile(action: Action): (target?: Target) => Promise<unknown> {
    return async ({ sessionId, hunks, file: seen } = {}) => {
      if (!seen) return decideOn(action, hunks ?? hunksInEditor().hunks);
      const { latest } = changes.require(sessionId);
      const file = latest?.files.find(({ path, after }) => path === seen.path && after === seen.after);
      if (!latest || !file) throw new Error(t("{0} has just changed. Look at it again.", seen.path));
      return decisions.decide(action, latest.session, idsOf([file]));
    };
  }

  const applyAll = withChanges(async (latest) => {
    const { session, files } = latest;
    const question = t("Apply the changes to {0} in your folder?", tCount(files.length, "{0} file", "{0} files"));
    const note = [
      session.turn && t("Tiller is still working."),
      t("Your own edits are kept. Nothing is staged or committed."),
    ]
      .filter(Boolean)
      .join(" ");
    const detail = `${listOf(files)}\n\n${note}`;
    const isConfirmed = latest.switched
      ? await decisions.confirmBranch(latest, detail)
      : !session.worktree || (await confirm(question, detail, t("Apply")));
    if (isConfirmed) await decisions.decide("diff/apply", session, idsOf(files), { isConfirmed });
  });

  const discardAll = withChanges(async ({ session, files }) => {
    const which = tCount(files.length, "{0} file", "{0} files");
    const verb = session.worktree ? t("Discard") : t("Undo");
    const question = session.worktree
      ? t("Discard Tiller's changes to {0}?", which)
      : t("Undo Tiller's changes to {0}?", which);
    const note = session.worktree
      ? t(
          "The files in your folder stay as they are. What you have edited in the worktree is discarded too, and Undo brings it all back.",
        )
      : t("Your own edits are kept.");
    if (await confirm(question, `${listOf(files)}\n\n${note}`, verb))
      await decisions.decide("diff/discard", session, idsOf(files));
  });

  return {
    "tiller.reviewChanges": withChanges((latest) => allChanges.show(latest)),
    "tiller.reviewSince": withChanges((latest) => allChanges.show(latest), true),
    "tiller.nextChange": (origin?: Origin) => navigation.step(1, origin),
    "tiller.previousChange": (origin?: Origin) => navigation.step(-1, origin),
    "tiller.applyHunk": onHunk("diff/apply"),
    "tiller.discardHunk": onHunk("diff/discard"),
    "tiller.applyFile": onFile("diff/apply"),
    "tiller.discardFile": onFile("diff/discard"),
    "tiller.applyAll": applyAll,
    "tiller.discardAll": discardAll,
    // Sessions that work in place get the same commands under other ids, because a command's title cannot vary.
    "tiller.keepAll": applyAll,
    "tiller.undoAll": discardAll,
    "tiller.takeBack": (target?: Target) => decisions.takeBack(target?.sessionId),
    "tiller.dismissReviewNote": ({ sessionId }: Target) => changes.require(sessionId).dismiss(),

    async "tiller.reviewFile"({ sessionId, path, line }: { sessionId: string; path: string; line?: number }) {
      const { latest } = changes.require(sessionId);
      const first = latest?.files.find((file) => file.path === path)?.hunks[0];
      if (latest && first) await showFile(latest, path, line ?? blockOf(first).start.after);
    },

    async "tiller.reviewUnattributed"({ sessionId, file }: { sessionId: string; file: UnattributedFile }) {
      const { path, command } = file;
      const sides = (["before", "after"] as const).map((side) =>
        versionAt({ sessionId, path, side, contentId: file[side] }),
      );
      const title = `${posix.basename(path)} (${t("Changed while “{0}” ran", command)})`;
      await vscode.commands.executeCommand("vscode.diff", ...sides, title);
    },

    async "tiller.landChanges"({ sessionId }: Target) {
      await saveWorktreeFiles((await changes.require(sessionId).read(false)).session);
      await vscode.commands.executeCommand("tiller.landSession", { sessionId });
    },
  };
}

function hunkAt(hunks: ShownHunk[], cursor: number): ShownHunk | undefined {
  return hunks.find(({ line, lastLine }) => line <= cursor && cursor <= lastLine);
}

function idsOf(files: ChangedFile[]): string[] {
  return files.flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId));
}

function listOf(files: ChangedFile[]): string {
  return firstOf(files.map((file) => `${file.path} (${describeFile(file)})`)).join("\n");
}
