import * as vscode from "vscode";
import type { SessionStatus, SessionSummary } from "../../shared/protocol/session";
import type { CurrentSession } from "./current-session";
import type { SessionList } from "./session-list";

type Row = SessionSummary | "more";

const STATUSES: Record<SessionStatus, { words: string; icon: string; color?: string }> = {
  idle: { words: "", icon: "comment" },
  running: { words: "Working", icon: "loading~spin" },
  waiting: { words: "Needs you", icon: "bell-dot", color: "list.warningForeground" },
  failed: { words: "Failed", icon: "error", color: "list.errorForeground" },
  interrupted: { words: "Interrupted", icon: "debug-disconnect" },
};

export function showSessionTree(
  sessions: SessionList,
  current: CurrentSession,
): vscode.Disposable & { view: vscode.TreeView<unknown> } {
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>("tiller.sessions", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren() {
        sessions.connect();
        return [...sessions.all(), ...(sessions.hasMore ? (["more"] as const) : [])];
      },
      getTreeItem: (row) => (row === "more" ? moreItem() : itemOf(row, row.sessionId === current.id)),
    },
  });
  const parts = vscode.Disposable.from(
    view,
    changed,
    sessions.onDidChange(() => changed.fire()),
    current.onDidUpdate((update) => (!update || update.type === "snapshot") && changed.fire()),
  );
  return Object.assign(parts, { view });
}

function itemOf(session: SessionSummary, isCurrent: boolean): vscode.TreeItem {
  const { words, icon, color } = STATUSES[session.status];
  const label = session.title || "New chat";
  const when = timeOf(session.updatedAt);
  return {
    id: session.sessionId,
    label,
    description: [words || when, isCurrent && "current"].filter(Boolean).join(" · "),
    tooltip: [label, words, session.branch, when].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${label}, ${words || "Idle"}` },
    iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    contextValue: session.status,
    command: { command: "tiller.openSession", title: "Open", arguments: [session] },
  };
}

function moreItem(): vscode.TreeItem {
  const label = "Show older sessions";
  return {
    label,
    iconPath: new vscode.ThemeIcon("ellipsis"),
    command: { command: "tiller.moreSessions", title: label },
  };
}

/** Not "5 minutes ago", which would go stale in a tree that nothing redraws. */
function timeOf(at: number): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return new Date(at).toLocaleString(vscode.env.language, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}
