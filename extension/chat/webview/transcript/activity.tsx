import { useState, type ReactNode } from "react";
import { isCheckDue } from "../../../../shared/features/goals/state";
import type { Delta } from "../../../../shared/protocol/events";
import type { OpenCall, SessionState, Turn } from "../../../../shared/protocol/session";
import { describeMcpTool, describeMissingKey, secondsUntil } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { Problem } from "../../../page/webview/problem";
import { t, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, setChat } from "../store";
import { useNow } from "../use-now";
import { describeWait, LONG_WAIT_SECONDS, secondsSince } from "../waiting";
import { isExploring } from "./runs";

/** A shorter wait is the usual one, and gets no clock. */
const SHORT_WAIT_SECONDS = 5;
const EDITING_TOOLS = ["Edit", "Write", "NotebookEdit", "apply_patch"];

/** What a turn is doing, at which step, and for how long it has run. */
export function Activity({ state, streaming }: { state: SessionState; streaming: Delta[] }): ReactNode {
  const { kind, turn, approvals } = state;
  // The Router's approvals belong to its workers, so it keeps working while they wait.
  if (!turn || (approvals.length && kind !== "router")) return null;
  if (turn.waitingForKey) {
    return (
      <Problem severity="warning" message={describeMissingKey(turn.waitingForKey)}>
        <button onClick={() => setChat({ isSettingUp: true })}>
          {turn.waitingForKey === "editor" ? t("Pick another model") : t("Enter a key")}
        </button>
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
  const work = describeOtherWork(state, turn);
  return (
    <div className="turn-status">
      {work ? <Line text={work} /> : <ModelWait state={state} turn={turn} streaming={streaming} />}
      <Clock turn={turn} />
    </div>
  );
}

/** A step is one reply of the model with its calls. The time leaves out what the turn has waited for the user. */
function Clock({ turn: { replies, calls, answered, startedAt } }: { turn: Turn }): ReactNode {
  const now = useNow(true);
  const step = Math.max(1, calls.length || answered ? replies : replies + 1);
  return (
    <small role="timer">
      {t("Step {0}", step)} · {describeWait(secondsSince(startedAt, now))}
    </small>
  );
}

function describeCall({ call: { name }, taskId }: OpenCall): string {
  if (taskId) return t("Waiting for an agent…");
  if (name.startsWith("Bash")) return t("Running a command…");
  if (isExploring(name)) return t("Reading the code…");
  return EDITING_TOOLS.includes(name) ? t("Editing…") : t("Using {0}…", describeMcpTool(name));
}

/** Undefined while the turn waits for the model's reply. */
function describeOtherWork(state: SessionState, turn: Turn): string | undefined {
  if (turn.cancelRequested) return t("Stopping…");
  const running = turn.calls.find(({ started }) => started);
  if (running) return describeCall(running);
  if (turn.retry) return undefined;
  if (turn.overflow === "refused" || turn.commands[0]?.name === "compact") return t("Compacting…");
  if (state.runningCheck) return t("Checking: {0}", state.runningCheck.command);
  if (isCheckDue(state)) return t("Checking the goal…");
  const isAskingModel = !turn.answered && !turn.calls.length && !turn.commands.length && !turn.isWaitingForTasks;
  return isAskingModel ? undefined : t("Working…");
}

function ModelWait({ state, turn, streaming }: { state: SessionState; turn: Turn; streaming: Delta[] }): ReactNode {
  const now = useNow(true);
  const { retry } = turn;
  const length = streaming.reduce((sum, { text, call }) => sum + (call?.characters ?? text.length), 0);
  const [heard, setHeard] = useState({ length, at: length ? now : 0 });
  if (heard.length !== length) setHeard({ length, at: now });
  const sendAgain = (): void => attempt(host.request("turn/retry", { sessionId: state.sessionId }));
  const reason = retry ? translateMessage(retry.reason.replace(/ Try again shortly\.$/, "")) : undefined;

  const secondsLeft = retry ? secondsUntil(retry.at, Math.max(now, state.updatedAt)) : 0;
  if (secondsLeft) {
    return (
      <Line text={t("Trying again in {0}.", describeWait(secondsLeft))} detail={reason}>
        <button onClick={sendAgain}>{t("Try now")}</button>
      </Line>
    );
  }
  const seconds = secondsSince(Math.max(state.updatedAt, retry?.at ?? 0, heard.at), now);
  const isLong = seconds >= LONG_WAIT_SECONDS;
  const call = streaming.find(({ kind }) => kind === "call")?.call;
  if (call && !isLong)
    return <Line text={t("Preparing {0}… {1} characters", call.name, call.characters.toLocaleString())} />;
  if (streaming.at(-1)?.kind === "reasoning" && !isLong) return <Line text={t("Working…")} />;
  if (seconds < SHORT_WAIT_SECONDS)
    return retry && !length ? <Line text={t("Trying again…")} detail={reason} /> : <Line text={t("Working…")} />;
  return (
    <Line text={`${t("Waiting for the model…")} ${describeWait(seconds)}`}>
      {isLong && <button onClick={sendAgain}>{t("Try again")}</button>}
    </Line>
  );
}

function Line({ text, detail, children }: { text: string; detail?: string; children?: ReactNode }): ReactNode {
  return (
    <p className="activity">
      <Icon name="loading" />
      <span>
        {text}
        {detail && <small>{detail}</small>}
      </span>
      {children}
    </p>
  );
}
