// Shows the lines that a hunk has removed, in the ordinary editor and where they were. A comment thread is the only
// thing for which the editor makes room between two lines. A change of a few words needs none, and is decorated instead.

import * as vscode from "vscode";
import { revealHidden } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { t, tCount } from "../l10n";
import type { Commands } from "../notify";
import { wordEditsOf, type Block } from "./blocks";
import type { Changes } from "./changes";
import { hunksIn, ordinaryEditors } from "./shown-hunks";

/** A removal that is longer than this is folded to its first lines. */
const MAX_UNFOLDED_LINES = 12;
const FOLDED_LINES = 8;
/** Each thread is a widget, so a file with more hunks shows those around the lines on the screen. */
const MAX_THREADS = 60;
const TOGGLE = "tiller.toggleRemovedLines";

interface Shown {
  thread: vscode.CommentThread;
  block: Block;
  line: number;
  isUnfolded: boolean;
}

export class RemovedLines extends DisposableStore {
  private readonly controller = vscode.comments.createCommentController("tiller.removed", t("Removed by Tiller"));
  private readonly shown = new Map<string, Shown>();
  private nextId = 0;
  private readonly byId = new Map<number, Shown>();
  private hasMore = false;

  readonly commands: Commands = {
    [TOGGLE]: (id: number) => {
      const shown = this.byId.get(id);
      if (!shown) return;
      shown.isUnfolded = !shown.isUnfolded;
      shown.thread.comments = [commentOf(shown, id)];
    },
  };

  constructor(private readonly changes: Changes) {
    super();
    const updateSoon = this.throttled(200, () => this.update());
    this.own(
      this.controller,
      changes.onDidChange(() => this.update()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.update()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.hasMore && updateSoon()),
    );
  }

  private update(): void {
    const wanted = new Map<string, { uri: vscode.Uri; block: Block }>();
    this.hasMore = false;
    for (const { document, visibleRanges } of ordinaryEditors()) {
      const times = new Map<string, number>();
      const removals = hunksIn(this.changes, document).flatMap(({ side, block }) => {
        // A hunk's id may change with each key that is typed elsewhere in the file, and its thread would flicker.
        const text = `${block.length.before} ${block.removed.join("\n")}`;
        times.set(text, (times.get(text) ?? 0) + 1);
        return side === "after" && block.length.before && !wordEditsOf(block)
          ? { key: `${document.uri.toString()} ${times.get(text)} ${text}`, block }
          : [];
      });
      const top = visibleRanges[0]?.start.line ?? 0;
      const above = removals.filter(({ block }) => block.start.after < top).length;
      const first = Math.max(0, Math.min(above - MAX_THREADS / 3, removals.length - MAX_THREADS));
      for (const { key, block } of removals.slice(first, first + MAX_THREADS))
        wanted.set(key, { uri: document.uri, block });
      this.hasMore ||= removals.length > MAX_THREADS;
    }

    for (const [key, shown] of this.shown) {
      const line = wanted.get(key)?.block.start.after;
      if (line === shown.line) continue;
      if (line && shown.line) {
        shown.line = line;
        shown.thread.range = rangeAbove(line);
        continue;
      }
      shown.thread.dispose();
      this.shown.delete(key);
    }
    const remaining = new Set(this.shown.values());
    for (const [id, shown] of this.byId) if (!remaining.has(shown)) this.byId.delete(id);
    for (const [key, { uri, block }] of wanted) if (!this.shown.has(key)) this.shown.set(key, this.create(uri, block));
  }

  private create(uri: vscode.Uri, block: Block): Shown {
    const id = this.nextId++;
    const line = block.start.after;
    const thread = this.controller.createCommentThread(uri, rangeAbove(line) as vscode.Range, [
      commentOf({ block, isUnfolded: false }, id),
    ]);
    thread.canReply = false;
    thread.label = describeRemoved(block);
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    const shown = { thread, block, line, isUnfolded: false };
    this.byId.set(id, shown);
    return shown;
  }
}

/** A thread is shown below its line, and one with no range above the first line. */
function rangeAbove(line: number): vscode.Range | undefined {
  return line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
}

function commentOf(
  { block: { removed }, isUnfolded }: Pick<Shown, "block" | "isUnfolded">,
  id: number,
): vscode.Comment {
  const isLong = removed.length > MAX_UNFOLDED_LINES;
  const body = removedText(isLong && !isUnfolded ? removed.slice(0, FOLDED_LINES) : removed);
  if (isLong) {
    const label = isUnfolded
      ? t("Show less")
      : tCount(removed.length - FOLDED_LINES, "{0} more line", "{0} more lines");
    body.appendMarkdown(`\n[${label}](command:${TOGGLE}?${id})`);
    body.isTrusted = { enabledCommands: [TOGGLE] };
  }
  return { body, author: { name: "" }, mode: vscode.CommentMode.Preview };
}

export function describeRemoved({ length }: Block): string {
  return t("Tiller removed {0}", tCount(length.before, "{0} line", "{0} lines"));
}

/** Each line starts with a minus sign, so none can end the code block. The spaces line it up with the file's text. */
export function removedText(lines: string[]): vscode.MarkdownString {
  const text = new vscode.MarkdownString();
  if (!lines.length) return text.appendText(t("This change is too long to show here. Open the diff."));
  return text.appendCodeblock(
    lines.map((line) => `-    ${revealHidden(line.replaceAll("\r", "␍"))}`).join("\n"),
    "diff",
  );
}
