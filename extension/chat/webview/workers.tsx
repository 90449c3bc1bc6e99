// The dock's part in the one conversation, and in a worker's own chat.

import type { ReactNode } from "react";
import type { SessionKind } from "../../../shared/protocol/session-kind";
import { narrowestMode } from "../../../shared/state/rights";
import { MODES, revealHidden } from "../../../shared/state/wording";
import { Icon } from "../../page/webview/controls";
import { Problem } from "../../page/webview/problem";
import { t, tCount } from "../../page/webview/words";
import { host } from "./host";
import { attempt, useChat } from "./store";
import { ApprovalCard } from "./transcript/approval-card";

const BEHIND_THE_ROUTER: SessionKind[] = ["worker", "speculation", "dispatch", "watchdog"];

/** Beside the conversation and not at its end, where a few cards would push every reply out of sight. */
export function WorkerRequests(): ReactNode {
  const approvals = useChat(({ view }) => (view?.state.kind === "router" ? view.state.approvals : undefined));
  if (!approvals?.length) return null;
  return (
    <details className="todos requests" open>
      <summary className="row">
        <Icon name="chevron-right" />
        <span className="clipped">
          {tCount(approvals.length, "{0} request from workers", "{0} requests from workers")}
        </span>
      </summary>
      <div>
        {approvals.map((approval, position) => (
          <ApprovalCard key={approval.approvalId} approval={approval} position={position} />
        ))}
      </div>
    </details>
  );
}

export function WorkerBar(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  if (!state || !BEHIND_THE_ROUTER.includes(state.kind)) return null;
  const title = revealHidden(state.kind === "dispatch" ? t("Routing {0}", state.title) : state.title);
  return (
    <div className="changes-bar row">
      <span className="clipped" title={title}>
        {title}
      </span>
      <button onClick={() => attempt(host.run("openRouter"))}>{t("Back to Tiller")}</button>
    </div>
  );
}

/** What holds a session back until the user speaks. */
export function Restraints(): ReactNode {
  const isPaused = useChat(({ view }) => Boolean(view?.state.pausedFor));
  const modeLimit = useChat(({ view }) => {
    const { permissionMode, modeLimit } = view?.state ?? {};
    return permissionMode && modeLimit && narrowestMode(permissionMode, modeLimit) !== permissionMode && modeLimit;
  });
  return (
    <>
      {isPaused && (
        <Problem severity="warning" message={t("Paused by the Watchdog. Send a message to go on.")}>
          <button onClick={() => attempt(host.run("askWatchdog"))}>{t("Ask the Watchdog")}</button>
        </Problem>
      )}
      {modeLimit && (
        <small className="activity" title={t(MODES[modeLimit][1])}>
          <Icon name="shield" />
          {t("A trigger has narrowed the mode to “{0}” until you write.", t(MODES[modeLimit][0]))}
        </small>
      )}
    </>
  );
}
