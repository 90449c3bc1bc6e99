import * as vscode from "vscode";
import type { Task } from "../../shared/features/delegation/protocol";
import { rootOf } from "../../shared/state/session";
import { describeDuration, revealHidden } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { iconOf, formatSpend, WORK_STATUSES, type StatusStyle } from "../tree-items";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { setContext } from "../workspace";

const STATUSES: Record<Task["status"], StatusStyle> = {
  ...WORK_STATUSES,
  running: { ...WORK_STATUSES.running, caption: t("Thinking") },
};
const THROTTLE_MS = 200;
const CLOCK_MS = 5000;

/** The Agent Monitor view, which lists the agents of the current chat. It is hidden while the chat has none. */
export class AgentMonitor extends DisposableStore {
  private readonly changed = this.emitter();
  private tasks: Task[] = [];
  private rootId: string | undefined;
  private readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());

  readonly commands: Commands = {
    "tiller.showAgents": () => vscode.commands.executeCommand("tiller.agents.focus"),
    "tiller.openAgent": ({ taskId }: Task) => this.current.show(taskId),
    "tiller.leaveAgent": () => this.current.show(this.rootId),
    "tiller.stopAgent": ({ taskId }: Task) => this.server.request("task/stop", { taskId }),
    "tiller.messageAgent": (row: Task | undefined) =>
      this.message(row ?? this.tasks.find(({ taskId }) => taskId === this.current.id)),
    "tiller.reviewAgent": ({ taskId }: Task) =>
      vscode.commands.executeCommand("tiller.reviewSession", { sessionId: taskId }),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    const clock = setInterval(() => {
      if (this.tasks.some(isWorking)) this.changed.fire();
    }, CLOCK_MS);
    this.own(
      { dispose: () => clearInterval(clock) },
      vscode.window.registerTreeDataProvider<Task>("tiller.agents", {
        onDidChangeTreeData: this.changed.event,
        getChildren: (task) => this.childrenOf(task?.taskId ?? this.rootId),
        getTreeItem: (task) => itemOf(task, this.childrenOf(task.taskId).length > 0),
      }),
      current.onDidUpdate((update) => {
        if (!update || update.type === "snapshot") void this.load();
      }),
      server.onDidConnect((client) =>
        client.on("session/changed", ({ session }) => {
          if (session.kind === "subagent") this.loadSoon();
        }),
      ),
    );
  }

  private childrenOf(sessionId: string | undefined): Task[] {
    return this.tasks.filter(({ parentId }) => parentId === sessionId);
  }

  /** A failure means that the server or the session has gone, and the next snapshot loads again. */
  private async load(): Promise<void> {
    const { state } = this.current;
    const sessionId = state && rootOf(state);
    this.rootId = sessionId;
    const isLatest = this.beginLoad();
    const canAsk = sessionId && this.server.status.kind === "connected";
    const listed = canAsk ? await this.server.request("task/list", { sessionId }).catch(() => undefined) : undefined;
    if (!isLatest()) return;
    this.tasks = listed?.items ?? [];
    this.changed.fire();
    setContext({ hasAgents: this.tasks.length > 0 });
  }

  private async message(task: Task | undefined): Promise<void> {
    if (!task) return;
    const prompt = isWorking(task)
      ? t("The agent reads this after its current step.")
      : t("The agent continues from where it stopped.");
    const text = await vscode.window.showInputBox({ title: t("Message {0}", task.name), prompt });
    if (text?.trim()) await this.server.request("task/message", { taskId: task.taskId, text });
  }
}

function isWorking({ endedAt }: Task): boolean {
  return endedAt === null;
}

function itemOf(task: Task, hasChildren: boolean): vscode.TreeItem {
  const { taskId, name, agent, description, status, activity, usage, startedAt, endedAt, worktree, error } = task;
  const { caption } = STATUSES[status];
  const doing = revealHidden((status === "running" && activity) || caption);
  const figures = `${describeDuration((endedAt ?? Date.now()) - startedAt)} · ${formatSpend(usage)}`;
  return {
    id: taskId,
    label: name,
    description: `${doing} · ${figures}`,
    tooltip: [`${agent}: ${description}`, doing, figures, error, worktree && t("It has a worktree to review.")]
      .filter(Boolean)
      .join("\n"),
    accessibilityInformation: { label: `${name}, ${doing}, ${figures}` },
    iconPath: iconOf(STATUSES[status]),
    collapsibleState: hasChildren ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: [isWorking(task) && "atWork", worktree && "worktree"].filter(Boolean).join(" "),
    command: { command: "tiller.openAgent", title: t("Open Transcript"), arguments: [task] },
  };
}
