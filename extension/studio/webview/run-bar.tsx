import { useState, type ReactNode } from "react";
import type { RunReport } from "../../../shared/features/graphs/runs";
import { Icon, sendOnEnter } from "../../page/webview/controls";
import { t, translateMessage } from "../../page/webview/l10n";
import type { Draft } from "../messages";
import { host } from "./host";
import { attempt, isUnsaved, setPage, shownRun, usePage } from "./store";

const STATUSES: Record<RunReport["status"], string> = {
  running: t("Running…"),
  waiting: t("The run is waiting for you in the chat"),
  completed: t("Run completed"),
  failed: t("Run failed"),
  cancelled: t("Run cancelled"),
  interrupted: t("Run interrupted"),
};

export function RunBar({ draft }: { draft: Draft }): ReactNode {
  const [input, setInput] = useState("");
  const [isStarting, setStarting] = useState(false);
  const run = usePage(shownRun);
  const status = run && (run.report?.status ?? "running");
  const isLive = status === "running" || status === "waiting";
  const isSaved = draft.base !== null && !isUnsaved(draft);
  const canRun = isSaved && !isLive && !isStarting;
  const result = run?.report?.error ? translateMessage(run.report.error) : run?.report?.output;

  function start(): void {
    if (!canRun) return;
    setPage({ error: null });
    setStarting(true);
    attempt(host.run(draft.definition.kind, draft.definition.name, input).finally(() => setStarting(false)));
  }

  return (
    <section className="run-bar stack" aria-label={t("Run")}>
      {run && (
        <div className="row">
          <span role="status" className={`grows ${status}`}>
            {status && STATUSES[status]}
          </span>
          <button className="link" onClick={() => attempt(host.showSession(run.sessionId))}>
            {t("Open in chat")}
          </button>
        </div>
      )}
      {result && (
        <pre className="output" tabIndex={0}>
          {result}
        </pre>
      )}
      <div className="row">
        <textarea
          data-own-undo
          rows={1}
          aria-label={t("Input of the run")}
          placeholder={isSaved ? t("What should it work on?") : t("Save it to run it")}
          value={input}
          onChange={({ target }) => setInput(target.value)}
          onKeyDown={(event) => sendOnEnter(event, start)}
        />
        {run && isLive ? (
          <button onClick={() => attempt(host.request("turn/cancel", { sessionId: run.sessionId }))}>
            <Icon name="debug-stop" /> {t("Stop")}
          </button>
        ) : (
          <button disabled={!canRun} onClick={start}>
            <Icon name="play" /> {t("Run")}
          </button>
        )}
      </div>
    </section>
  );
}
