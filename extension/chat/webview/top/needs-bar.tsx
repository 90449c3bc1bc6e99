import type { ReactNode } from "react";
import type { Need } from "../../../../shared/features/router/protocol";
import { revealHidden, startOf } from "../../../../shared/state/wording";
import { fileNameOf, Icon, IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, setChat, useChat } from "../store";

const KINDS: Record<Need["kind"], { caption: string; icon: string; isBlocking?: boolean }> = {
  question: { caption: t("Question"), icon: "question", isBlocking: true },
  approval: { caption: t("Approval"), icon: "bell-dot", isBlocking: true },
  machine: { caption: t("Machine offline"), icon: "debug-disconnect", isBlocking: true },
  key: { caption: t("API key"), icon: "key", isBlocking: true },
  spend: { caption: t("Over budget"), icon: "debug-pause", isBlocking: true },
  stuck: { caption: t("Stuck"), icon: "error", isBlocking: true },
  trigger: { caption: t("Trigger"), icon: "zap", isBlocking: true },
  action: { caption: t("Effect unknown"), icon: "warning", isBlocking: true },
  suggestion: { caption: t("Question"), icon: "question" },
  check: { caption: t("Check"), icon: "beaker" },
  review: { caption: t("Review"), icon: "diff-multiple" },
  offer: { caption: t("Fix on offer"), icon: "lightbulb" },
  proposal: { caption: t("Proposal"), icon: "bookmark" },
};

/** What waits for the user in all projects, except for what this chat shows anyway. */
export function NeedsBar(): ReactNode {
  const all = useChat(({ needs }) => needs);
  const isOpen = useChat(({ areNeedsOpen }) => areNeedsOpen);
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const approvals = useChat(({ view }) => view?.state.approvals);
  const needs = all.filter(({ approval, kind, sessionId: owner }) =>
    approval
      ? !approvals?.some(({ approvalId }) => approvalId === approval.approvalId)
      : kind !== "review" || owner !== sessionId,
  );
  const [first] = needs;
  if (!first) return null;
  return (
    <details
      className="top-bar"
      open={isOpen}
      onToggle={({ currentTarget }) => setChat({ areNeedsOpen: currentTarget.open })}
    >
      <summary className="row" data-blocking={KINDS[first.kind].isBlocking}>
        <Icon name="chevron-right" />
        <Icon name="bell" />
        <span>{t("Needs You ({0})", needs.length)}</span>
        {!isOpen && <small className="clipped">{revealHidden(first.title)}</small>}
      </summary>
      <ul aria-label={t("Needs You")}>
        {needs.map((need) => (
          <NeedRow key={need.needId} need={need} />
        ))}
      </ul>
    </details>
  );
}

function NeedRow({ need }: { need: Need }): ReactNode {
  const { kind, project, isDismissible, approval } = need;
  const { caption, icon, isBlocking } = KINDS[kind];
  const folder = useChat(({ folder }) => folder);
  const title = revealHidden(need.title || t("New chat"));
  const detail = revealHidden(need.detail);
  const summary = startOf(kind === "approval" && approval ? revealHidden(approval.subject) : detail);
  return (
    <li className="list-row" data-blocking={isBlocking}>
      <button
        className="list-main"
        title={[`${caption}: ${title}`, detail, project].filter(Boolean).join("\n")}
        onClick={() => attempt(host.run("openNeed", need))}
      >
        <Icon name={icon} />
        <span className="clipped">{title}</span>
        <small className="detail">
          {[caption, project !== folder && fileNameOf(project), summary].filter(Boolean).join(" · ")}
        </small>
      </button>
      <span className="list-actions">
        {kind === "trigger" && (
          <IconButton icon="play" label={t("Release")} onClick={() => attempt(host.run("releaseTrigger", need))} />
        )}
        {kind === "spend" && (
          <IconButton
            icon="debug-continue"
            label={t("Resume")}
            onClick={() => attempt(host.run("resumeSpending", need))}
          />
        )}
        {isDismissible && (
          <IconButton icon="close" label={t("Dismiss")} onClick={() => attempt(host.run("dismissNeed", need))} />
        )}
      </span>
    </li>
  );
}
