import { basename } from "node:path";
import * as vscode from "vscode";
import type { SourceStatus, Trigger, TriggerFate } from "../../shared/features/triggers/protocol";
import { messageOf } from "../../shared/protocol/errors";
import { revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, noteItem, PASSED, formatTime, WARNING, type StatusStyle } from "../tree-items";
import type { Server } from "../server/server";
import type { Setup } from "../setup/setup";
import { t } from "../l10n";
import { serveTriggerDocuments } from "./documents";
import { SOURCE_KINDS } from "./source-form";

type Group = "sources" | "recent";
type Note = { note: vscode.TreeItem };
type Row = Group | SourceStatus | Trigger | Note;

const FATES: Record<TriggerFate, StatusStyle & { isHeld?: boolean }> = {
  pending: { caption: t("Pending"), icon: "clock" },
  ignored: { caption: t("Ignored"), icon: "circle-slash", isHeld: true },
  filtered: { caption: t("Filtered"), icon: "filter", isHeld: true },
  declined: { caption: t("Declined"), icon: "circle-slash", isHeld: true },
  failed: { caption: t("Failed"), ...FAILED, isHeld: true },
  delivered: { caption: t("Delivered"), ...PASSED },
  routed: { caption: t("Routed"), ...PASSED },
  speculated: { caption: t("Fix tried"), icon: "lightbulb" },
};
const RECENT = 50;
const THROTTLE_MS = 300;

/** The sources, and the latest triggers of all projects. The editor asks for rows only while the view is in sight. */
export class TriggerTree extends DisposableStore {
  private readonly changed = this.emitter();
  readonly refresh = this.throttled(THROTTLE_MS, () => this.changed.fire());

  constructor(
    private readonly server: Server,
    setup: Setup,
  ) {
    super();
    this.own(
      serveTriggerDocuments(server),
      vscode.window.registerTreeDataProvider<Row>("tiller.triggers", {
        onDidChangeTreeData: this.changed.event,
        getChildren: (row) => this.childrenOf(row).catch((error) => [note(messageOf(error), WARNING)]),
        getTreeItem: itemOf,
      }),
      setup.onDidChange(this.refresh),
      server.onDidConnect((client) => {
        client.on("trigger/changed", this.refresh);
        // Watching starts even while this view is collapsed, because Needs You relies on the same notifications.
        client.request("trigger/list", { limit: 1, watch: true }).then(this.refresh, this.refresh);
      }),
    );
  }

  private async childrenOf(row: Row | undefined): Promise<Row[]> {
    if (this.server.status.kind === "down") throw new Error(this.server.status.reason);
    if (!row) return ["sources", "recent"];
    if (row === "sources") {
      const { items } = await this.server.request("trigger/sources", {});
      return items.length ? items : [note(t("Add a source…"), { icon: "add" }, "tiller.addTriggerSource")];
    }
    if (row === "recent") {
      const { items } = await this.server.request("trigger/list", { limit: RECENT });
      return items.length ? items : [note(t("Nothing has come in yet."), { icon: "blank" })];
    }
    if ("note" in row) return [];
    if ("triggerId" in row) return detailsOf(row);
    return row.problem ? [note(row.problem, WARNING, "tiller.openSettings")] : [];
  }
}

function detailsOf({ triggerId, reason, threadId, sessionIds }: Trigger): Note[] {
  return [
    ...(reason ? [note(revealHidden(reason), { icon: "info" })] : []),
    note(t("Read it · {0}", threadId), { icon: "file" }, "tiller.openTrigger", { triggerId }),
    ...sessionIds.map((sessionId) =>
      note(t("Open the session"), { icon: "arrow-right" }, "tiller.openSession", { sessionId }),
    ),
  ];
}

function note(...parts: Parameters<typeof noteItem>): Note {
  return { note: noteItem(...parts) };
}

function itemOf(row: Row): vscode.TreeItem {
  if (typeof row === "string")
    return {
      id: row,
      label: row === "sources" ? t("Sources") : t("Recent"),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
    };
  if ("note" in row) return row.note;
  return "triggerId" in row ? triggerItem(row) : sourceItem(row);
}

function sourceItem({ name, kind, project, detail, problem }: SourceStatus): vscode.TreeItem {
  const { caption, icon } = SOURCE_KINDS[kind];
  return {
    id: `source ${name} ${Boolean(problem)}`,
    label: name,
    description: problem ? t("Not working") : detail,
    tooltip: [caption, detail, problem, project].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${name}, ${problem ? t("Not working") : detail}` },
    iconPath: iconOf({ icon, color: problem ? WARNING.color : undefined }),
    collapsibleState: problem ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: "source",
  };
}

function triggerItem(trigger: Trigger): vscode.TreeItem {
  const { triggerId, source, project, fate, reason, receivedAt } = trigger;
  const { caption, isHeld } = FATES[fate];
  const text = revealHidden(startOf(trigger.text));
  return {
    id: `trigger ${triggerId}`,
    label: `${caption}: ${source}`,
    description: text,
    tooltip: [text, `${caption}. ${reason}`, `${basename(project)} · ${formatTime(receivedAt)}`].join("\n"),
    accessibilityInformation: { label: `${source}, ${caption}, ${text}` },
    iconPath: iconOf(FATES[fate]),
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
    contextValue: isHeld ? "trigger held" : "trigger",
  };
}
