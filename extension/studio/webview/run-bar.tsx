import { useState, type ReactNode } from "react";
import { Icon, isComposing } from "../../chat/webview/controls";
import type { Draft } from "../messages";
import { host } from "./host";
import { attempt, isUnsaved, setPage, shownRun, usePage } from "./store";

export function RunBar({ draft }: { draft: Draft }): ReactNode {
  const [input, setInput] = useState("");
  const [isStarting, setStarting] = useState(false);
  const run = usePage(shownRun);
  const status = run && (run.report?.status ?? "running");
  const isLive = status === "running" || status === "waiting";
  const isSaved = draft.base !== null && !isUnsaved(draft);
  const canRun = isSaved && !isLive && !isStarting;
  const result = run?.report?.error ?? run?.report?.output;

  function start(): void {
    if (!canRun) return;
    setPage({ error: null });
    setStarting(true);
    attempt(host.run(draft.definition.kind, draft.definition.name, input).finally(() => setStarting(false)));
  }

  return (
    <section className="run-bar stack" aria-label="Run">
      {run && (
        <div className="row">
          <span role="status" className={`grows ${status}`}>
            {status === "waiting"
              ? "The run is waiting for you in the chat"
              : status === "running"
                ? "Running…"
                : `Run ${status}`}
          </span>
          <button className="link" onClick={() => attempt(host.showSession(run.sessionId))}>
            Open in chat
          </button>
        </div>
      )}
      {result && <pre className="output">{result}</pre>}
      <div className="row">
        <textarea
          data-own-undo
          rows={1}
          aria-label="Input of the run"
          placeholder={isSaved ? "What should it work on?" : "Save it to run it"}
          value={input}
          onChange={({ target }) => setInput(target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
            event.preventDefault();
            start();
          }}
        />
        {run && isLive ? (
          <button onClick={() => attempt(host.request("turn/cancel", { sessionId: run.sessionId }))}>
            <Icon name="debug-stop" /> Stop
          </button>
        ) : (
          <button disabled={!canRun} onClick={start}>
            <Icon name="play" /> Run
          </button>
        )}
      </div>
    </section>
  );
}
