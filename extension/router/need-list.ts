import { basename } from "node:path";
import * as vscode from "vscode";
import type { Need } from "../../shared/features/router/protocol";
import { isKind } from "../../shared/protocol/errors";
import { revealHidden, startOf } from "../../shared/state/wording";
import type { Chats } from "../chat/chats";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, formatTime, WARNING, type StatusStyle } from "../tree-items";
import { confirm, type Commands } from "../notify";
import { previewProposal } from "../proposals/preview";
import type { Server } from "../server/server";
import { showTrigger } from "../triggers/documents";
import { t } from "../l10n";
import { setContext } from "../workspace";

const BLOCKING = WARNING.color;
const KINDS: Record<Need["kind"], StatusStyle> = {
  question: { caption: t("Question"), icon: "question", color: BLOCKING },
  approval: { caption: t("Approval"), icon: "bell-dot", color: BLOCKING },
  machine: { caption: t("Machine offline"), icon: "debug-disconnect", color: BLOCKING },
  key: { caption: t("API key"), icon: "key", color: BLOCKING },
  spend: { caption: t("Over budget"), icon: "debug-pause", color: BLOCKING },
  stuck: { caption: t("Stuck"), ...FAILED },
  trigger: { caption: t("Trigger"), icon: "zap", color: BLOCKING },
  action: { caption: t("Effect unknown"), ...WARNING },
  check: { caption: t("Check"), icon: "beaker" },
  review: { caption: t("Review"), icon: "diff-multiple" },
  offer: { caption: t("Fix on offer"), icon: "lightbulb" },
  proposal: { caption: t("Proposal"), icon: "bookmark" },
};
const THROTTLE_MS = 200;

/**
 * The Needs You view, which lists what waits for the user in all projects. Its badge is the only one on Tiller's icon.
 */
export class NeedList extends DisposableStore {
  private readonly changed = this.emitter();
  private readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());
  private readonly view: vscode.TreeView<Need>;
  private items: Need[] = [];

  readonly commands: Commands = {
    "tiller.openNeed": (need: Need) => this.open(need),
    "tiller.resumeSpending": (need: Need) => this.resume(need),
    "tiller.dismissNeed": (need: Need) => this.dismiss(need),
  };

  constructor(
    private readonly server: Server,
    private readonly chat: Chats,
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
      chat.onDidChangeVisible(() => this.showBadge()),
      server.onDidConnect((client) => {
        client.on("session/changed", ({ session }) => {
          if (session.kind !== "subagent") this.loadSoon();
        });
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
    // The count goes in the title, because a collapsed view shows no description.
    this.view.title = this.items.length ? t("Needs You ({0})", this.items.length) : t("Needs You");
    this.showBadge();
    this.changed.fire();
  }

  /** The badge does not count an approval whose card is visible in the chat. */
  private showBadge(): void {
    const value = this.items.filter(({ approval }) => !approval || !this.chat.isAsking(approval.approvalId)).length;
    // An undefined badge would leave the old number visible, but a value of 0 clears it.
    this.view.badge = { value, tooltip: t("{0} waiting for you", value) };
  }

  private async open(need: Need): Promise<void> {
    const { kind, sessionId, proposalId, triggerId } = need;
    if (kind === "action") return vscode.commands.executeCommand("tiller.reviewAction", need);
    if (kind === "check") return vscode.commands.executeCommand("tiller.openBoard");
    if (kind === "trigger" && triggerId) return showTrigger(triggerId);
    if (kind === "spend" && !sessionId) {
      if (await confirm(need.title, need.detail, t("Resume"))) await this.resume(need);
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
      // The second click of a double click finds that the work has already resumed.
      if (!isKind(error, "alreadyResolved")) throw error;
    }
    await this.load();
  }

  private async dismiss({ needId, kind, title }: Need): Promise<void> {
    if (
      kind === "offer" &&
      !(await confirm(t("Dismiss “{0}”?", title), t("The fix and its worktree are removed."), t("Dismiss")))
    )
      return;
    await this.server.request("need/dismiss", { needId }).finally(() => this.load());
  }
}

function itemOf(need: Need): vscode.TreeItem {
  const { needId, kind, title, project, since, isDismissible } = need;
  const { caption } = KINDS[kind];
  const detail = revealHidden(need.detail);
  const summary = startOf(kind === "approval" && need.approval ? revealHidden(need.approval.subject) : detail);
  return {
    id: needId,
    label: title || t("New chat"),
    description: [caption, basename(project), summary].filter(Boolean).join(" · "),
    tooltip: [`${caption}: ${title}`, detail, project, formatTime(since)].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${title}, ${caption}, ${summary}` },
    iconPath: iconOf(KINDS[kind]),
    contextValue: [kind, isDismissible && "dismissible"].filter(Boolean).join(" "),
    command: { command: "tiller.openNeed", title: t("Open"), arguments: [need] },
  };
}
