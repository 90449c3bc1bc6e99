import type { ReactNode } from "react";
import type { TurnStatus } from "../../../shared/protocol/turn";
import type { SessionView } from "../../../shared/state/view";
import { t } from "../../page/webview/l10n";
import { useChat } from "./store";

const ENDINGS: Record<TurnStatus, string> = {
  completed: t("Turn completed."),
  cancelled: t("Turn cancelled."),
  failed: t("Turn failed."),
  interrupted: t("Turn interrupted."),
};

/**
 * Announces a turn's status to screen readers. The transcript is no live region, or every streamed word would be read
 * out.
 */
export function Announcer(): ReactNode {
  return (
    <div className="visually-hidden" role="status">
      {useChat(({ view }) => (view ? announcementOf(view) : ""))}
    </div>
  );
}

function announcementOf({ state: { kind, approvals, turn, lastTurnStatus } }: SessionView): string {
  if (approvals[0]) return kind === "router" ? t("A worker needs your approval.") : t("Tiller needs your approval.");
  if (turn) return t("Tiller is working.");
  return lastTurnStatus ? ENDINGS[lastTurnStatus] : "";
}
