// The pinned row of the session list, and the workers beneath it.

import { basename } from "node:path";
import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import type { Worker } from "../../shared/features/router/protocol";
import { iconOf, spendOf, timeOf, WORK_STATUSES } from "../looks";
import { t } from "../words";

/** With a `sessionId`, so that the commands of any session's row take it. */
export type WorkerRow = Worker & { sessionId: string };

export function workerRows(workers: Worker[]): WorkerRow[] {
  return workers.map((worker) => ({ ...worker, sessionId: worker.workerId }));
}

export function routerItem(workers: Worker[], isCurrent: boolean): vscode.TreeItem {
  const atWork = workers.filter(isAtWork).length;
  return {
    // The editor keeps a row's first state by its id, and the first worker should unfold it.
    id: `${ROUTER_ID} ${workers.length > 0}`,
    label: "Tiller",
    description: [atWork ? t("{0} at work", atWork) : t("All projects"), isCurrent && t("current")]
      .filter(Boolean)
      .join(" · "),
    tooltip: t("One conversation for all your projects. It hands each task to a worker."),
    accessibilityInformation: { label: t("Tiller, {0} at work", atWork) },
    iconPath: new vscode.ThemeIcon("pinned"),
    collapsibleState: workers.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: "router",
    command: { command: "tiller.openRouter", title: t("Open") },
  };
}

export function workerItem(worker: WorkerRow, isCurrent: boolean): vscode.TreeItem {
  const { workerId, title, project, branch, status, hasChanges, threads, usage, activeAt } = worker;
  const { words } = WORK_STATUSES[status];
  const follows = threads.length > 0 && t("Follows {0}", threads.join(", "));
  const traits = [isAtWork(worker) ? "active" : "open", branch && "worktree", hasChanges && "changed"];
  return {
    id: workerId,
    label: title,
    description: [words, basename(project), isCurrent && t("current")].filter(Boolean).join(" · "),
    tooltip: [title, words, project, branch, follows, spendOf(usage), timeOf(activeAt)].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${title}, ${words}` },
    iconPath: iconOf(WORK_STATUSES[status]),
    contextValue: ["session", ...traits].filter(Boolean).join(" "),
    command: { command: "tiller.openSession", title: t("Open"), arguments: [worker] },
  };
}

function isAtWork({ status }: Worker): boolean {
  return status === "running" || status === "waiting";
}
