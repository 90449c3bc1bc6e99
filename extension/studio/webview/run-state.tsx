import type { ReactNode } from "react";
import type { NodeReport } from "../../../shared/features/graphs/runs";
import { describeCost } from "../../../shared/state/wording";
import { Icon } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, useNodeReport } from "./store";

const ICONS: Record<NodeReport["status"], string> = {
  pending: "circle-large",
  running: "loading",
  waiting: "bell-dot",
  completed: "pass",
  skipped: "debug-step-over",
  failed: "error",
  cancelled: "circle-slash",
};

const WORDS: Record<NodeReport["status"], string> = {
  pending: t("pending"),
  running: t("running"),
  waiting: t("waiting"),
  completed: t("completed"),
  skipped: t("skipped"),
  failed: t("failed"),
  cancelled: t("cancelled"),
};

export function NodeStatus({ report: { status, rounds, usage } }: { report: NodeReport }): ReactNode {
  const hasCost = usage.inputTokens > 0 && usage.costUsd !== null;
  const parts = [
    rounds > 1 ? `${WORDS[status]} ×${rounds}` : WORDS[status],
    hasCost && describeCost(usage.costUsd, usage.isEstimate),
  ];
  return (
    <small className={`row status ${status}`}>
      <Icon name={ICONS[status]} />
      <span className="clipped">{parts.filter(Boolean).join(" · ")}</span>
    </small>
  );
}

/** How a node, step or route fared in the latest run. */
export function NodeResult({ id }: { id: string }): ReactNode {
  const report = useNodeReport(id);
  if (!report) return null;
  const { taskId, output } = report;
  return (
    <div className="stack">
      <NodeStatus report={report} />
      {output && (
        <pre className="output" tabIndex={0}>
          {output}
        </pre>
      )}
      {taskId && (
        <button className="link" onClick={() => attempt(host.showSession(taskId))}>
          {t("Open its session")}
        </button>
      )}
    </div>
  );
}
