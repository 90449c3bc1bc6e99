// The commands for a session's worktree and git branch: commit, push, open a pull request, and remove the worktree.

import * as vscode from "vscode";
import { isKind, messageOf } from "../../shared/protocol/errors";
import type { Result } from "../../shared/protocol/methods";
import type { SessionSummary } from "../../shared/protocol/session";
import { firstOf } from "../../shared/state/wording";
import { choose, confirm, inform, whileBusy, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { reportTrashed } from "../sessions/trash";
import { t, tCount, translateMessage } from "../l10n";
import { saveWorktreeFiles } from "./decisions";
import type { MessageForms } from "./message-forms";

type Status = Result<"branch/status">;

export function branchCommands(server: Server, current: CurrentSession, forms: MessageForms): Commands {
  async function commit(sessionId: string): Promise<void> {
    const { state } = await server.request("session/get", { sessionId });
    await saveWorktreeFiles(state);
    const { branch, uncommitted, mixed, remote } = await whileBusy(server.request("branch/status", { sessionId }));
    if (!uncommitted.length && !mixed.length) {
      void inform(t("This chat has nothing to commit on {0}.", branch));
      return;
    }
    if ((await forms.ask(sessionId, "commit")) && remote && (await inform(t("Committed to {0}.", branch), t("Push…"))))
      await push(sessionId);
  }

  /**
   * Asks what to do about uncommitted work, and returns the branch's status afterwards. Undefined if the user cancels.
   */
  async function resolveUncommitted(sessionId: string): Promise<Status | undefined> {
    await saveWorktreeFiles((await server.request("session/get", { sessionId })).state);
    const status = await server.request("branch/status", { sessionId });
    const { discarded, commits } = status;
    const uncommitted = [...status.uncommitted, ...status.mixed];
    if (!uncommitted.length) return status;
    let question = t("None of the work is committed yet.");
    if (discarded.length) question = t("The branch still has changes that you discarded. A commit takes them out.");
    else if (commits.length) question = t("Some of the work is not committed, and would be left out.");
    const mayLeaveOut = commits.length > 0 && !discarded.length;
    const buttons = [t("Commit First…"), ...(mayLeaveOut ? [t("Leave It Out")] : [])];
    const answer = await choose(question, firstOf(discarded.length ? discarded : uncommitted).join("\n"), buttons);
    if (answer === t("Leave It Out")) return status;
    return answer && (await forms.ask(sessionId, "commit"))
      ? server.request("branch/status", { sessionId })
      : undefined;
  }

  async function push(sessionId: string, knownStatus?: Status): Promise<void> {
    const status = knownStatus ?? (await resolveUncommitted(sessionId));
    if (!status) return;
    const { branch, remote, unpushed, commits, discardedInHistory, brought } = status;
    if (remote && brought.length) {
      const question = t(
        "The commits include these files from your folder, which you have not committed. Publish them too?",
      );
      if (!(await confirm(question, firstOf(brought).join("\n"), t("Publish Them")))) return;
    }
    const earlier = unpushed - commits.length;
    const detail = [
      firstOf(commits).join("\n"),
      earlier > 0 && t("It also publishes {0} of yours.", tCount(earlier, "{0} earlier commit", "{0} earlier commits")),
      discardedInHistory.length > 0 &&
        t(
          "An earlier commit still shows what you discarded in {0}. Squashing leaves that out.",
          firstOf(discardedInHistory).join(", "),
        ),
    ].filter(Boolean);
    const buttons = discardedInHistory.length ? [t("Squash and Push"), t("Push All Commits")] : [t("Push")];
    const answer = remote && (await choose(t("Push {0} to {1}?", branch, remote), detail.join("\n\n"), buttons));
    if (remote && !answer) return;
    const keepCommits = answer === t("Push All Commits");
    const params = { sessionId, confirm: true, keepCommits, includeBrought: brought.length > 0 };
    const pushed = await withProgress(t("Pushing…"), server.request("branch/push", params)).catch((error: unknown) => {
      if (!isKind(error, "gitFailed") || !remote) throw error;
      return translateMessage(messageOf(error));
    });
    // A notification would show only the first line of what git or a hook has said.
    if (typeof pushed === "string") {
      if (await confirm(t("Nothing was pushed. Your commits are still on {0}.", branch), pushed, t("Try Again")))
        await push(sessionId);
      return;
    }
    if (await inform(withWarning(t("Pushed {0}.", branch), pushed), t("Open a Pull Request…")))
      await openPullRequest(sessionId);
  }

  async function openPullRequest(sessionId: string): Promise<void> {
    const status = await resolveUncommitted(sessionId);
    if (!status) return;
    const { branch, unpushed } = status;
    if (unpushed) {
      if (await inform(t("{0} is not pushed yet.", branch), t("Push…"))) await push(sessionId, status);
      return;
    }
    await forms.ask(sessionId, "pullRequest");
  }

  async function removeWorktree(sessionId: string): Promise<void> {
    await saveWorktreeFiles((await server.request("session/get", { sessionId })).state);
    let removal = await whileBusy(server.request("worktree/remove", { sessionId }));
    if (removal.work.length) {
      const question = t("Remove the worktree, and move the work in it to Tiller's trash?");
      if (!(await confirm(question, t("It has {0}.", removal.work.join("; ")), t("Remove")))) return;
      removal = await whileBusy(server.request("worktree/remove", { sessionId, force: true, confirm: true }));
    }
    if (removal.trashed) reportTrashed(server, [removal.trashed]);
    else void inform(t("The worktree is removed. The session's next turn recreates it."));
  }

  async function openTerminal(sessionId: string): Promise<void> {
    const { workDir, worktree } = (await server.request("session/get", { sessionId })).state;
    if (worktree?.isRemoved) throw new Error(t("The worktree was removed. The session's next turn recreates it."));
    const env = worktree?.port ? { PORT: String(worktree.port) } : undefined;
    vscode.window.createTerminal({ cwd: workDir, name: worktree?.branch, env }).show();
  }

  const forSession = (run: (sessionId: string) => Promise<void>) => async (row?: Partial<SessionSummary>) =>
    run(await current.idOrCurrent(row));
  return {
    "tiller.commit": forSession(commit),
    "tiller.push": forSession((sessionId) => push(sessionId)),
    "tiller.openPullRequest": forSession(openPullRequest),
    "tiller.removeWorktree": forSession(removeWorktree),
    "tiller.openTerminal": forSession(openTerminal),
  };
}

function withWarning(text: string, { warning }: { warning?: string }): string {
  return warning ? `${text} ${translateMessage(warning)}` : text;
}
