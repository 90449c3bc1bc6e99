// The commands for a session's worktree and git branch: commit, push, open a pull request, and remove the worktree.

import * as vscode from "vscode";
import type { Result } from "../../shared/protocol/methods";
import type { SessionSummary } from "../../shared/protocol/session";
import { firstOf } from "../../shared/state/wording";
import { choose, confirm, inform, whileBusy, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { reportTrashed } from "../sessions/trash";
import { t, tCount, translateMessage } from "../l10n";

type Status = Result<"branch/status">;

export function branchCommands(server: Server, current: CurrentSession): Commands {
  /** Has a model draft a message, and lets the user edit it. Returns undefined if the user cancels. */
  async function askForMessage(
    sessionId: string,
    purpose: "commit" | "pullRequest",
    title: string,
  ): Promise<string | undefined> {
    const { message, problem } = await withProgress(
      t("Drafting a message…"),
      server.request("branch/draft", { sessionId, for: purpose }),
    );
    const [, first = "", body = ""] = /^(.*)\s*([^]*)$/.exec(message) ?? [];
    const validateInput = (text: string): string | undefined => (text.trim() ? undefined : t("It cannot be empty."));
    const prompt = problem
      ? t("No model could draft it, so this is the chat's title.")
      : t("The first line, as a model drafted it.");
    const subject = await vscode.window.showInputBox({
      title,
      prompt,
      value: first,
      validateInput,
      ignoreFocusOut: true,
    });
    if (!subject || !body) return subject;
    // An input box holds one line. If the user leaves the description unchanged, its original line breaks are kept.
    const value = body.replace(/\s+/g, " ");
    const edited = await vscode.window.showInputBox({
      title,
      prompt: t("The description."),
      value,
      ignoreFocusOut: true,
    });
    return edited === undefined ? undefined : `${subject}\n\n${edited === value ? body : edited}`;
  }

  /** Returns the server's answer, or undefined if the user backed out. */
  async function makeCommit(
    sessionId: string,
    { branch, uncommitted, mixed }: Status,
  ): Promise<Result<"branch/commit"> | undefined> {
    const includeBrought = mixed.length > 0 && (await askAboutMixed(mixed, uncommitted.length > 0));
    if (includeBrought === undefined) return undefined;
    const files = includeBrought ? [...uncommitted, ...mixed] : uncommitted;
    const message = await askForMessage(sessionId, "commit", t("Commit to {0}", branch));
    const question = t("Commit {0} to {1}?", tCount(files.length, "{0} file", "{0} files"), branch);
    if (!message || !(await confirm(question, `${message}\n\n${firstOf(files).join("\n")}`, t("Commit"))))
      return undefined;
    const params = { sessionId, message, confirm: true, includeBrought };
    return withProgress(t("Committing…"), server.request("branch/commit", params));
  }

  /** Whether to commit these files too. Undefined if the user cancels. */
  async function askAboutMixed(mixed: string[], mayLeaveOut: boolean): Promise<boolean | undefined> {
    const question = t("In these files, the agent's work builds on your uncommitted changes.");
    const buttons = [t("Commit Both"), ...(mayLeaveOut ? [t("Leave It Out")] : [])];
    const answer = await choose(question, firstOf(mixed).join("\n"), buttons);
    return answer ? answer === t("Commit Both") : undefined;
  }

  async function commit(sessionId: string): Promise<void> {
    const status = await server.request("branch/status", { sessionId });
    const { branch, uncommitted, mixed, remote } = status;
    if (!uncommitted.length && !mixed.length) {
      void inform(t("There is nothing to commit on {0}.", branch));
      return;
    }
    const made = await makeCommit(sessionId, status);
    if (made && (await inform(withWarning(t("Committed to {0}.", branch), made), ...(remote ? [t("Push…")] : []))))
      await push(sessionId);
  }

  /**
   * Asks what to do about uncommitted work, and returns the branch's status afterwards. Undefined if the user cancels.
   */
  async function resolveUncommitted(sessionId: string): Promise<Status | undefined> {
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
    return answer && (await makeCommit(sessionId, status)) ? server.request("branch/status", { sessionId }) : undefined;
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
    const pushed = await withProgress(
      t("Pushing…"),
      server.request("branch/push", { sessionId, confirm: true, keepCommits, includeBrought: brought.length > 0 }),
    );
    if (await inform(withWarning(t("Pushed {0}.", branch), pushed), t("Open a Pull Request…")))
      await openPullRequest(sessionId);
  }

  async function openPullRequest(sessionId: string): Promise<void> {
    const status = await resolveUncommitted(sessionId);
    if (!status) return;
    const { branch, target, unpushed } = status;
    if (unpushed) {
      if (await inform(t("{0} is not pushed yet.", branch), t("Push…"))) await push(sessionId, status);
      return;
    }
    const message = await askForMessage(sessionId, "pullRequest", t("Pull Request"));
    const question = t("Open a pull request from {0} into {1}?", branch, target ?? t("the default branch"));
    if (!message || !(await confirm(question, message, t("Open Pull Request")))) return;
    const { url } = await withProgress(
      t("Opening it…"),
      server.request("branch/pullRequest", { sessionId, message, confirm: true }),
    );
    if (await inform(t("Opened {0}", url), t("Show"))) await vscode.env.openExternal(vscode.Uri.parse(url));
  }

  async function removeWorktree(sessionId: string): Promise<void> {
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
