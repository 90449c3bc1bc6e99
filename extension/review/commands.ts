import * as vscode from "vscode";
import type { ChangedFile, Hunk } from "../../shared/features/review/protocol";
import { isKind } from "../../shared/protocol/errors";
import { firstOf } from "../../shared/state/wording";
import { confirm, inform, whileBusy, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t, tCount, translateMessage } from "../l10n";
import type { Changes } from "./changes";
import type { ChangeSet } from "./session-changes";
import { describeFile, describeSwitch } from "./changes-tree";
import { closeReviewedDiffs, showAll, showFile } from "./diff-documents";
import { firstLineOf, changedFileAt } from "./diff-uris";
import type { UnattributedRow } from "./unattributed";

type Action = "diff/apply" | "diff/discard";

export function reviewCommands(server: Server, changes: Changes): Commands {
  function withChanges(act: (changes: ChangeSet) => Promise<unknown>, isSince = false): () => Promise<void> {
    return async () => {
      const latest = await whileBusy(changes.read(isSince));
      if (latest.files.length) await act(latest);
      else if (!isSince) void inform(t("This session has no changes waiting."));
    };
  }

  /** Each entry is a session's id and a branch on which the user has agreed to apply that session's changes. */
  const agreedBranches = new Set<string>();

  /**
   * Asks for confirmation if the user's folder has switched branches since the work began. Returns false if they
   * cancel.
   */
  async function confirmBranch({ session, switched }: ChangeSet, detail = ""): Promise<boolean> {
    const key = `${session.sessionId} ${switched?.to}`;
    if (!switched || (!detail && agreedBranches.has(key))) return true;
    if (!(await confirm(describeSwitch(switched), detail, t("Apply on {0}", switched.to)))) return false;
    agreedBranches.add(key);
    return true;
  }

  /**
   * Sends the ids of the hunks that the user saw, because they have not agreed to anything that the agent changed
   * since.
   */
  async function decide(method: Action, hunks: Hunk[], before = changes.latest, isConfirmed = false): Promise<void> {
    if (!before || !hunks.length) return;
    const { sessionId, worktree } = before.session;
    // The user may have switched branches in a terminal since the view was drawn.
    if (method === "diff/apply" && worktree && !isConfirmed && !(await confirmBranch(await changes.read()))) return;
    try {
      await whileBusy(server.request(method, { sessionId, confirm: true, hunkIds: hunks.map(({ hunkId }) => hunkId) }));
    } catch (error) {
      if (!isKind(error, "conflict") || !error.conflicts?.length || method !== "diff/apply" || !worktree) throw error;
      const list = firstOf(error.conflicts.map(({ path, reason }) => `${path}: ${translateMessage(reason)}`)).join(
        "\n",
      );
      if (
        await confirm(
          t("Nothing was applied, because these changes conflict with yours."),
          list,
          t("Ask the Agent to Update"),
        )
      )
        await server.request("diff/update", { sessionId });
    } finally {
      await closeReviewedDiffs(before, await changes.read());
    }
  }

  /**
   * Lists the hunks of all files. `index` is the last one that starts at or before the cursor, and `isOn` says whether
   * the cursor is inside it.
   */
  function aroundCursor(): { positions: { file: ChangedFile; hunk: Hunk }[]; index: number; isOn: boolean } {
    const { files = [] } = changes.latest ?? {};
    const editor = vscode.window.activeTextEditor;
    const here = editor && changedFileAt(changes.latest, editor.document.uri)?.file;
    const cursor = editor?.selection.active.line ?? 0;
    const positions = files.flatMap((file) => file.hunks.map((hunk) => ({ file, hunk })));
    const startOf = (hunk: Hunk): number => Math.min(firstLineOf(hunk), (editor?.document.lineCount ?? 1) - 1);
    const index = here
      ? positions.findLastIndex(({ file, hunk }) =>
          file === here ? startOf(hunk) <= cursor : files.indexOf(file) < files.indexOf(here),
        )
      : -1;
    const position = positions[index];
    const isOn = Boolean(
      position &&
      position.file === here &&
      cursor <= Math.max(startOf(position.hunk), position.hunk.newStart + position.hunk.newLines - 2),
    );
    return { positions, index, isOn };
  }

  async function step(direction: 1 | -1): Promise<void> {
    const { positions, index, isOn } = aroundCursor();
    const position = positions.at(
      ((direction < 0 && !isOn ? index : index + direction) + positions.length) % positions.length,
    );
    const editor = vscode.window.activeTextEditor;
    const { latest } = changes;
    if (!position || !latest) {
      void inform(t("This session has no changes waiting."));
      return;
    }
    const line = firstLineOf(position.hunk);
    const match = editor && changedFileAt(latest, editor.document.uri);
    if (!editor || match?.file !== position.file || match.side !== "after")
      return showFile(latest, position.file, line);
    editor.selection = new vscode.Selection(line, 0, line, 0);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** A code lens passes its hunk. A keybinding passes nothing, and acts on the hunk at the cursor. */
  function onHunk(method: Action): (hunk?: Hunk) => Promise<void> {
    return async (hunk) => {
      const { positions, index, isOn } = aroundCursor();
      const target = hunk ?? (isOn ? positions[index]?.hunk : undefined);
      if (!target) throw new Error(t('The cursor is not on a change. Go to one with "Tiller: Next Change".'));
      await decide(method, [target]);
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
      ? await confirmBranch(latest, detail)
      : !session.worktree || (await confirm(question, detail, t("Apply")));
    if (isConfirmed) await decide("diff/apply", hunksOf(files), latest, true);
  });

  const discardAll = withChanges(async (latest) => {
    const { session, files } = latest;
    const which = tCount(files.length, "{0} file", "{0} files");
    const verb = session.worktree ? t("Discard") : t("Undo");
    const question = session.worktree
      ? t("Discard Tiller's changes to {0}?", which)
      : t("Undo Tiller's changes to {0}?", which);
    const note = session.worktree ? t("Your own files stay as they are.") : t("Your own edits are kept.");
    if (await confirm(question, `${listOf(files)}\n\n${note}`, verb))
      await decide("diff/discard", hunksOf(files), latest);
  });

  async function claim(row: UnattributedRow, owner: "agent" | "user"): Promise<void> {
    const paths = ("children" in row ? row.children : [row]).map(({ path }) => path);
    await server.request("diff/claim", { sessionId: changes.latest?.session.sessionId ?? "", paths, owner });
  }

  const applyFile = (file: ChangedFile): Promise<void> => decide("diff/apply", file.hunks);
  const discardFile = (file: ChangedFile): Promise<void> => decide("diff/discard", file.hunks);

  return {
    "tiller.reviewChanges": withChanges(async (latest) => {
      await vscode.commands.executeCommand("tiller.changes.focus", { preserveFocus: true });
      await showAll(latest);
    }),
    "tiller.reviewSince": withChanges(showAll, true),
    "tiller.reviewFile": (file: ChangedFile & { line?: number }) =>
      changes.latest && showFile(changes.latest, file, file.line),
    "tiller.nextChange": () => step(1),
    "tiller.previousChange": () => step(-1),
    "tiller.applyHunk": onHunk("diff/apply"),
    "tiller.discardHunk": onHunk("diff/discard"),
    "tiller.applyFile": applyFile,
    "tiller.discardFile": discardFile,
    "tiller.applyAll": applyAll,
    "tiller.discardAll": discardAll,
    // Sessions that work in place get the same commands under other ids, because a command's title cannot vary.
    "tiller.keepFile": applyFile,
    "tiller.undoFile": discardFile,
    "tiller.keepAll": applyAll,
    "tiller.undoAll": discardAll,

    "tiller.claimForAgent": (row: UnattributedRow) => claim(row, "agent"),
    "tiller.claimForUser": (row: UnattributedRow) => claim(row, "user"),

    async "tiller.takeBack"() {
      const { session } = await changes.read(false);
      await whileBusy(server.request("diff/undo", { sessionId: session.sessionId, confirm: true }));
    },
  };
}

function hunksOf(files: ChangedFile[]): Hunk[] {
  return files.flatMap(({ hunks }) => hunks);
}

function listOf(files: ChangedFile[]): string {
  return firstOf(files.map((file) => `${file.path} (${describeFile(file)})`)).join("\n");
}
