import type { NodeReport, RunReport } from "../../../../../shared/features/graphs/runs";
import type { SessionState } from "../../../../../shared/protocol/session";
import { addUsage, NO_USAGE } from "../../../../../shared/state/session";
import { statusOf } from "../../../../../shared/state/status";
import { asMarkdownText, count } from "../../../../../shared/state/wording";
import type { Services } from "../../../../core/services";
import { Progress, type NodeProgress } from "./progress";

/** A node that contains others shows the first of these statuses that any of them has. */
const STATUS_PRIORITY: NodeReport["status"][] = ["failed", "waiting", "running", "cancelled"];

export function outputOf({ results = [], exhausted }: Progress): string {
  const parts = results.map(({ from, text }) => (results.length > 1 ? `### ${asMarkdownText(from)}\n\n${text}` : text));
  const warnings = [...exhausted].map(({ from, to, loop }) =>
    asMarkdownText(
      `The loop ${from} → ${to} stopped at its limit of ${count(loop?.maxRounds ?? 0, "round")}, with its condition still holding.`,
    ),
  );
  return [...parts, ...warnings].join("\n\n");
}

export async function reportOf(services: Services, sessionId: string): Promise<RunReport | null> {
  const state = await services.log.recover(sessionId);
  const progress = await Progress.ofLatest(services.store, state);
  if (!progress) return null;
  const all = await Promise.all([...progress.nodes.values()].map((node) => nodeReportOf(services, node)));
  const nodes = all.flatMap((node) => {
    if (/(^|\/)\/(start|end)$/.test(node.id)) return []; // The compiler added these nodes.
    const inner = all.filter(({ id }) => id.startsWith(`${node.id}/`));
    const status = STATUS_PRIORITY.find((candidate) => inner.some((one) => one.status === candidate)) ?? node.status;
    return { ...node, status, usage: inner.reduce((sum, { usage }) => addUsage(sum, usage), node.usage) };
  });
  const { start, end } = progress;
  const status = end?.status ?? (statusOf(state) === "waiting" ? "waiting" : "running");
  return {
    kind: start.kind,
    name: start.name,
    status,
    output: outputOf(progress),
    error: end?.error?.message ?? null,
    nodes,
  };
}

async function nodeReportOf({ log }: Services, node: NodeProgress): Promise<NodeReport> {
  const { id, rounds, taskId = null, output, outcome } = node;
  // A task's usage is added to the node's only when the task ends, so a running task is read here.
  const task = node.status === "running" && taskId && !outcome ? await log.state(taskId) : undefined;
  const usage = addUsage(node.usage, task?.usage ?? NO_USAGE);
  const status = shownStatusOf(node, task);
  return { id, status, rounds, taskId, output: status === "skipped" ? "" : output, usage };
}

/** `task` is the node's session, if that is still running. */
function shownStatusOf({ status, outcome }: NodeProgress, task: SessionState | undefined): NodeReport["status"] {
  if (status === "ready") return "pending";
  if (status === "looping") return "completed";
  if (status !== "running") return status;
  if (task && statusOf(task) === "waiting") return "waiting";
  return outcome === "interrupted" ? "cancelled" : (outcome ?? "running");
}
