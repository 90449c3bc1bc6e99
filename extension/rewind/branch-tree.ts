import * as vscode from "vscode";
import type { Branch } from "../../shared/features/tree/protocol";
import { nameOfBranch } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { setContext } from "../workspace";
import type { Rewind } from "./rewind";

const CHANGES_TREE = /^(checkpoint\.restored|session\.updated|command\.finished|branch\.summarised)$/;

/** The view of the current conversation's branches. It is hidden while there is only one. */
export class BranchTree extends DisposableStore {
  private readonly changed = this.emitter();
  private branches: Branch[] = [];

  readonly commands: Commands = {
    "tiller.forkSession": () => this.pickAndCopy("session/fork"),
    "tiller.cloneSession": () => this.pickAndCopy("session/clone"),
    "tiller.openBranch": (branch: Branch) => this.open(branch),
    "tiller.labelBranch": (branch?: Branch) => this.label(branch),
    "tiller.summariseBranches": async () => {
      const { sessionId } = await this.current.require();
      await withProgress(t("Summarising the other branches…"), this.server.request("session/summarise", { sessionId }));
      await this.refresh();
    },
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly rewind: Rewind,
  ) {
    super();
    this.own(
      vscode.window.registerTreeDataProvider<Branch>("tiller.branches", {
        onDidChangeTreeData: this.changed.event,
        getChildren: (parent) => this.childrenOf(parent),
        getTreeItem: (branch) => this.itemOf(branch),
      }),
      current.onDidUpdate((update) => {
        const type = update?.type === "event" ? update.event.type : undefined;
        const hasGrown = type === "message.delivered" && this.branches.length > 1;
        if (!update || update.type === "snapshot" || hasGrown || CHANGES_TREE.test(type ?? "")) void this.refresh();
      }),
    );
  }

  async copy(method: "session/fork" | "session/clone", messageId: string): Promise<void> {
    const { sessionId } = await this.current.require();
    await this.current.show((await this.server.request(method, { sessionId, messageId })).sessionId);
  }

  private async pickAndCopy(method: "session/fork" | "session/clone"): Promise<void> {
    const { sessionId } = await this.current.require();
    const { items } = await this.server.request("session/messages", { sessionId });
    const rows = items.toReversed().map(({ messageId, role, text }) => ({
      messageId,
      label: text,
      description: role === "user" ? t("You") : "Tiller",
    }));
    const picked = await vscode.window.showQuickPick(rows, { placeHolder: t("The last message to copy") });
    if (picked) await this.copy(method, picked.messageId);
  }

  private async open({ kind, sessionId, branchId }: Branch): Promise<void> {
    if (sessionId !== this.current.id) await this.current.show(sessionId);
    if (kind === "rewound") await this.rewind.ask(branchId, t("Go back to this branch?"));
  }

  private async label(branch?: Branch): Promise<void> {
    const { sessionId, label: value } = branch ?? (await this.current.require());
    const label = await vscode.window.showInputBox({ title: t("Label Branch"), value });
    if (label !== undefined) await this.server.request("session/update", { sessionId, label: label.trim() });
    await this.refresh();
  }

  private async refresh(): Promise<void> {
    const sessionId = this.current.state?.sessionId;
    const isLatest = this.beginLoad();
    const tree = sessionId
      ? await this.server.request("session/tree", { sessionId }).catch(() => undefined)
      : undefined;
    if (!isLatest()) return;
    this.branches = tree?.branches ?? [];
    setContext({ hasBranches: this.branches.length > 1 });
    this.changed.fire();
  }

  private childrenOf(parent?: Branch): Branch[] {
    return this.branches.filter(({ parentId }) => parentId === (parent?.branchId ?? null));
  }

  private itemOf(branch: Branch): vscode.TreeItem {
    const { branchId, kind, isActive, summary, latest } = branch;
    const inactiveIcon = kind === "rewound" ? "history" : "repo-forked";
    const hasChildren = this.childrenOf(branch).length > 0;
    return {
      id: `${branchId} ${hasChildren}`,
      label: nameOfBranch(branch),
      description: isActive ? t("current") : (summary ?? latest),
      tooltip: summary ?? latest,
      iconPath: new vscode.ThemeIcon(isActive ? "comment-discussion" : inactiveIcon),
      collapsibleState: hasChildren ? vscode.TreeItemCollapsibleState.Expanded : undefined,
      contextValue: kind,
      command: { command: "tiller.openBranch", title: t("Open"), arguments: [branch] },
    };
  }
}
