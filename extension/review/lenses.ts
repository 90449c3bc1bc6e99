// The review's buttons: those for a file at its top, and those for each hunk above it.

import * as vscode from "vscode";
import { revealHidden } from "../../shared/state/wording";
import { truncate } from "../../shared/util/truncate";
import { DISK_SCHEMES } from "../editor/paths";
import { t } from "../l10n";
import { isAllChangesVisible, type AllChanges } from "./all-changes";
import type { Changes } from "./changes";
import { SCHEME } from "./diff-uris";
import { hunksIn, isInOrdinaryEditor, type ShownHunk } from "./shown-hunks";

const MAX_TITLE = 30;

export function showLenses(changes: Changes, allChanges: AllChanges): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();

  function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    // A deleted file has only its old side to carry the buttons.
    const hunks = hunksIn(changes, document).filter(
      ({ changes: { isSince }, side, file }) => !isSince && (side === "after" || !file.after),
    );
    const [first] = hunks;
    if (!first) return [];
    const { session, files } = first.changes;
    const isOrdinary = isInOrdinaryEditor(document);
    const isInList = !isOrdinary && isAllChangesVisible();
    const top = isInList ? firstUnfoldedLine(first) : 0;
    const file = { sessionId: session.sessionId, path: first.file.path };

    const ofFile = [
      lens(top, `$(check-all) ${session.worktree ? t("Apply File") : t("Keep File")}`, "applyFile", { hunks }),
      lens(top, `$(discard) ${session.worktree ? t("Discard File") : t("Undo File")}`, "discardFile", { hunks }),
      isOrdinary && lens(top, `$(diff) ${t("Open Diff")}`, "reviewFile", { ...file, line: first.line }),
      !isInList &&
        files.length > 1 &&
        lens(
          top,
          `${t("File {0} of {1}", files.indexOf(first.file) + 1, files.length)} $(arrow-right)`,
          "nextChange",
          { document, line: Infinity },
          t("Go to the next file"),
        ),
      isInList &&
        allChanges.isBehind &&
        lens(
          top,
          `$(refresh) ${t("Refresh the List")}`,
          "reviewChanges",
          file,
          t("Files have been added or removed since this was opened."),
        ),
    ].filter((one) => one !== false);
    // The buttons for the file are also those for its only hunk, where the two would share a row.
    if (hunks.length === 1 && first.line === top) return ofFile;

    const isShared = hunks.some((shown) => shown.changes !== first.changes);
    const ofHunks = hunks.flatMap((shown, index) => {
      const { line, changes: own } = shown;
      const { sessionId, worktree, title } = own.session;
      const count = t("{0} of {1}", index + 1, hunks.length);
      const steps = [
        lens(line, `$(arrow-up) ${t("Previous")}`, "previousChange", { document, line }),
        lens(line, `$(arrow-down) ${t("Next")}`, "nextChange", { document, line }),
      ];
      return [
        lens(line, `$(check) ${worktree ? t("Apply") : t("Keep")}`, "applyHunk", { hunks: [shown] }),
        lens(line, `$(discard) ${worktree ? t("Discard") : t("Undo")}`, "discardHunk", { hunks: [shown] }),
        isOrdinary ? lens(line, count, "reviewFile", { ...file, sessionId, line }, t("Open Diff")) : lens(line, count),
        ...(hunks.length > 1 || files.length > 1 ? steps : []),
        ...(isShared
          ? [lens(line, t("From “{0}”", revealHidden(truncate(title, MAX_TITLE)).replaceAll("$(", "$ (")))]
          : []),
      ];
    });
    return [...ofFile, ...ofHunks];
  }

  return vscode.Disposable.from(
    changed,
    changes.onDidChange(() => changed.fire()),
    // An editor that loses the keyboard drops a request for lenses that it has yet to make.
    changes.chatFocus.event(({ hasFocus, isTyping }) => hasFocus && !isTyping && changed.fire()),
    allChanges.onDidChange(() => changed.fire()),
    vscode.window.onDidChangeActiveTextEditor(() => changes.all.some(({ files }) => files.length) && changed.fire()),
    vscode.languages.registerCodeLensProvider(
      [...DISK_SCHEMES, SCHEME].map((scheme) => ({ scheme })),
      { onDidChangeCodeLenses: changed.event, provideCodeLenses },
    ),
  );
}

function lens(line: number, title: string, command?: string, argument?: object, tooltip?: string): vscode.CodeLens {
  const range = new vscode.Range(line, 0, line, 0);
  return new vscode.CodeLens(range, {
    title,
    tooltip,
    command: command ? `tiller.${command}` : "",
    arguments: [argument],
  });
}

/** The diff of all files folds unchanged lines away, and with them any buttons above them. */
function firstUnfoldedLine({ line }: ShownHunk): number {
  const folding = vscode.workspace.getConfiguration("diffEditor.hideUnchangedRegions");
  const firstShown = line - folding.get("contextLineCount", 3);
  return firstShown >= folding.get("minimumLineCount", 3) ? firstShown : 0;
}
