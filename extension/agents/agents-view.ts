import * as vscode from "vscode";
import type { Task } from "../../shared/features/delegation/protocol";
import { rootOf } from "../../shared/state/session";
import { askUntilSaved } from "../dashboard/ask-until-saved";
import { watchConfigFiles } from "../dashboard/config-files";
import { groupRows, ListView, type Row } from "../dashboard/list-view";
import { DisposableStore } from "../disposable-store";
import type { Commands } from "../notify";
import type { ProposalList } from "../proposals/proposal-list";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { noteItem } from "../tree-items";
import { projectFolder } from "../workspace";
import { definitionRow, isWorking, taskRows } from "./rows";

const CLOCK_MS = 5000;

type OfTask = Pick<Task, "taskId">;

/** The Agents view: the agents of the current chat, the proposed definitions, and the named agents. */
export class AgentsView extends DisposableStore {
  private readonly list: ListView;
  private isAnyWorking = false;
  /** The running agents are read several times a second, and these rows only when a file may have changed. */
  private definitions: Promise<{ proposed: Row[]; own: Row[]; builtIn: Row[] }> | undefined;

  readonly commands: Commands = {
    "tiller.showAgents": () => vscode.commands.executeCommand("tiller.agents.focus"),
    "tiller.openAgent": ({ taskId }: OfTask) => this.open(taskId),
    "tiller.leaveAgent": () => this.current.show(this.rootId()),
    "tiller.stopAgent": ({ taskId }: OfTask) => this.server.request("task/stop", { taskId }),
    "tiller.messageAgent": (row: OfTask | undefined) => this.message(row?.taskId ?? this.current.id),
    "tiller.reviewAgent": ({ taskId }: OfTask) =>
      vscode.commands.executeCommand("tiller.reviewSession", { sessionId: taskId }),
    "tiller.startAgent": ({ name }: { name: string }) => this.start(name),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly proposals: ProposalList,
    onDidSaveDefinition: vscode.Event<void>,
  ) {
    super();
    this.list = new ListView("agents", server, () => this.rows());
    const reload = (): void => {
      this.definitions = undefined;
      this.list.loadSoon();
    };
    const clock = setInterval(() => {
      if (this.isAnyWorking) this.list.loadSoon();
    }, CLOCK_MS);
    this.own(
      { dispose: () => clearInterval(clock) },
      this.list,
      this.list.view.onDidChangeVisibility(reload),
      watchConfigFiles(reload),
      proposals.onDidChange(reload),
      onDidSaveDefinition(reload),
      current.onDidUpdate((update) => {
        if (!update || update.type === "snapshot") this.list.loadSoon();
      }),
      server.onDidConnect((client) =>
        client.on("session/changed", ({ session }) => {
          if (session.kind === "subagent") this.list.loadSoon();
        }),
      ),
    );
  }

  private rootId(): string | undefined {
    const { state } = this.current;
    return state && rootOf(state);
  }

  private async tasks(): Promise<Task[]> {
    const sessionId = this.rootId();
    return sessionId ? (await this.server.request("task/list", { sessionId })).items : [];
  }

  /** With nothing but the built-in agents there are no rows, so that the welcome text says what agents are for. */
  private async rows(): Promise<Row[]> {
    const rootId = this.rootId();
    const [tasks, { proposed, own, builtIn }] = await Promise.all([
      this.tasks(),
      (this.definitions ??= this.readDefinitions()),
    ]);
    this.isAnyWorking = tasks.some(isWorking);
    if (!tasks.length && !proposed.length && !own.length) return [];
    const create = noteItem(t("Create an agent…"), { icon: "add" }, "tiller.newAgent");
    return [
      ...groupRows("chat", t("In this chat"), taskRows(tasks, rootId)),
      ...proposed,
      ...groupRows("named", t("Named agents"), [...(own.length ? own : [create]), ...builtIn]),
    ];
  }

  private async readDefinitions(): Promise<Awaited<NonNullable<AgentsView["definitions"]>>> {
    const cwd = projectFolder();
    try {
      const { items = [] } = cwd ? await this.server.request("definition/list", { cwd }) : {};
      const agents = items.filter(({ kind }) => kind === "agent");
      return {
        proposed: await this.proposals.rowsOf("definition"),
        own: agents.filter(({ scope }) => scope !== "builtIn").map(definitionRow),
        builtIn: agents.filter(({ scope }) => scope === "builtIn").map(definitionRow),
      };
    } catch (error) {
      this.definitions = undefined;
      throw error;
    }
  }

  /** The dashboard may be where the chat was, so the chat is brought into sight. */
  private async open(sessionId: string): Promise<void> {
    await this.current.show(sessionId);
    await vscode.commands.executeCommand("tiller.openChat");
  }

  private async start(name: string): Promise<void> {
    const options = { title: t("Start {0}", name), prompt: t("Its task. It works in the background of this chat.") };
    if (await askUntilSaved(options, (task) => this.current.send(`/agent ${name} ${task}`, [])))
      await vscode.commands.executeCommand("tiller.openChat");
  }

  private async message(taskId: string | undefined): Promise<void> {
    const task = (await this.tasks()).find((one) => one.taskId === taskId);
    if (!task) return;
    const prompt = isWorking(task)
      ? t("The agent reads this after its current step.")
      : t("The agent continues from where it stopped.");
    await askUntilSaved({ title: t("Message {0}", task.name), prompt }, (text) =>
      this.server.request("task/message", { taskId: task.taskId, text }),
    );
  }
}
