import type { ReactNode } from "react";
import { isCheckDue } from "../../../../shared/features/goals/state";
import type { SessionState, Turn } from "../../../../shared/protocol/session";
import { secondsUntil } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { Problem } from "../../../page/webview/problem";
import { t } from "../../../page/webview/words";
import { setChat } from "../store";
import { useNow } from "../use-now";

/** What a turn is doing when nothing else shows it. */
export function Activity({ state }: { state: SessionState }): ReactNode {
  const { kind, turn, approvals } = state;
  // The Router goes on while its workers wait.
  if (!turn || (approvals.length && kind !== "router")) return null;
  if (turn.waitingForKey) {
    return (
      <Problem
        severity="warning"
        message={t("There is no API key for {0}. This turn goes on once there is one.", turn.waitingForKey)}
      >
        <button onClick={() => setChat({ isSettingUp: true })}>{t("Enter a key")}</button>
      </Problem>
    );
  }
  if (turn.waitingForMachine && !turn.cancelRequested) {
    return (
      <p className="activity" role="status">
        <Icon name="debug-disconnect" />
        {t("Waiting for the machine {0} to connect. This turn goes on when it does.", turn.waitingForMachine.name)}
      </p>
    );
  }
  if (turn.calls.some(({ started }) => started) && !turn.cancelRequested) return null;
  const isCompacting = turn.overflow === "refused" || turn.commands[0]?.name === "compact";
  return (
    <p className="activity">
      <Icon name="loading" />
      {turn.cancelRequested ? (
        t("Stopping…")
      ) : turn.retry ? (
        <Retry key={turn.retry.at} {...turn.retry} />
      ) : isCompacting ? (
        t("Compacting…")
      ) : isCheckDue(state) ? (
        t("Checking the goal…")
      ) : (
        t("Working…")
      )}
    </p>
  );
}

function Retry({ at, reason }: NonNullable<Turn["retry"]>): ReactNode {
  const seconds = secondsUntil(at, useNow(true));
  return `${seconds ? t("Trying again in {0} s.", seconds) : t("Trying again…")} ${reason.replace(/ Try again shortly\.$/, "")}`;
}
