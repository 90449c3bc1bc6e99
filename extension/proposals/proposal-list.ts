import * as vscode from "vscode";
import type { Proposal } from "../../shared/protocol/proposal";
import { DisposableStore } from "../disposable-store";
import { iconOf, formatTime, WARNING } from "../tree-items";
import { inform, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { projectFolder, setContext, workspace } from "../workspace";
import { previewProposal, serveProposalDocuments } from "./preview";

/** The view of the project's pending proposals. It is hidden while there are none. */
export class ProposalList extends DisposableStore {
  private readonly changed = this.emitter();
  /** Fires when a proposal may have been filed, decided or undone, in any window. */
  readonly onDidChange = this.changed.event;
  private readonly view: vscode.TreeView<Proposal>;
  private items: Proposal[] = [];

  readonly commands: Commands = {
    "tiller.previewProposal": previewProposal,
    "tiller.applyProposal": (proposal: Proposal) => this.decide("apply", proposal),
    "tiller.rejectProposal": (proposal: Proposal) => this.decide("reject", proposal),
    "tiller.openProposalSource": ({ source }: Proposal) => this.current.show(source.sessionId),
    "tiller.openMemory": () => this.openMemory(),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.view = vscode.window.createTreeView("tiller.proposals", {
      treeDataProvider: { onDidChangeTreeData: this.changed.event, getChildren: () => this.items, getTreeItem: itemOf },
    });
    this.own(
      this.view,
      serveProposalDocuments(server),
      server.onDidConnect((client) => {
        const counts = new Map<string, number>();
        client.on("session/changed", ({ session: { sessionId, proposals } }) => {
          if (proposals !== counts.get(sessionId)) void this.load();
          counts.set(sessionId, proposals);
        });
        client.on("session/deleted", () => void this.load());
        return this.load();
      }),
    );
  }

  /** A failure means that the server has gone, and the next connection loads again. */
  private async load(): Promise<void> {
    if (this.server.status.kind !== "connected") return;
    const isLatest = this.beginLoad();
    const listed = await this.server.request("proposal/list", { cwd: projectFolder() }).catch(() => undefined);
    if (!isLatest()) return;
    this.items = listed?.items ?? [];
    this.view.title = t("Proposals ({0})", this.items.length);
    this.changed.fire();
    setContext({ hasProposals: this.items.length > 0 });
  }

  private async decide(verb: "apply" | "reject", { proposalId, title }: Proposal): Promise<void> {
    await this.server.request(`proposal/${verb}`, { proposalId }).finally(() => this.load());
    if (await inform(verb === "apply" ? t("Applied “{0}”", title) : t("Rejected “{0}”", title), t("Undo")))
      await this.server.request("proposal/undo", { proposalId });
  }

  private async openMemory(): Promise<void> {
    const { items } = await this.server.request("memory/list", workspace());
    if (!items.length) {
      void inform(
        t("There are no memories yet. Ask Tiller to remember something, or put Markdown files in .tiller/memory."),
      );
      return;
    }
    const choices = items.map(({ title: label, name: description, path }) => ({ label, description, path }));
    const picked = await vscode.window.showQuickPick(choices, { title: t("Open Memory"), matchOnDescription: true });
    if (picked) await vscode.window.showTextDocument(vscode.Uri.file(picked.path));
  }
}

function itemOf(proposal: Proposal): vscode.TreeItem {
  const { proposalId, kind, title, explanation, changes, problems, filedAt } = proposal;
  return {
    id: proposalId,
    label: title,
    description: kind === "lesson" ? t("Lesson · {0}", formatTime(filedAt)) : formatTime(filedAt),
    tooltip: [title, explanation, ...changes.map(({ path }) => path), ...problems].filter(Boolean).join("\n"),
    iconPath: iconOf(problems.length ? WARNING : { icon: kind === "lesson" ? "mortar-board" : "bookmark" }),
    command: { command: "tiller.previewProposal", title: t("Preview"), arguments: [proposal] },
  };
}
