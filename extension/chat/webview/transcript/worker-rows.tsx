// What the one conversation shows of its workers.

import { useId, type ReactNode } from "react";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { WorkerReport } from "../../../../shared/protocol/router";
import { revealHidden } from "../../../../shared/state/wording";
import { fileNameOf, Icon } from "../controls";
import { host } from "../host";
import { attempt } from "../store";
import { Markdown } from "./markdown";

const OUTCOMES: Record<WorkerReport["outcome"], { words: string; icon: string }> = {
  completed: { words: "Done", icon: "pass" },
  failed: { words: "Failed", icon: "error" },
  cancelled: { words: "Stopped", icon: "circle-slash" },
  interrupted: { words: "Interrupted", icon: "debug-disconnect" },
  paused: { words: "Paused by the Watchdog", icon: "debug-pause" },
  offer: { words: "A fix on offer", icon: "lightbulb" },
};

export function WorkerRow({ started }: { started: SessionEvent<"worker.started"> }): ReactNode {
  const { workerId, project, cause } = started;
  const title = revealHidden(started.title);
  const where = `in ${fileNameOf(project)}`;
  return (
    <div className="step worker">
      <div className="row" title={`${title}, ${where}`}>
        <Icon name={cause ? "zap" : "rocket"} />
        Started
        <span className="clipped">
          <span className="subject">{title}</span> {where}
        </span>
        <button className="link" aria-label={`Open ${title}`} onClick={() => attempt(host.openSession(workerId))}>
          Open
        </button>
      </div>
      {cause && <small>For a trigger from {cause}</small>}
    </div>
  );
}

export function ReportCard({ report }: { report: WorkerReport }): ReactNode {
  const { workerId, title, outcome, text, hasChanges, cause } = report;
  const { words, icon } = OUTCOMES[outcome];
  const id = useId();
  return (
    <article className={`card report ${outcome}`} aria-labelledby={id}>
      <header>
        <h2 id={id} className="row">
          <Icon name={icon} />
          <span>{revealHidden(title)}</span>
        </h2>
        <small>{cause ? `${words}, after a trigger from ${cause}` : words}</small>
      </header>
      {text && <Markdown text={text} />}
      <div className="buttons">
        {hasChanges && <button onClick={() => attempt(host.reviewSession(workerId))}>Review</button>}
        <button onClick={() => attempt(host.openSession(workerId))}>Open</button>
      </div>
    </article>
  );
}
