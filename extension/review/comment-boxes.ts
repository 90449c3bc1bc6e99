// The box in which a comment is written is a document too. Its text would be lost with the editor that it is in.

import * as vscode from "vscode";

/** The document of a box may stay open after the box has gone. */
const closed = new WeakSet<vscode.TextDocument>();

export function isCommentBeingWritten(): boolean {
  return boxes().some((box) => box.getText() !== "");
}

export function closeCommentBox({ thread, text }: vscode.CommentReply): void {
  for (const box of boxes()) if (box.getText() === text) closed.add(box);
  thread.dispose();
}

function boxes(): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(
    (document) => document.uri.scheme === "comment" && !closed.has(document),
  );
}
