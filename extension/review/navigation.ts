// Goes from one change to the next. From the ordinary editor it goes to the next file itself, and from a diff to that file's diff.

import * as vscode from "vscode";
import { isOnDisk } from "../editor/paths";
import { t } from "../l10n";
import { inform } from "../notify";
import { blockOf } from "./blocks";
import type { Changes } from "./changes";
import { showFile } from "./diff-documents";
import { uriOf } from "./diff-uris";
import type { ChangeSet } from "./session-changes";
import { hunksIn, type ShownHunk } from "./shown-hunks";

/** A lens passes its own line. A key passes nothing, and starts from the cursor. */
export interface Origin {
  document: vscode.TextDocument;
  line: number;
}

export class Navigation {
  constructor(private readonly changes: Changes) {}

  async step(direction: 1 | -1, origin?: Origin): Promise<void> {
    const editor = editorOf(origin?.document);
    const hunks = editor ? hunksIn(this.changes, editor.document) : [];
    const line = origin?.line ?? editor?.selection.active.line ?? 0;
    const inFile = direction > 0 ? hunks.find((one) => one.line > line) : hunks.findLast((one) => one.lastLine < line);
    if (editor && inFile) return moveCursor(editor, inFile.line);
    const changes = hunks[0]?.changes ?? this.changes.all.find(({ files }) => files.length);
    if (!changes) return void inform(t("This session has no changes waiting."));
    await this.toOtherFile(changes, hunks[0]?.file.path, direction, hunks.length ? editor : undefined);
  }

  /** Goes to the change that follows one which has just been decided. */
  async goOnFrom({ changes: before, file, line }: ShownHunk, editor: vscode.TextEditor): Promise<void> {
    const here = editorOf(editor.document);
    const hunks = here ? hunksIn(this.changes, here.document) : [];
    const next = hunks.find((one) => one.line >= line) ?? hunks[0];
    if (here && next) return moveCursor(here, next.line);
    const changes = this.changes.latestOf(before.session.sessionId);
    if (changes) await this.toOtherFile(changes, file.path, 1, editor);
  }

  private async toOtherFile(
    changes: ChangeSet,
    from: string | undefined,
    direction: 1 | -1,
    editor: vscode.TextEditor | undefined,
  ): Promise<void> {
    const { files } = changes;
    const file =
      direction > 0
        ? (files.find(({ path }) => from && path > from) ?? files[0])
        : (files.findLast(({ path }) => from && path < from) ?? files.at(-1));
    const hunk = file?.hunks.at(direction > 0 ? 0 : -1);
    if (!file || !hunk) return;
    const { path } = file;
    const line = blockOf(hunk).start.after;
    const uri = uriOf(changes, path, "after");
    if (!editor?.viewColumn || !isOnDisk(uri)) return showFile(changes, path, line);
    moveCursor(await vscode.window.showTextDocument(uri, { viewColumn: editor.viewColumn }), line);
  }
}

function editorOf(document: vscode.TextDocument | undefined): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  if (!document || activeTextEditor?.document === document) return activeTextEditor;
  return visibleTextEditors.find((editor) => editor.document === document);
}

/** The line before is revealed too, because a change's buttons and removed lines lie between the two. */
export function moveCursor(editor: vscode.TextEditor, line: number): void {
  editor.selection = new vscode.Selection(line, 0, line, 0);
  const range = new vscode.Range(Math.max(0, line - 1), 0, line + 1, 0);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  if (!line) void vscode.commands.executeCommand("editorScroll", { to: "up", by: "page" });
}
