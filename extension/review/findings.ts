// The findings of `/review`, as comments in the diff that was reviewed.

import { join, posix } from "node:path";
import * as vscode from "vscode";
import type { CodeReview, Finding } from "../../shared/features/findings/protocol";
import type { SessionState } from "../../shared/protocol/session";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { reportError, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { setContext } from "../workspace";
import type { Changes } from "./changes";
import { fileAt, type Side } from "./diff-uris";

const SCHEME = "tiller-finding";

type Reviewed = SessionState & { codeReview: CodeReview };

export class Findings extends DisposableStore {
  private readonly controller = vscode.comments.createCommentController("tiller.findings", "Tiller");
  private readonly threads = new Map<string, { thread: vscode.CommentThread; sessionId: string; findingId: string }>();

  readonly commands: Commands = {
    "tiller.showFindings": () => this.showDiff(this.current.state),
    "tiller.fixFinding": async (thread: vscode.CommentThread) => this.server.request("finding/fix", this.idsOf(thread)),
    "tiller.dismissFinding": async (thread: vscode.CommentThread) =>
      this.server.request("finding/dismiss", this.idsOf(thread)),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    changes: Changes,
  ) {
    super();
    this.own(
      this.controller,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        async provideTextDocumentContent({ query }) {
          const { sessionId, contentId } = JSON.parse(query) as { sessionId: string; contentId: string | null };
          return contentId ? (await server.request("finding/read", { sessionId, contentId })).text : "";
        },
      }),
      changes.onDidChange(() => this.showThreads()),
      changes.onDidUpdateSession(({ session, update }) => {
        this.showThreads();
        const hasFinished =
          update?.type === "event" && update.event.type === "command.finished" && update.event.name === "review";
        if (hasFinished && session === current.active) this.showDiff(session.state).catch(reportError);
      }),
    );
  }

  private idsOf(thread: vscode.CommentThread): { sessionId: string; findingId: string } {
    const { sessionId = "", findingId = "" } = [...this.threads.values()].find((one) => one.thread === thread) ?? {};
    return { sessionId, findingId };
  }

  private async showDiff(reviewed: SessionState | undefined): Promise<void> {
    if (!isReviewed(reviewed)) return;
    const files = [...new Map(reviewed.codeReview.findings.map((finding) => [finding.path, finding])).values()];
    const sidesOf = (file: Finding): vscode.Uri[] => [uriOf(reviewed, file, "before"), uriOf(reviewed, file, "after")];
    const [first, second] = files;
    if (second) {
      const resources = files.map((file) => [uriOf(reviewed, file, file.side), ...sidesOf(file)]);
      await vscode.commands.executeCommand("vscode.changes", t("Review findings"), resources);
    } else if (first) {
      const selection = new vscode.Range(first.startLine - 1, 0, first.startLine - 1, 0);
      const title = t("{0} (review findings)", posix.basename(first.path));
      await vscode.commands.executeCommand("vscode.diff", ...sidesOf(first), title, { selection });
    }
  }

  private showThreads(): void {
    const states = [...this.current.followed].map(({ state }) => state).filter(isReviewed);
    if (!states.length && !this.threads.size) return;
    const left = new Map(this.threads);
    for (const reviewed of states)
      for (const finding of reviewed.codeReview.findings) {
        const ids = { sessionId: reviewed.sessionId, findingId: finding.findingId };
        const key = JSON.stringify(ids);
        if (!left.delete(key)) this.threads.set(key, { thread: this.threadOf(reviewed, finding), ...ids });
      }
    for (const [key, { thread }] of left) {
      thread.dispose();
      this.threads.delete(key);
    }
    setContext({ hasFindings: Boolean(this.current.state?.codeReview?.findings.length) });
  }

  private threadOf(reviewed: Reviewed, finding: Finding): vscode.CommentThread {
    const { side, startLine, endLine, severity, title, text } = finding;
    const labels = { high: t("High priority"), medium: t("Medium priority"), low: t("Low priority") };
    // The text is plain, because the editor would load an image that a model's Markdown names.
    const comment = {
      body: text,
      author: { name: t("Reviewer") },
      label: labels[severity],
      mode: vscode.CommentMode.Preview,
    };
    const range = new vscode.Range(startLine - 1, 0, endLine - 1, 0);
    const thread = this.controller.createCommentThread(uriOf(reviewed, finding, side), range, [comment]);
    return Object.assign(thread, {
      canReply: false,
      label: title,
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
    });
  }
}

function isReviewed(state: SessionState | undefined): state is Reviewed {
  return Boolean(state?.codeReview);
}

/** Where the reviewed version is the user's own file, that file is shown, so that they can edit it. */
function uriOf({ sessionId, worktree, codeReview }: Reviewed, finding: Finding, side: Side): vscode.Uri {
  const { path, [side]: contentId } = finding;
  if (side === "after" && contentId && codeReview.isCheckedOut && !worktree) return fileAt(join(codeReview.root, path));
  return vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: JSON.stringify({ sessionId, contentId }) });
}
