// A session's worktree and git branch.

import * as vscode from "vscode";
import type { SessionSummary } from "../../shared/protocol/session";
import { count, firstOf } from "../../shared/state/wording";
import { confirm, inform, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";

export function branchCommands(server: Server, current: CurrentSession): Commands {
  /** The draft, as the user has edited it. Nothing if they backed out. */
  async function askForMessage(
    sessionId: string,
    purpose: "commit" | "pullRequest",
    title: string,
  ): Promise<string | undefined> {
    const { message, problem } = await withProgress(
      "Drafting a message…",
      server.request("branch/draft", { sessionId, for: purpose }),
    );
    const [, first = "", body = ""] = /^(.*)\s*([^]*)$/.exec(message) ?? [];
    const validateInput = (text: string): string | undefined => (text.trim() ? undefined : "It cannot be empty.");
    const prompt = problem ? "No model could draft it, so this is the chat's title." : "The first line.";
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
    const edited = await vscode.window.showInputBox({ title, prompt: "The description.", value, ignoreFocusOut: true });
    return edited === undefined ? undefined : `${subject}\n\n${edited === value ? body : edited}`;
  }

  async function commit(sessionId: string): Promise<void> {
    const { branch, uncommitted, remote } = await server.request("branch/status", { sessionId });
    if (!uncommitted.length) return void inform(`There is nothing to commit on ${branch}.`);
    const message = await askForMessage(sessionId, "commit", `Commit to ${branch}`);
    const question = `Commit ${count(uncommitted.length, "file")} to ${branch}?`;
    if (!message || !(await confirm(question, `${message}\n\n${firstOf(uncommitted).join("\n")}`, "Commit"))) return;
    await withProgress("Committing…", server.request("branch/commit", { sessionId, message, confirm: true }));
    if (remote && (await inform(`Committed to ${branch}.`, "Push…"))) await push(sessionId);
  }

  async function push(sessionId: string): Promise<void> {
    const { branch, remote, unpushed, commits } = await server.request("branch/status", { sessionId });
    const earlier = unpushed - commits.length;
    const detail = [
      ...firstOf(commits),
      ...(earlier > 0 ? [`\nIt also publishes ${count(earlier, "earlier commit")} of yours.`] : []),
    ];
    if (remote && !(await confirm(`Push ${branch} to ${remote}?`, detail.join("\n"), "Push"))) return;
    await withProgress("Pushing…", server.request("branch/push", { sessionId, confirm: true }));
    if (await inform(`Pushed ${branch}.`, "Open a Pull Request…")) await openPullRequest(sessionId);
  }

  async function openPullRequest(sessionId: string): Promise<void> {
    const { branch, target, unpushed } = await server.request("branch/status", { sessionId });
    if (unpushed) return (await inform(`${branch} is not pushed yet.`, "Push…")) ? push(sessionId) : undefined;
    const message = await askForMessage(sessionId, "pullRequest", "Pull Request");
    const question = `Open a pull request from ${branch} into ${target ?? "the default branch"}?`;
    if (!message || !(await confirm(question, message, "Open Pull Request"))) return;
    const { url } = await withProgress(
      "Opening it…",
      server.request("branch/pullRequest", { sessionId, message, confirm: true }),
    );
    if (await inform(`Opened ${url}`, "Show")) await vscode.env.openExternal(vscode.Uri.parse(url));
  }

  async function removeWorktree(sessionId: string): Promise<void> {
    const { work } = await server.request("worktree/remove", { sessionId });
    if (!work.length) return void inform("The worktree is removed. The session's next turn makes it again.");
    if (await confirm("Remove the worktree, and lose the work in it?", `It has ${work.join("; ")}.`, "Remove"))
      await server.request("worktree/remove", { sessionId, force: true, confirm: true });
  }

  async function openTerminal(sessionId: string): Promise<void> {
    const { workDir, worktree } = (await server.request("session/get", { sessionId })).state;
    if (worktree?.isRemoved) throw new Error("The worktree was removed. The session's next turn makes it again.");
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
