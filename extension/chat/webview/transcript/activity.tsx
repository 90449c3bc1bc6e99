import { useEffect, useState, type ReactNode } from "react";
import type { SessionState, Turn } from "../../../../shared/protocol/session";
import { isCheckDue } from "../../../../shared/state/goal";
import { secondsUntil } from "../../../../shared/state/wording";
import { Problem } from "../banners";
import { Icon } from "../controls";
import { setChat } from "../store";

/** What a turn is doing when nothing else shows it. */
export function Activity({ state }: { state: SessionState }): ReactNode {
  const { kind, turn, approvals } = state;
  // The Router goes on while its workers wait.
  if (!turn || (approvals.length && kind !== "router")) return null;
  if (turn.waitingForKey) {
    return (
      <Problem
        severity="warning"
        message={`There is no API key for ${turn.waitingForKey}. This turn goes on once there is one.`}
      >
        <button onClick={() => setChat({ isSettingUp: true })}>Enter a key</button>
      </Problem>
    );
  }
  if (turn.waitingForMachine && !turn.cancelRequested) {
    return (
      <p className="activity" role="status">
        <Icon name="debug-disconnect" />
        {`Waiting for the machine ${turn.waitingForMachine.name} to connect. This turn goes on when it does.`}
      </p>
    );
  }
  if (turn.calls.some(({ started }) => started) && !turn.cancelRequested) return null;
  const isCompacting = turn.overflow === "refused" || turn.commands[0]?.name === "compact";
  return (
    <p className="activity">
      <Icon name="loading" />
      {turn.cancelRequested ? (
        "Stopping…"
      ) : turn.retry ? (
        <Retry key={turn.retry.at} {...turn.retry} />
      ) : isCompacting ? (
        "Compacting…"
      ) : isCheckDue(state) ? (
        "Checking the goal…"
      ) : (
        "Working…"
      )}
    </p>
  );
}

function Retry({ at, reason }: NonNullable<Turn["retry"]>): ReactNode {
  const [seconds, setSeconds] = useState(() => secondsUntil(at));
  useEffect(() => {
    const timer = setInterval(() => setSeconds(secondsUntil(at)), 250);
    return () => clearInterval(timer);
  }, [at]);
  return `${seconds ? `Trying again in ${seconds} s.` : "Trying again…"} ${reason.replace(/ Try again shortly\.$/, "")}`;
}
