// Which hunks a document shows, and on which of its lines.

import * as vscode from "vscode";
import type { Hunk } from "../../shared/features/review/protocol";
import { blockOf, type Block } from "./blocks";
import type { Changes, Match } from "./changes";
import { diffQueryOf } from "./diff-uris";

export interface ShownHunk extends Match {
  hunk: Hunk;
  block: Block;
  /** The document's first and last line of it. Where lines were only removed, both are the line that follows them. */
  line: number;
  lastLine: number;
}

/** A side of a diff editor has no `viewColumn`. */
export function ordinaryEditors(): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter(({ viewColumn }) => viewColumn);
}

export function isInOrdinaryEditor(document: vscode.TextDocument): boolean {
  return ordinaryEditors().some((editor) => editor.document === document);
}

/** The ordinary editor shows the changes of all sessions to its file, and a diff only those that it compares. */
export function matchesIn(changes: Changes, document: vscode.TextDocument): Match[] {
  const matches = changes.at(document.uri);
  if (matches.length < 2 || isInOrdinaryEditor(document)) return matches;
  const compared = vscode.window.visibleTextEditors.map((editor) => diffQueryOf(editor.document.uri));
  const isCompared = ({ changes: { session }, file }: Match): boolean =>
    compared.some((query) => query?.sessionId === session.sessionId && query.path === file.path);
  return [matches.find(isCompared) ?? matches[0]].filter((match) => match !== undefined);
}

export function hunksIn(changes: Changes, document: vscode.TextDocument): ShownHunk[] {
  const hunks = matchesIn(changes, document).flatMap((match) =>
    match.file.hunks.map((hunk) => {
      const block = blockOf(hunk);
      const line = Math.min(block.start[match.side], document.lineCount - 1);
      return { ...match, hunk, block, line, lastLine: line + Math.max(0, block.length[match.side] - 1) };
    }),
  );
  return hunks.sort((a, b) => a.line - b.line);
}
