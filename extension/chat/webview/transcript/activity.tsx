import type { ReactNode } from "react";
import { isCheckDue } from "../../../../shared/features/goals/state";
import type { SessionState, Turn } from "../../../../shared/protocol/session";
import { secondsUntil } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { Problem } from "../../../page/webview/problem";
import { t } from "../../../page/webview/l10n";
import { setChat } from "../store";
import { useNow } from "../use-now";

/** What a turn is doing when nothing else shows it. */
export function Activity({ state }: { state: SessionState }): ReactNode {
  const { kind, turn, approvals } = state;
  // The Router's approvals belong to its workers, so it keeps working while they wait.
  if (!turn || (approvals.length && kind !== "router")) return null;
  if (turn.waitingForKey) {
    return (
      <Problem
        severity="warning"
        message={t("There is no API key for {0}. This turn continues once you enter one.", turn.waitingForKey)}
      >
        <button onClick={() => setChat({ isSettingUp: true })}>{t("Enter a key")}</button>
      </Problem>
    );
  }
  if (turn.waitingForMachine && !turn.cancelRequested) {
    return (
      <p className="activity" role="status">
        <Icon name="debug-disconnect" />
        {t("Waiting for the machine {0} to connect. This turn continues when it does.", turn.waitingForMachine.name)}
      </p>
    );
  }
  if (turn.calls.some(({ started }) => started) && !turn.cancelRequested) return null;
  return (
    <p className="activity">
      <Icon name="loading" />
      {describeActivity(state, turn)}
    </p>
  );
}

function describeActivity(state: SessionState, turn: Turn): ReactNode {
  if (turn.cancelRequested) return t("Stopping…");
  if (turn.retry) return <Retry key={turn.retry.at} {...turn.retry} />;
  if (turn.overflow === "refused" || turn.commands[0]?.name === "compact") return t("Compacting…");
  return isCheckDue(state) ? t("Checking the goal…") : t("Working…");
}

function Retry({ at, reason }: NonNullable<Turn["retry"]>): ReactNode {
  const seconds = secondsUntil(at, useNow(true));
  return `${seconds ? t("Trying again in {0} s.", seconds) : t("Trying again…")} ${reason.replace(/ Try again shortly\.$/, "")}`;
}
