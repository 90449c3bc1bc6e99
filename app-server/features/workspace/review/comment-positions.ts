// Where the lines of the unsent comments are now, after the user's and the agent's edits.

import { resolve } from "node:path";
import type { ChangedFile, Comment, CommentPosition } from "../../../../shared/features/review/protocol";
import { openerFor, shownText } from "../../../core/files/rewrite";
import type { Services } from "../../../core/services";
import { splitLines } from "../../../platform/environment/text";
import { findLines, followLines, type LineRange } from "./follow-lines";
import type { Review } from "./review";

const MAX_FILES_SEARCHED = 20;

export interface LocatedComment {
  position: CommentPosition;
  /** What those lines hold now. */
  text: string;
}

export async function locateComments(
  { store, environment }: Services,
  review: Review,
  sessionId: string,
  comments: Comment[],
  files: ChangedFile[],
): Promise<LocatedComment[]> {
  const open = await openerFor(environment, []);
  const loaded = new Map<string, string[] | undefined>();

  /** Undefined if the file does not exist on that side. */
  async function linesOf(path: string, side: Comment["side"]): Promise<string[] | undefined> {
    const key = `${side} ${path}`;
    if (!loaded.has(key)) {
      const old = side === "before" && files.find((file) => file.path === path)?.before;
      const bytes = old ? await review.read(path, old) : (await open(resolve(review.root, path))).before?.bytes;
      loaded.set(key, bytes && splitLines(shownText(bytes)));
    }
    return loaded.get(key);
  }

  /** A renamed file that has no old side to be compared with is listed as a new one, and is known by the lines. */
  async function pathOf({ path, side, quote }: Comment): Promise<string> {
    const renamed = files.find(({ oldPath }) => oldPath === path);
    if (renamed || (await linesOf(path, side))) return renamed?.path ?? path;
    for (const file of files.filter(({ status }) => status === "added").slice(0, MAX_FILES_SEARCHED))
      if (findLines((await linesOf(file.path, side)) ?? [], splitLines(quote))) return file.path;
    return path;
  }

  async function rangeOf({ anchor, quote, startLine, endLine }: Comment, now: string[]): Promise<LineRange> {
    const then = anchor && (await store.images.get(sessionId, anchor.contentId));
    if (then) {
      // The empty line that an editor shows after the last line end can have a comment too.
      const range = { start: anchor.startLine - 1, end: anchor.endLine };
      return followLines([...splitLines(shownText(then)), ""], range, now.length ? [...now, ""] : now);
    }
    const start = startLine - 1;
    if (now.slice(start, endLine).join("").trimEnd() === quote) return { start, end: endLine };
    return findLines(now, splitLines(quote)) ?? { start, end: start };
  }

  const located = [];
  for (const comment of comments) {
    const path = await pathOf(comment);
    const now = (await linesOf(path, comment.side)) ?? [];
    const { start, end } = await rangeOf(comment, now);
    const isGone = start === end;
    const startLine = isGone ? Math.max(1, Math.min(start + 1, now.length)) : start + 1;
    located.push({
      position: { commentId: comment.commentId, path, startLine, endLine: isGone ? startLine : end, isGone },
      text: now.slice(start, end).join(""),
    });
  }
  return located;
}
