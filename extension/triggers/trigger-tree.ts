import { basename } from "node:path";
import * as vscode from "vscode";
import { sourceKinds } from "../../shared/features/triggers/kinds";
import type { SourceStatus, Trigger, TriggerFate } from "../../shared/features/triggers/protocol";
import { revealHidden, startOf } from "../../shared/state/wording";
import { watchConfigFiles } from "../dashboard/config-files";
import { formatMoment } from "../dashboard/format-moment";
import { groupRows, ListView, type Row } from "../dashboard/list-view";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, noteItem, PASSED, formatTime, WARNING, type StatusStyle } from "../tree-items";
import type { Server } from "../server/server";
import { t, translateMessage } from "../l10n";
import { serveTriggerDocuments } from "./documents";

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

/** The sources, and the latest triggers of all projects. */
export class TriggerTree extends DisposableStore {
  private readonly list: ListView;

  constructor(private readonly server: Server) {
    super();
    this.list = new ListView("triggers", server, () => this.rows());
    const { loadSoon } = this.list;
    this.own(
      this.list,
      serveTriggerDocuments(server),
      watchConfigFiles(loadSoon),
      server.onDidConnect((client) => {
        client.on("trigger/changed", loadSoon);
        // Watching starts even while this view is hidden, because Needs You relies on the same notifications.
        client.request("trigger/list", { limit: 1, watch: true }).then(loadSoon, loadSoon);
      }),
    );
  }

  private async rows(): Promise<Row[]> {
    const [{ items: sources }, { items: recent }] = await Promise.all([
      this.server.request("trigger/sources", {}),
      this.server.request("trigger/list", { limit: RECENT }),
    ]);
    if (!sources.length && !recent.length) return [];
    const add = noteItem(t("Add a source…"), { icon: "add" }, "tiller.addTriggerSource");
    return [
      ...(sources.length ? sources.map(sourceRow) : [add]),
      ...groupRows("recent", t("Recent"), recent.map(triggerRow)),
    ];
  }
}

function stateOf({ isPaused, problem, nextAt, detail }: SourceStatus): string {
  if (isPaused) return t("Paused");
  if (problem) return t("Not working");
  return nextAt ? t("Next: {0}", formatMoment(nextAt)) : translateMessage(detail);
}

/** The task has a row of its own, because a narrow view cuts off a description. */
function sourceRow(source: SourceStatus): Row & Pick<SourceStatus, "name"> {
  const { name, kind, project, isPaused, task, settings } = source;
  const problem = translateMessage(source.problem ?? "");
  const { caption, icon } = sourceKinds()[kind];
  const state = stateOf(source);
  // A source with a mistake has no settings to fill the form with.
  const edit = settings ? "tiller.editTriggerSource" : "tiller.openSettings";
  const children = [
    ...(problem ? [noteItem(problem, WARNING, edit, { name })] : []),
    ...(task ? [{ ...noteItem(revealHidden(startOf(task)), { icon: "note" }, edit, { name }), tooltip: task }] : []),
  ];
  const use = isPaused ? "paused" : "active";
  return {
    name,
    id: `source ${name} ${Boolean(problem)}`,
    label: name,
    description: state,
    tooltip: [caption, state, task, problem, project].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${name}, ${state}` },
    iconPath: iconOf(isPaused ? { icon: "debug-pause" } : { icon, color: problem ? WARNING.color : undefined }),
    children,
    collapsibleState: children.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: settings ? `source ${use}` : "source",
  };
}

function triggerRow(trigger: Trigger): Row & Pick<Trigger, "triggerId" | "threadId" | "project"> {
  const { triggerId, threadId, source, project, fate, receivedAt, sessionIds } = trigger;
  const reason = translateMessage(trigger.reason);
  const { caption, isHeld } = FATES[fate];
  const text = revealHidden(startOf(trigger.text));
  return {
    triggerId,
    threadId,
    project,
    id: `trigger ${triggerId}`,
    label: `${caption}: ${source}`,
    description: text,
    tooltip: [text, `${caption}. ${reason}`, `${basename(project)} · ${formatTime(receivedAt)}`].join("\n"),
    accessibilityInformation: { label: `${source}, ${caption}, ${text}` },
    iconPath: iconOf(FATES[fate]),
    children: [
      ...(reason ? [noteItem(revealHidden(reason), { icon: "info" })] : []),
      noteItem(t("Read it · {0}", threadId), { icon: "file" }, "tiller.openTrigger", { triggerId }),
      ...sessionIds.map((sessionId) =>
        noteItem(t("Open the session"), { icon: "arrow-right" }, "tiller.openSession", { sessionId }),
      ),
    ],
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
    contextValue: isHeld ? "trigger held" : "trigger",
  };
}
