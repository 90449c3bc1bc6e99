// Highlights the hunks in the ordinary editor. A diff editor has its own highlighting.

import * as vscode from "vscode";
import { revealHidden } from "../../shared/state/wording";
import { setContext } from "../workspace";
import { wordEditsOf, type WordEdit } from "./blocks";
import type { Changes } from "./changes";
import { describeRemoved, removedText } from "./removed-lines";
import { hunksIn, ordinaryEditors, type ShownHunk } from "./shown-hunks";

export function decorateHunks(changes: Changes): vscode.Disposable {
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
  const words = vscode.window.createTextEditorDecorationType({
    backgroundColor: color("diffEditor.insertedTextBackground"),
    outline: "1px dashed",
    outlineColor: color("diffEditor.insertedTextBorder"),
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
    before: {
      color: color("editor.foreground"),
      backgroundColor: color("diffEditor.removedTextBackground"),
      textDecoration: "line-through",
    },
  });

  function decorate(): void {
    const ordinary = ordinaryEditors();
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = ordinary.includes(editor)
        ? hunksIn(changes, editor.document).filter(({ side }) => side === "after")
        : [];
      editor.setDecorations(
        added,
        hunks.flatMap(({ block, line, lastLine }) => (block.length.after ? linesAt(line, lastLine) : [])),
      );
      editor.setDecorations(removed, hunks.filter(({ block }) => block.length.before).map(removalOf));
      editor.setDecorations(
        words,
        hunks.flatMap(({ block }) => wordEditsOf(block)?.map(wordsOf) ?? []),
      );
    }
    const active = vscode.window.activeTextEditor;
    setContext({ isReviewing: Boolean(active && changes.at(active.document.uri).length) });
  }

  return vscode.Disposable.from(
    added,
    removed,
    words,
    changes.onDidChange(decorate),
    vscode.window.onDidChangeVisibleTextEditors(decorate),
    vscode.window.onDidChangeActiveTextEditor(decorate),
  );
}

function linesAt(first: number, last: number): vscode.Range {
  return new vscode.Range(first, 0, last, Number.MAX_SAFE_INTEGER);
}

/** The hover has the removed lines too, for a user who has folded them away or reads with the keyboard. */
function removalOf({ block, line }: ShownHunk): vscode.DecorationOptions {
  return { range: linesAt(line, line), hoverMessage: [describeRemoved(block), removedText(block.removed)] };
}

/** The old words are struck out before the new ones. The editor would collapse ordinary spaces in them. */
function wordsOf({ line, start, end, old }: WordEdit): vscode.DecorationOptions {
  const contentText = revealHidden(old).replace(/\s/g, "\u00a0");
  return {
    range: new vscode.Range(line, start, line, end),
    renderOptions: { before: { contentText, margin: old && "0 3px 0 0" } },
  };
}
