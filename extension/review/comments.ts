import * as vscode from "vscode";
import type { Comment } from "../../shared/features/review/protocol";
import { DisposableStore } from "../disposable-store";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { setContext } from "../workspace";
import type { Changes } from "./changes";
import type { ChangeSet } from "./session-changes";
import { changedFileAt, uriOf } from "./diff-uris";

/** The session's unsent comments, as the editor's own comment threads. */
export class Comments extends DisposableStore {
  private readonly controller = vscode.comments.createCommentController("tiller", "Tiller");
  private readonly threads = new Map<string, vscode.CommentThread>();
  private commentable = "";

  readonly commands: Commands = {
    "tiller.addComment": (reply: vscode.CommentReply) => this.add(reply),
    "tiller.cancelComment": ({ thread }: vscode.CommentReply) => thread.dispose(),
    "tiller.removeComment": async (thread: vscode.CommentThread) => {
      const [commentId = ""] = [...this.threads].find(([, known]) => known === thread) ?? [];
      await this.server.request("comment/remove", { sessionId: (await this.current.require()).sessionId, commentId });
    },
    "tiller.sendComments": async () =>
      this.server.request("comment/send", { sessionId: (await this.current.require()).sessionId }),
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
      current.onDidUpdate((update) => {
        if (update?.type !== "delta") this.showThreads();
      }),
      changes.onDidChange(() => {
        this.offerRanges();
        this.showThreads();
      }),
    );
  }

  /** The editor asks for the commenting ranges again only when the provider is assigned. */
  private offerRanges(): void {
    const commentable = JSON.stringify(this.changes.latest?.files.map(({ path, after }) => [path, after]));
    if (commentable === this.commentable) return;
    this.commentable = commentable;
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => {
        const match = changedFileAt(this.changes.latest, uri);
        return match?.file[match.side] ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [];
      },
    };
  }

  private async add({ thread, text }: vscode.CommentReply): Promise<void> {
    const changes = await this.changes.read();
    const match = changedFileAt(changes, thread.uri);
    if (!match) throw new Error(t("This file has no changes waiting any more."));
    const { file, side } = match;
    const { start, end } = thread.range ?? new vscode.Range(0, 0, 0, 0);
    await this.server.request("comment/add", {
      sessionId: changes.session.sessionId,
      path: file.path,
      side,
      contentId: file[side] ?? undefined,
      text,
      startLine: start.line + 1,
      endLine: end.line + 1,
    });
    thread.dispose();
  }

  private showThreads(): void {
    const { latest } = this.changes;
    const comments = (latest && this.current.state?.comments) ?? [];
    if (!comments.length && !this.threads.size) return;
    for (const [id, thread] of this.threads) {
      if (comments.some(({ commentId }) => commentId === id)) continue;
      thread.dispose();
      this.threads.delete(id);
    }
    for (const comment of comments)
      if (latest && !this.threads.has(comment.commentId))
        this.threads.set(comment.commentId, this.threadOf(latest, comment));
    setContext({ hasComments: comments.length > 0 });
  }

  private threadOf(changes: ChangeSet, { path, side, startLine, endLine, text }: Comment): vscode.CommentThread {
    const comment = {
      body: text,
      author: { name: t("You") },
      label: t("Not sent yet"),
      mode: vscode.CommentMode.Preview,
    };
    const thread = this.controller.createCommentThread(
      uriOf(changes, path, side),
      new vscode.Range(startLine - 1, 0, endLine - 1, 0),
      [comment],
    );
    return Object.assign(thread, {
      canReply: false,
      label: t("Comment for Tiller"),
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
  }
}
