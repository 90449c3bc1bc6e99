// Reports failed editor tasks to the server, whose settings decide whether a failure becomes a trigger.

import { relative, resolve } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../shared/protocol/errors";
import { startOf } from "../../shared/state/wording";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";

/** The exit codes of Ctrl+C in a POSIX shell and on Windows. A terminated task has no exit code at all. */
const INTERRUPTED = [130, 0xc000013a, 0xc000013a | 0];
const FOLDER_VARIABLE = /\$\{workspace(?:Folder|Root)\}/g;

export function reportFailedTasks(server: Server, log: vscode.LogOutputChannel): vscode.Disposable {
  return vscode.tasks.onDidEndTaskProcess(({ execution: { task }, exitCode }) => {
    const folder = typeof task.scope === "object" ? task.scope.uri.fsPath : projectFolder();
    if (!exitCode || INTERRUPTED.includes(exitCode) || !folder) return;
    const failure = { id: crypto.randomUUID(), name: startOf(task.name), exitCode, ...invocationOf(task, folder) };
    // An error is only logged, because the user is looking at the task's own error and has asked nothing of Tiller.
    server.request("trigger/taskFailed", failure).catch((error) => log.warn(`A failed task: ${messageOf(error)}`));
  });
}

/**
 * The editor does not substitute a task's variables. If any but the workspace folder is used, the command is unknown.
 */
function invocationOf({ execution }: vscode.Task, folder: string): { cwd: string; command?: string } {
  if (!execution || execution instanceof vscode.CustomExecution) return { cwd: folder };
  const cwd = resolve(folder, execution.options?.cwd?.replace(FOLDER_VARIABLE, () => folder) ?? "");
  if (cwd.includes("${")) return { cwd: folder };
  // The folder becomes a relative path, so that the command acts on the worktree when it runs in one.
  const fill = (text: string): string => text.replace(FOLDER_VARIABLE, () => relative(cwd, folder) || ".");
  const command = commandLineOf(execution, fill);
  return { cwd, command: command && !command.includes("${") ? command : undefined };
}

function commandLineOf(
  execution: vscode.ShellExecution | vscode.ProcessExecution,
  fill: (text: string) => string,
): string {
  if (execution instanceof vscode.ProcessExecution)
    return [execution.process, ...execution.args].map((word) => quoted(fill(word))).join(" ");
  const { commandLine, command = "", args = [] } = execution;
  if (commandLine) return fill(commandLine);
  // As in the editor, the shell gets a plain word as it is, unless it holds a space and has no quotes of its own.
  const words = [command, ...args].map((word) => {
    if (typeof word !== "string") return quoted(fill(word.value));
    return args.length && /^[^"']*\s[^"']*$/.test(word) ? quoted(fill(word)) : fill(word);
  });
  return words.join(" ");
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
