import { basename } from "node:path";
import * as vscode from "vscode";
import type { Need } from "../../shared/features/router/protocol";
import { isKind } from "../../shared/protocol/errors";
import { revealHidden, startOf } from "../../shared/state/wording";
import type { ChatView } from "../chat/chat-view";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, timeOf, WARNING, type Look } from "../looks";
import { confirm, type Commands } from "../notify";
import { previewProposal } from "../proposals/preview";
import type { Server } from "../server/server";
import { showTrigger } from "../triggers/documents";
import { t } from "../words";
import { setContext } from "../workspace";

const BLOCKING = WARNING.color;
const KINDS: Record<Need["kind"], Look> = {
  question: { words: t("Question"), icon: "question", color: BLOCKING },
  approval: { words: t("Approval"), icon: "bell-dot", color: BLOCKING },
  machine: { words: t("Machine away"), icon: "debug-disconnect", color: BLOCKING },
  key: { words: t("API key"), icon: "key", color: BLOCKING },
  spend: { words: t("Over budget"), icon: "debug-pause", color: BLOCKING },
  stuck: { words: t("Stuck"), ...FAILED },
  trigger: { words: t("Trigger"), icon: "zap", color: BLOCKING },
  action: { words: t("Effect unknown"), ...WARNING },
  review: { words: t("Review"), icon: "diff-multiple" },
  offer: { words: t("Fix on offer"), icon: "lightbulb" },
  proposal: { words: t("Proposal"), icon: "bookmark" },
};
const SETTLE_MS = 200;

/** All that waits for the user in any project, in the server's order. Its badge is the only one on Tiller's icon. */
export class NeedList extends DisposableStore {
  private readonly changed = this.emitter();
  private readonly loadSoon = this.settled(SETTLE_MS, () => void this.load());
  private readonly view: vscode.TreeView<Need>;
  private items: Need[] = [];

  readonly commands: Commands = {
    "tiller.openNeed": (need: Need) => this.open(need),
    "tiller.resumeSpending": (need: Need) => this.resume(need),
    "tiller.dismissNeed": (need: Need) => this.dismiss(need),
  };

  constructor(
    private readonly server: Server,
    private readonly chat: ChatView,
  ) {
    super();
    this.view = vscode.window.createTreeView("tiller.needs", {
      treeDataProvider: {
        onDidChangeTreeData: this.changed.event,
        getChildren: () => {
          server.connectUnlessDown();
          return this.items;
        },
        getTreeItem: itemOf,
      },
    });
    this.own(
      this.view,
      server.onDidChangeStatus(() => setContext({ isDown: server.status.kind === "down" })),
      chat.onDidChangeShown(() => this.showBadge()),
      server.onDidConnect((client) => {
        client.on("session/changed", ({ session }) => session.kind !== "subagent" && this.loadSoon());
        client.on("session/deleted", this.loadSoon);
        client.on("trigger/changed", this.loadSoon);
        client.on("initiative/changed", this.loadSoon);
        return this.load();
      }),
    );
  }

  /** A failure means that the server has gone, and the next connection loads again. */
  private async load(): Promise<void> {
    if (this.server.status.kind !== "connected") return;
    const isLatest = this.beginLoad();
    const listed = await this.server.request("need/list", {}).catch(() => undefined);
    if (!listed || !isLatest()) return;
    this.items = listed.items;
    // A folded view shows no description.
    this.view.title = this.items.length ? t("Needs You ({0})", this.items.length) : t("Needs You");
    this.showBadge();
    this.changed.fire();
  }

  /** A card that the chat has on show needs no badge. */
  private showBadge(): void {
    const value = this.items.filter(({ approval }) => !approval || !this.chat.isAsking(approval.approvalId)).length;
    // Setting no badge leaves the old number on show, and 0 clears it.
    this.view.badge = { value, tooltip: t("{0} waiting for you", value) };
  }

  private async open(need: Need): Promise<void> {
    const { kind, sessionId, proposalId, triggerId } = need;
    if (kind === "action") return vscode.commands.executeCommand("tiller.reviewAction", need);
    if (kind === "trigger" && triggerId) return showTrigger(triggerId);
    if (kind === "spend" && !sessionId) {
      if (await confirm(need.title, need.detail, t("Go on"))) await this.resume(need);
      return;
    }
    const isDiff = kind === "review" || kind === "offer";
    // A proposal's session has its card, with Apply and Reject.
    if (sessionId)
      await vscode.commands.executeCommand(isDiff ? "tiller.reviewSession" : "tiller.openSession", { sessionId });
    if (proposalId) await previewProposal((await this.server.request("proposal/get", { proposalId })).proposal);
  }

  private async resume({ sessionId }: Need): Promise<void> {
    try {
      await this.server.request("spend/resume", { sessionId });
    } catch (error) {
      // The second click of a double click finds the work going on already.
      if (!isKind(error, "alreadyResolved")) throw error;
    }
    await this.load();
  }

  private async dismiss({ needId, kind, title }: Need): Promise<void> {
    if (
      kind === "offer" &&
      !(await confirm(t("Dismiss “{0}”?", title), t("The fix and its worktree go."), t("Dismiss")))
    )
      return;
    await this.server.request("need/dismiss", { needId }).finally(() => this.load());
  }
}

function itemOf(need: Need): vscode.TreeItem {
  const { needId, kind, title, project, since, isDismissible } = need;
  const { words } = KINDS[kind];
  const detail = revealHidden(need.detail);
  const gist = startOf(kind === "approval" && need.approval ? revealHidden(need.approval.subject) : detail);
  return {
    id: needId,
    label: title || t("New chat"),
    description: [words, basename(project), gist].filter(Boolean).join(" · "),
    tooltip: [`${words}: ${title}`, detail, project, timeOf(since)].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${title}, ${words}, ${gist}` },
    iconPath: iconOf(KINDS[kind]),
    contextValue: [kind, isDismissible && "dismissible"].filter(Boolean).join(" "),
    command: { command: "tiller.openNeed", title: t("Open"), arguments: [need] },
  };
}
