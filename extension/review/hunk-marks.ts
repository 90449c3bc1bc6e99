// The buttons above each hunk, and in place its colour, in whichever editor shows it.

import * as vscode from "vscode";
import type { ChangedFile, Hunk } from "../../shared/features/review/protocol";
import { describeLines } from "../../shared/state/wording";
import { t, tCount } from "../words";
import { setContext } from "../workspace";
import type { Changes } from "./changes";
import { lineOf, placeOf, SCHEME } from "./places";

export function markHunks(changes: Changes): vscode.Disposable {
  const color = (id: string): vscode.ThemeColor => new vscode.ThemeColor(id);
  const added = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: color("diffEditor.insertedLineBackground"),
    borderWidth: "0 0 0 2px",
    borderStyle: "solid",
    borderColor: color("editorGutter.addedBackground"),
    overviewRulerColor: color("editorOverviewRuler.addedForeground"),
  });
  const removed = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderWidth: "1px 0 0 0",
    borderStyle: "dashed",
    borderColor: color("editorGutter.deletedBackground"),
    overviewRulerColor: color("editorOverviewRuler.deletedForeground"),
  });

  /** A deleted file has only its old side to carry the buttons. */
  function fileIn({ uri }: vscode.TextDocument): ChangedFile | undefined {
    const place = changes.latest?.isSince ? undefined : placeOf(changes.latest, uri);
    return place && (place.side === "after" || !place.file.after) ? place.file : undefined;
  }

  function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const file = fileIn(document);
    const [yes, no] = changes.latest?.session.worktree ? [t("Apply"), t("Discard")] : [t("Keep"), t("Undo")];
    return (file?.hunks ?? []).flatMap((hunk) => {
      const line = Math.min(lineOf(hunk), document.lineCount - 1);
      const lens = (title: string, command: string, argument: unknown): vscode.CodeLens =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { title, command, arguments: [argument] });
      const sizes = describeLines({ added: hunk.newLines, removed: hunk.oldLines });
      return [
        lens(`$(check) ${yes}`, "tiller.applyHunk", hunk),
        lens(`$(discard) ${no}`, "tiller.discardHunk", hunk),
        ...(document.uri.scheme === "file" ? [lens(`$(diff) ${sizes}`, "tiller.reviewFile", { ...file, line })] : []),
      ];
    });
  }

  function decorate(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      // The sides of a diff editor have no column, and colours of their own.
      const hunks =
        (editor.viewColumn && editor.document.uri.scheme === "file" && fileIn(editor.document)?.hunks) || [];
      const rangeOf = (hunk: Hunk, lines: number): vscode.Range =>
        new vscode.Range(lineOf(hunk), 0, lineOf(hunk) + lines - 1, Number.MAX_SAFE_INTEGER);
      editor.setDecorations(
        added,
        hunks.flatMap((hunk) => (hunk.newLines ? rangeOf(hunk, hunk.newLines) : [])),
      );
      editor.setDecorations(
        removed,
        hunks.flatMap((hunk) => (hunk.oldLines ? { range: rangeOf(hunk, 1), hoverMessage: removedText(hunk) } : [])),
      );
    }
    const active = vscode.window.activeTextEditor;
    setContext({ isReviewing: Boolean(active && placeOf(changes.latest, active.document.uri)) });
  }

  return vscode.Disposable.from(
    added,
    removed,
    changes.onDidChange(decorate),
    vscode.window.onDidChangeVisibleTextEditors(decorate),
    vscode.window.onDidChangeActiveTextEditor(decorate),
    vscode.languages.registerCodeLensProvider([{ scheme: "file" }, { scheme: SCHEME }], {
      onDidChangeCodeLenses: changes.onDidChange,
      provideCodeLenses,
    }),
  );
}

function removedText({ oldLines, lines }: Hunk): vscode.MarkdownString {
  const old = lines.filter((line) => line.startsWith("-")).join("\n");
  return new vscode.MarkdownString(t("Tiller removed {0}:", tCount(oldLines, "{0} line", "{0} lines"))).appendCodeblock(
    old,
    "diff",
  );
}
