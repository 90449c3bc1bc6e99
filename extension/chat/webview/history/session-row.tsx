import type { MouseEvent, ReactNode } from "react";
import type { SessionSummary } from "../../../../shared/protocol/session";
import type { SessionStatus } from "../../../../shared/protocol/session-status";
import { isActive } from "../../../../shared/state/status";
import { revealHidden } from "../../../../shared/state/wording";
import { fileNameOf, Icon, IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";

const STATUSES: Record<SessionStatus, { caption?: string; icon: string }> = {
  idle: { icon: "comment" },
  running: { caption: t("Working"), icon: "loading" },
  waiting: { caption: t("Needs you"), icon: "bell-dot" },
  failed: { caption: t("Failed"), icon: "error" },
  interrupted: { caption: t("Interrupted"), icon: "debug-disconnect" },
};

const { lang } = document.documentElement;
const TIME = new Intl.DateTimeFormat(lang, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(lang, { month: "short", day: "numeric" });

export function SessionRow({ session, namesProject }: { session: SessionSummary; namesProject: boolean }): ReactNode {
  const { sessionId, kind, status, archived, pinned, branch, tags, excerpt, isUnapplied, activeAt } = session;
  const isCurrent = useChat(({ view }) => view?.state.sessionId === sessionId);
  const isUnseen = useChat(({ unseen }) => unseen.includes(sessionId));
  const title = revealHidden([session.label, session.title || t("New chat")].filter(Boolean).join(": "));
  const { caption, icon } = STATUSES[status];
  const restingIcon = status === "idle" && (archived ? "archive" : kind === "worker" && "organization");
  const details = [caption, archived && t("Archived"), namesProject && fileNameOf(session.project), ...tags].filter(
    Boolean,
  );
  const mark = (isUnapplied && t("Not applied")) ?? (session.isUnreviewed && t("Not reviewed"));
  const isToday = new Date(activeAt).toDateString() === new Date().toDateString();
  const isManaged = kind !== "subagent";
  const canArchive = isManaged && !archived && !isActive(status);
  // The editor hands this to the commands of the row's menu, whose `when` clauses in package.json read it.
  const context = {
    webviewSection: "session",
    preventDefaultContextMenuItems: true,
    sessionId,
    title: session.title,
    tillerRow: [
      isManaged && (pinned ? "pinned" : "loose"),
      isManaged && archived && "archived",
      canArchive && "open",
      isActive(status) && "active",
      isManaged && branch && "worktree",
    ].join(" "),
  };
  return (
    <li className="list-row" data-status={status} data-vscode-context={JSON.stringify(context)}>
      <button
        className="list-main"
        title={[title, branch, session.cwd].filter(Boolean).join("\n")}
        aria-current={isCurrent}
        onClick={() => attempt(host.openSession(sessionId))}
      >
        <Icon name={restingIcon || icon} />
        <span className="clipped">{title}</span>
        {isUnseen && <span className="dot" role="img" aria-label={t("Unread")} />}
        <small className="when">{(isToday ? TIME : DAY).format(activeAt)}</small>
        {(mark ?? details.length > 0) && (
          <small className="detail">
            {mark && <span className="mark">{mark}</span>}
            {mark && details.length > 0 && " · "}
            {details.join(" · ")}
          </small>
        )}
        {excerpt && (
          <small className="detail excerpt">
            {revealHidden(excerpt.before)}
            <mark>{revealHidden(excerpt.match)}</mark>
            {revealHidden(excerpt.after)}
          </small>
        )}
      </button>
      <span className="list-actions">
        {canArchive && (
          <IconButton
            icon="archive"
            label={t("Archive")}
            onClick={() => attempt(host.run("archiveSession", context))}
          />
        )}
        {isManaged && archived && (
          <IconButton icon="trash" label={t("Delete")} onClick={() => attempt(host.run("deleteSession", context))} />
        )}
        <IconButton icon="ellipsis" label={t("More actions")} aria-haspopup="menu" onClick={openMenu} />
      </span>
    </li>
  );
}

/** The editor shows its own menu for a `contextmenu` event. */
function openMenu({ currentTarget }: MouseEvent): void {
  const { left: clientX, bottom: clientY } = currentTarget.getBoundingClientRect();
  currentTarget.dispatchEvent(new window.MouseEvent("contextmenu", { bubbles: true, clientX, clientY }));
}
