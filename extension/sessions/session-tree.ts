import { basename } from "node:path";
import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import type { SessionSummary } from "../../shared/protocol/session";
import type { SessionStatus } from "../../shared/protocol/session-status";
import { isActive } from "../../shared/state/status";
import { realPathOf } from "../editor/paths";
import { iconOf, formatTime, WORK_STATUSES, type StatusStyle } from "../tree-items";
import { routerItem, workerItem, workerRows, type WorkerRow } from "../router/worker-rows";
import { t } from "../l10n";
import { setContext } from "../workspace";
import type { CurrentSession } from "./current-session";
import { describeFilter } from "./filters";
import { pathRows, projectItem, type ProjectRow } from "./projects";
import type { SessionList } from "./session-list";

type Row = SessionSummary | ProjectRow | WorkerRow | "router" | "more";

const STATUSES: Record<SessionStatus, StatusStyle> = { ...WORK_STATUSES, idle: { caption: "", icon: "comment" } };

export function showSessionTree(sessions: SessionList, current: CurrentSession): vscode.Disposable {
  // With a filter, the Router's row lists no workers: the user is looking for something else, or the results include
  // them.
  const workers = (): WorkerRow[] => (describeFilter(sessions.filter) ? [] : workerRows(sessions.workers));
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>("tiller.sessions", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren(row) {
        if (row === "router") return workers();
        if (row) return row !== "more" && "owner" in row ? pathRows(row.owner) : [];
        sessions.connect();
        const { filter, projects, items, hasMore } = sessions;
        const folder = filter.cwd && realPathOf(vscode.Uri.file(filter.cwd));
        const shown = projects.filter(({ path, workPaths }) =>
          folder ? [path, ...workPaths].includes(folder) : filter.registered,
        );
        return ["router", ...shown.map((owner) => ({ owner })), ...items, ...(hasMore ? (["more"] as const) : [])];
      },
      getTreeItem(row) {
        if (row === "more") return moreItem();
        if (row === "router") return routerItem(workers(), current.id === ROUTER_ID);
        if ("workerId" in row) return workerItem(row, row.sessionId === current.id);
        return "owner" in row ? projectItem(row) : itemOf(row, row.sessionId === current.id, !sessions.filter.cwd);
      },
    },
  });
  return vscode.Disposable.from(
    view,
    changed,
    sessions.onDidChange(() => {
      const filter = describeFilter(sessions.filter);
      const whenEmpty = filter
        ? t("No session matches {0}.", filter)
        : t("No chat here yet. Your first message starts one.");
      view.message = sessions.items.length || workers().length ? filter || undefined : whenEmpty;
      setContext({ hasSessionFilter: Boolean(filter) });
      changed.fire();
    }),
    current.onDidUpdate((update) => {
      if (!update || update.type === "snapshot") changed.fire();
    }),
  );
}

function itemOf(session: SessionSummary, isCurrent: boolean, namesProject: boolean): vscode.TreeItem {
  const { status, pinned, archived, kind, branch, tags, project } = session;
  const { caption, icon, color } = STATUSES[status];
  const label = [session.label, session.title || t("New chat")].filter(Boolean).join(": ");
  const when = formatTime(session.activeAt);
  const restingIcon = status === "idle" && (archived ? "archive" : pinned && "pinned");
  const inactiveTrait = archived ? "archived" : "open";
  // The `when` clauses of the menus in package.json match these words.
  const traits = [isActive(status) ? "active" : inactiveTrait, pinned ? "pinned" : "loose", branch && "worktree"];
  return {
    id: session.sessionId,
    label,
    description: [caption || when, namesProject && basename(project), isCurrent && t("current"), ...tags]
      .filter(Boolean)
      .join(" · "),
    tooltip: [label, caption, branch, session.cwd, when].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${label}, ${caption || t("Idle")}` },
    iconPath: iconOf({ icon: restingIcon || icon, color }),
    contextValue: ["session", ...(kind === "subagent" ? [] : traits)].join(" "),
    command: { command: "tiller.openSession", title: t("Open"), arguments: [session] },
  };
}

function moreItem(): vscode.TreeItem {
  const label = t("Show older sessions");
  return {
    label,
    iconPath: new vscode.ThemeIcon("ellipsis"),
    command: { command: "tiller.moreSessions", title: label },
  };
}
