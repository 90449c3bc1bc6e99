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
import { fileAt, type Side } from "./diff-uris";

const SCHEME = "tiller-finding";

type Reviewed = SessionState & { codeReview: CodeReview };

export class Findings extends DisposableStore {
  private readonly controller = vscode.comments.createCommentController("tiller.findings", "Tiller");
  private readonly threads = new Map<string, vscode.CommentThread>();

  readonly commands: Commands = {
    "tiller.showFindings": () => this.showDiff(),
    "tiller.fixFinding": async (thread: vscode.CommentThread) =>
      this.server.request("finding/fix", await this.idsOf(thread)),
    "tiller.dismissFinding": async (thread: vscode.CommentThread) =>
      this.server.request("finding/dismiss", await this.idsOf(thread)),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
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
      current.onDidUpdate((update) => {
        if (update?.type === "delta") return;
        this.showThreads();
        if (update?.type === "event" && update.event.type === "command.finished" && update.event.name === "review")
          if (this.threads.size) this.showDiff().catch(reportError);
      }),
    );
  }

  private get reviewed(): Reviewed | undefined {
    const { state } = this.current;
    return state?.codeReview ? { ...state, codeReview: state.codeReview } : undefined;
  }

  private async idsOf(thread: vscode.CommentThread): Promise<{ sessionId: string; findingId: string }> {
    const [findingId = ""] = [...this.threads].find(([, known]) => known === thread) ?? [];
    return { sessionId: (await this.current.require()).sessionId, findingId };
  }

  private async showDiff(): Promise<void> {
    const { reviewed } = this;
    if (!reviewed) return;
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
    const { reviewed } = this;
    const findings = reviewed?.codeReview.findings ?? [];
    if (!findings.length && !this.threads.size) return;
    for (const [id, thread] of this.threads) {
      if (findings.some(({ findingId }) => findingId === id)) continue;
      thread.dispose();
      this.threads.delete(id);
    }
    for (const finding of findings)
      if (reviewed && !this.threads.has(finding.findingId))
        this.threads.set(finding.findingId, this.threadOf(reviewed, finding));
    setContext({ hasFindings: findings.length > 0 });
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

/** Where the reviewed version is the user's own file, that file is shown, so that they can edit it. */
function uriOf({ sessionId, worktree, codeReview }: Reviewed, finding: Finding, side: Side): vscode.Uri {
  const { path, [side]: contentId } = finding;
  if (side === "after" && contentId && codeReview.isCheckedOut && !worktree) return fileAt(join(codeReview.root, path));
  return vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: JSON.stringify({ sessionId, contentId }) });
}
