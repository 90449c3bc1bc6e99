// The rows of the Agents view.

import * as vscode from "vscode";
import type { Task } from "../../shared/features/delegation/protocol";
import type { DefinitionEntry } from "../../shared/features/graphs/definitions";
import { describeDuration, revealHidden, startOf } from "../../shared/state/wording";
import type { Row } from "../dashboard/list-view";
import { t, translateMessage } from "../l10n";
import { formatSpend, iconOf, noteItem, WARNING, WORK_STATUSES, type StatusStyle } from "../tree-items";

const STATUSES: Record<Task["status"], StatusStyle> = {
  ...WORK_STATUSES,
  running: { ...WORK_STATUSES.running, caption: t("Thinking") },
};

export function isWorking({ endedAt }: Task): boolean {
  return endedAt === null;
}

export function taskRows(all: Task[], parentId: string | undefined): Row[] {
  return all.filter((task) => task.parentId === parentId).map((task) => taskRow(task, taskRows(all, task.taskId)));
}

/** The chat shows an agent's task on its row and its name on its approvals, so the row has both. */
function taskRow(task: Task, children: Row[]): Row & Pick<Task, "taskId"> {
  const { taskId, name, agent, status, activity, usage, startedAt, endedAt, worktree, error } = task;
  const label = revealHidden(task.description) || name;
  const doing = revealHidden((status === "running" && activity) || STATUSES[status].caption);
  const figures = `${describeDuration((endedAt ?? Date.now()) - startedAt)} · ${formatSpend(usage)}`;
  const who = name === agent ? name : `${name} (${agent})`;
  return {
    taskId,
    id: taskId,
    label,
    description: `${name} · ${doing} · ${figures}`,
    tooltip: [label, who, doing, figures, translateMessage(error ?? ""), worktree && t("It has a worktree to review.")]
      .filter(Boolean)
      .join("\n"),
    accessibilityInformation: { label: `${label}, ${name}, ${doing}, ${figures}` },
    iconPath: iconOf(STATUSES[status]),
    children,
    collapsibleState: children.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: ["task", isWorking(task) && "atWork", worktree && "worktree"].filter(Boolean).join(" "),
    command: { command: "tiller.openAgent", title: t("Open Transcript"), arguments: [{ taskId }] },
  };
}

export function definitionRow(entry: DefinitionEntry): Row & Pick<DefinitionEntry, "name"> {
  const { kind, name, scope, path, definition, problems, warnings } = entry;
  const faults = [...problems, ...warnings].map(({ message }) =>
    translateMessage(path ? message.replace(path, name) : message),
  );
  const noteOf = (label: string, icon: typeof WARNING | { icon: string }): Row =>
    noteItem(revealHidden(label), icon, "tiller.openDefinition", { kind, name });
  const description = definition?.description ?? "";
  const purpose = revealHidden(startOf(scope === "builtIn" ? translateMessage(description) : description));
  return {
    ...noteOf(name, faults.length ? WARNING : { icon: "hubot" }),
    name,
    description: scope === "builtIn" ? `${t("built-in")} · ${purpose}` : purpose,
    tooltip: [purpose, ...faults, path].filter(Boolean).join("\n"),
    children: faults.map((fault) => noteOf(fault, { icon: "blank" })),
    collapsibleState: faults.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: definition ? "namedAgent" : undefined,
  };
}
