// A session's worktree and git branch.

import * as vscode from "vscode";
import type { SessionSummary } from "../../shared/protocol/session";
import { firstOf } from "../../shared/state/wording";
import { confirm, inform, whileBusy, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t, tCount } from "../words";

export function branchCommands(server: Server, current: CurrentSession): Commands {
  /** The draft, as the user has edited it. Nothing if they backed out. */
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
    // The box holds one line, so a description that is left alone keeps its own.
    const value = body.replace(/\s+/g, " ");
    const edited = await vscode.window.showInputBox({
      title,
      prompt: t("The description."),
      value,
      ignoreFocusOut: true,
    });
    return edited === undefined ? undefined : `${subject}\n\n${edited === value ? body : edited}`;
  }

  async function commit(sessionId: string): Promise<void> {
    const { branch, uncommitted, remote } = await server.request("branch/status", { sessionId });
    if (!uncommitted.length) return void inform(t("There is nothing to commit on {0}.", branch));
    const message = await askForMessage(sessionId, "commit", t("Commit to {0}", branch));
    const question = t("Commit {0} to {1}?", tCount(uncommitted.length, "{0} file", "{0} files"), branch);
    if (!message || !(await confirm(question, `${message}\n\n${firstOf(uncommitted).join("\n")}`, t("Commit")))) return;
    await withProgress(t("Committing…"), server.request("branch/commit", { sessionId, message, confirm: true }));
    if (await inform(t("Committed to {0}.", branch), ...(remote ? [t("Push…")] : []))) await push(sessionId);
  }

  async function push(sessionId: string): Promise<void> {
    const { branch, remote, unpushed, commits } = await server.request("branch/status", { sessionId });
    const earlier = unpushed - commits.length;
    const detail = [
      ...firstOf(commits),
      ...(earlier > 0
        ? ["", t("It also publishes {0} of yours.", tCount(earlier, "{0} earlier commit", "{0} earlier commits"))]
        : []),
    ];
    if (remote && !(await confirm(t("Push {0} to {1}?", branch, remote), detail.join("\n"), t("Push")))) return;
    await withProgress(t("Pushing…"), server.request("branch/push", { sessionId, confirm: true }));
    if (await inform(t("Pushed {0}.", branch), t("Open a Pull Request…"))) await openPullRequest(sessionId);
  }

  async function openPullRequest(sessionId: string): Promise<void> {
    const { branch, target, unpushed } = await server.request("branch/status", { sessionId });
    if (unpushed) return (await inform(t("{0} is not pushed yet.", branch), t("Push…"))) ? push(sessionId) : undefined;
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
    const { work } = await whileBusy(server.request("worktree/remove", { sessionId }));
    if (!work.length) return void inform(t("The worktree is removed. The session's next turn makes it again."));
    if (
      await confirm(t("Remove the worktree, and lose the work in it?"), t("It has {0}.", work.join("; ")), t("Remove"))
    )
      await whileBusy(server.request("worktree/remove", { sessionId, force: true, confirm: true }));
  }

  async function openTerminal(sessionId: string): Promise<void> {
    const { workDir, worktree } = (await server.request("session/get", { sessionId })).state;
    if (worktree?.isRemoved) throw new Error(t("The worktree was removed. The session's next turn makes it again."));
    vscode.window.createTerminal({ cwd: workDir, name: worktree?.branch }).show();
  }

  const forSession = (run: (sessionId: string) => Promise<void>) => async (row?: Partial<SessionSummary>) =>
    run(await current.idOr(row));
  return {
    "tiller.commit": forSession(commit),
    "tiller.push": forSession(push),
    "tiller.openPullRequest": forSession(openPullRequest),
    "tiller.removeWorktree": forSession(removeWorktree),
    "tiller.openTerminal": forSession(openTerminal),
  };
}
