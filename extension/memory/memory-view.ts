import * as vscode from "vscode";
import type { Memory } from "../../shared/features/memory/protocol";
import type { MemoryScope } from "../../shared/features/memory/scope";
import type { Result } from "../../shared/protocol/methods";
import { revealHidden } from "../../shared/state/wording";
import { truncate } from "../../shared/util/truncate";
import { askUntilSaved } from "../dashboard/ask-until-saved";
import { watchConfigFiles } from "../dashboard/config-files";
import { groupRows, ListView, type Row } from "../dashboard/list-view";
import { DisposableStore } from "../disposable-store";
import { t, translateMessage } from "../l10n";
import { confirm, inform, type Commands } from "../notify";
import type { ProposalList } from "../proposals/proposal-list";
import type { Server } from "../server/server";
import { iconOf, noteItem, WARNING } from "../tree-items";
import { projectFolder, workspace } from "../workspace";
import { MemoryFiles, uriOfMemory } from "./memory-files";

type MemoryFile = Pick<Memory, "path" | "title"> & Partial<Pick<Memory, "version">>;

const SCOPES: Record<MemoryScope, string> = { project: t("This project"), user: t("All projects"), agent: t("Agents") };
const MAX_TOOLTIP_CHARACTERS = 1000;

/** The Memory view: the proposed memories and lessons, and the memories of the project, the user and the agents. */
export class MemoryView extends DisposableStore {
  private readonly list: ListView;
  private readonly files: MemoryFiles;

  readonly commands: Commands = {
    "tiller.addMemory": () => this.add(),
    "tiller.openMemory": () => this.pick(),
    "tiller.editMemory": edit,
    "tiller.deleteMemory": (file: MemoryFile) => this.delete(file),
  };

  constructor(
    private readonly server: Server,
    private readonly proposals: ProposalList,
    workspaceState: vscode.Memento,
  ) {
    super();
    this.list = new ListView("memory", server, () => this.rows());
    this.files = new MemoryFiles(server, workspaceState);
    const reload = (): void => this.reload();
    this.own(this.list, this.files, proposals.onDidChange(reload), watchConfigFiles(reload));
  }

  private reload(): void {
    this.list.loadSoon();
    this.files.reload();
  }

  private memories(): Promise<Result<"memory/list">> {
    return this.server.request("memory/list", { ...workspace(), withAgents: true });
  }

  private async rows(): Promise<Row[]> {
    const [proposed, { items, unusable }] = await Promise.all([
      this.proposals.rowsOf("memory", "lesson"),
      this.memories(),
    ]);
    const groups = Object.entries(SCOPES).flatMap(([scope, label]) =>
      groupRows(scope, label, [
        ...unusable.filter((file) => file.scope === scope).map(unusableRow),
        ...items.filter((memory) => memory.scope === scope).map(memoryRow),
      ]),
    );
    return [...proposed, ...groups];
  }

  private async add(): Promise<void> {
    const title = t("Add Memory");
    const choices = [
      { scope: "project", label: SCOPES.project, description: t("In .tiller/memory, where you can commit it") },
      { scope: "user", label: SCOPES.user, description: t("For you alone") },
    ] as const;
    const { scope } = (projectFolder() ? await vscode.window.showQuickPick(choices, { title }) : choices[1]) ?? {};
    if (!scope) return;
    const options = {
      title,
      prompt: t("One fact or preference that later chats should know."),
      placeHolder: t("Releases are tagged from main on Tuesdays."),
    };
    const save = (text: string): Promise<unknown> =>
      this.server.request("memory/save", { ...workspace(), scope, text: `${text}\n` });
    if (!(await askUntilSaved(options, save))) return;
    this.reload();
    await vscode.commands.executeCommand("tiller.memory.focus");
  }

  private async pick(): Promise<void> {
    const { items } = await this.memories();
    if (!items.length) {
      if (await inform(t("There are no memories yet. Ask Tiller to remember something, or add one."), t("Add Memory")))
        await this.add();
      return;
    }
    const choices = items.map(({ title: label, name: description, path }) => ({ label, description, path }));
    const picked = await vscode.window.showQuickPick(choices, { title: t("Open Memory"), matchOnDescription: true });
    if (picked) await edit(picked);
  }

  private async delete({ path, title, version: baseVersion }: MemoryFile): Promise<void> {
    if (!(await confirm(t("Delete the memory “{0}”?", title), path, t("Delete")))) return;
    const { text } = await this.server
      .request("memory/delete", { ...workspace(), path, baseVersion, confirm: true })
      .finally(() => this.reload());
    // A file that Tiller could not use has no version here, and the server would not save its text again.
    if (!text || !baseVersion || !(await inform(t("Deleted “{0}”", title), t("Undo")))) return;
    await this.server.request("memory/save", { ...workspace(), path, text });
    this.reload();
  }
}

async function edit({ path }: Pick<Memory, "path">): Promise<void> {
  await vscode.window.showTextDocument(uriOfMemory(path));
}

function memoryRow({ name, path, scope, title, content, always, version }: Memory): Row & MemoryFile {
  const agent = scope === "agent" && name.split("/")[1];
  return {
    ...noteItem(revealHidden(title), { icon: always ? "pinned" : "bookmark" }, "tiller.editMemory", { path }),
    path,
    title,
    version,
    description: agent || (always ? t("in every chat") : undefined),
    tooltip: `${revealHidden(truncate(content, MAX_TOOLTIP_CHARACTERS))}\n\n${path}`,
    contextValue: "memory",
  };
}

function unusableRow({ path, problem }: Result<"memory/list">["unusable"][number]): Row & MemoryFile {
  const title = path.split(/[\\/]/).at(-1) ?? path;
  return {
    path,
    title,
    label: title,
    description: t("Not used: {0}", translateMessage(problem.replace(path, title))),
    tooltip: translateMessage(problem),
    iconPath: iconOf(WARNING),
    contextValue: "memory",
    command: { command: "tiller.editMemory", title: t("Open"), arguments: [{ path }] },
  };
}
