import type { NodeReport, RunReport } from "../../../../../shared/features/graphs/runs";
import { addUsage, NO_USAGE } from "../../../../../shared/state/session";
import { statusOf } from "../../../../../shared/state/status";
import { asMarkdownText, count } from "../../../../../shared/state/wording";
import type { Services } from "../../../../core/services";
import { Progress, type NodeProgress } from "./progress";

/** A node with others inside it shows the first of these that one of them has. */
const TELLING: NodeReport["status"][] = ["failed", "waiting", "running", "cancelled"];

export function outputOf({ results = [], exhausted }: Progress): string {
  const parts = results.map(({ from, text }) => (results.length > 1 ? `### ${asMarkdownText(from)}\n\n${text}` : text));
  const warnings = [...exhausted].map(({ from, to, loop }) =>
    asMarkdownText(
      `The loop ${from} → ${to} stopped at its bound of ${count(loop?.maxRounds ?? 0, "round")}, with its condition still holding.`,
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
    if (/(^|\/)\/(start|end)$/.test(node.id)) return []; // The compiler's own.
    const inner = all.filter(({ id }) => id.startsWith(`${node.id}/`));
    const status = TELLING.find((telling) => inner.some((one) => one.status === telling)) ?? node.status;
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
  // A task's spend joins the run's when it ends.
  const task = node.status === "running" && taskId && !outcome ? await log.state(taskId) : undefined;
  const usage = addUsage(node.usage, task?.usage ?? NO_USAGE);
  const whileRunning =
    task && statusOf(task) === "waiting" ? "waiting" : outcome === "interrupted" ? "cancelled" : outcome;
  const shown = { ready: "pending", looping: "completed", running: whileRunning ?? "running" } as const;
  const status =
    node.status === "ready" || node.status === "looping" || node.status === "running"
      ? shown[node.status]
      : node.status;
  return { id, status, rounds, taskId, output: status === "skipped" ? "" : output, usage };
}
