import * as vscode from "vscode";
import type { Comment, CommentPosition } from "../../shared/features/review/protocol";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { reportError, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { setContext } from "../workspace";
import type { Changes } from "./changes";
import { closeCommentBox } from "./comment-boxes";
import { changedFileAt, uriOf } from "./diff-uris";
import { matchesIn } from "./shown-hunks";

interface Shown {
  thread: vscode.CommentThread;
  sessionId: string;
  commentId: string;
  position: string;
}

/** The sessions' unsent comments, as the editor's own comment threads. */
export class Comments extends DisposableStore {
  private readonly controller = vscode.comments.createCommentController("tiller", "Tiller");
  private readonly shown = new Map<string, Shown>();
  private commentable = "";
  private hasComments = false;

  readonly commands: Commands = {
    "tiller.cancelComment": closeCommentBox,
    "tiller.removeComment": async (thread: vscode.CommentThread) => {
      const { sessionId = "", commentId = "" } = this.find(thread) ?? {};
      await this.server.request("comment/remove", { sessionId, commentId });
    },
    "tiller.sendComments": async (from?: { sessionId?: string }) =>
      this.server.request("comment/send", { sessionId: await this.current.idOrCurrent(this.find(from) ?? from) }),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly changes: Changes,
  ) {
    super();
    this.controller.options = { prompt: t("Comment for Tiller"), placeHolder: t("What should change here?") };
    this.own(
      this.controller,
      // The editor empties the box unless the command fails, so this one passes its error on.
      vscode.commands.registerCommand("tiller.addComment", (reply: vscode.CommentReply) =>
        this.add(reply).catch((error: unknown) => {
          reportError(error);
          throw new vscode.CancellationError();
        }),
      ),
      changes.onDidUpdateSession(() => this.showThreads()),
      changes.onDidChange(() => {
        this.offerRanges();
        this.showThreads();
      }),
    );
  }

  private find(thread: unknown): Shown | undefined {
    return [...this.shown.values()].find((shown) => shown.thread === thread);
  }

  /**
   * The editor asks for the commenting ranges again when a document changes, or when the provider is assigned. It then
   * redraws the box that the user may be typing in, so the provider is assigned only for another list of files.
   */
  private offerRanges(): void {
    const paths = this.changes.all.flatMap(({ root, files }) => files.map(({ path }) => `${root} ${path}`));
    const commentable = paths.sort().join("\n");
    if (commentable === this.commentable) return;
    this.commentable = commentable;
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        this.changes.at(uri).some(({ file, side }) => file[side]) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  private async add(reply: vscode.CommentReply): Promise<void> {
    const { thread, text } = reply;
    const [shown] = matchesIn(this.changes, await vscode.workspace.openTextDocument(thread.uri));
    const sessionId = shown?.changes.session.sessionId;
    const match = sessionId && changedFileAt(await this.changes.require(sessionId).read(), thread.uri);
    if (!match) throw new Error(t("This file has no changes waiting any more."));
    const { file, side } = match;
    const { start, end } = thread.range ?? new vscode.Range(0, 0, 0, 0);
    await this.server.request("comment/add", {
      sessionId,
      path: file.path,
      side,
      contentId: file[side] ?? undefined,
      text,
      startLine: start.line + 1,
      endLine: end.line + 1,
    });
    closeCommentBox(reply);
  }

  private showThreads(): void {
    const left = new Map(this.shown);
    for (const changes of this.changes.all) {
      const { sessionId } = changes.session;
      for (const comment of this.current.find(sessionId)?.state?.comments ?? []) {
        const { commentId } = comment;
        const key = `${sessionId} ${commentId}`;
        const now = changes.comments?.find((one) => one.commentId === commentId) ?? { ...comment, isGone: false };
        const uri = uriOf(changes, now.path, comment.side);
        const position = JSON.stringify([uri.toString(), now.startLine, now.endLine, now.isGone]);
        left.delete(key);
        if (this.shown.get(key)?.position === position) continue;
        this.shown.get(key)?.thread.dispose();
        this.shown.set(key, { thread: this.threadOf(uri, comment, now), sessionId, commentId, position });
      }
    }
    for (const [key, { thread }] of left) {
      thread.dispose();
      this.shown.delete(key);
    }
    const hasComments = Boolean(this.current.state?.comments.length);
    if (hasComments !== this.hasComments) setContext({ hasComments });
    this.hasComments = hasComments;
  }

  private threadOf(
    uri: vscode.Uri,
    { text }: Comment,
    { startLine, endLine, isGone }: CommentPosition,
  ): vscode.CommentThread {
    const comment = {
      body: text,
      author: { name: t("You") },
      label: isGone ? t("Not sent yet. Its lines are gone, so Tiller gets them as a quotation.") : t("Not sent yet"),
      mode: vscode.CommentMode.Preview,
    };
    const thread = this.controller.createCommentThread(uri, new vscode.Range(startLine - 1, 0, endLine - 1, 0), [
      comment,
    ]);
    return Object.assign(thread, {
      canReply: false,
      label: t("Comment for Tiller"),
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
  }
}
