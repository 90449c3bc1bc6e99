// The command `/run NAME INPUT`. Its turn is parked while nodes work, and each step starts the nodes that have become
// ready.

import { DefinitionKind, type Definition } from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import type { Draft } from "../../../../../shared/protocol/events";
import type { SessionState } from "../../../../../shared/protocol/session";
import { rootOf } from "../../../../../shared/state/session";
import { tagged } from "../../../../../shared/state/tagged";
import { asMarkdownText } from "../../../../../shared/state/wording";
import { textHead, textTail } from "../../../../../shared/util/truncate";
import type { Step } from "../../../../core/agent/step";
import type { CreateWorktree } from "../../../../core/sessions/create";
import { LeaseLost } from "../../../../core/sessions/lease";
import { stopTurn } from "../../../../core/sessions/turn-transitions";
import { startDefinedTask, lastReplyOf } from "../../delegation";
import { Catalog, type CatalogEntry } from "../definitions/catalog";
import { labelOf } from "../definitions/references";
import { problemsOf, requireNoProblems } from "../definitions/validate";
import { compile } from "./compile";
import { Progress, type NodeProgress } from "./progress";
import { outputOf } from "./report";

const MAX_AT_ONCE = 16;
const MAX_STARTS = 1000;
const MAX_OUTPUT_CHARACTERS = 100_000;
const MAX_CACHED_RUNS = 64;
const RESUME = "--resume";

/** Each run's progress, by turn id. It only saves reading the log again. */
const progressCache = new Map<string, Progress>();

export async function runCommand(
  step: Step,
  createWorktree: CreateWorktree,
  args: string,
): Promise<string | undefined> {
  const { services, runner, state, turn } = step;
  const progress = await Progress.ofLatest(services.store, state, progressCache.get(turn.turnId));
  progressCache.delete(turn.turnId);
  if (progress?.turnId !== turn.turnId || progress.end) return begin(step, progress, args);
  try {
    const { turn: after } = await advance(step, createWorktree, progress);
    if (after?.commands.length) progressCache.set(turn.turnId, progress);
    for (const oldest of progressCache.keys()) if (progressCache.size > MAX_CACHED_RUNS) progressCache.delete(oldest);
    return undefined;
  } catch (error) {
    if (runner.isCurrent() && !(error instanceof LeaseLost))
      await runner.append(async (_, store, batch) => {
        await Progress.ofLatest(store, state, progress);
        for (const { taskId } of progress.withStatus("running"))
          if (taskId) await batch.append(taskId, (task) => stopTurn(task));
        return [];
      });
    throw error;
  }
}

export function requireRunnable(entry: CatalogEntry, catalog: Catalog): Definition {
  requireNoProblems(entry.definition ? problemsOf(entry.definition, catalog) : entry.problems);
  return entry.definition as Definition;
}

async function begin(
  { services, runner, state, turn: { turnId } }: Step,
  latest: Progress | undefined,
  args: string,
): Promise<string | undefined> {
  if (args === RESUME) {
    if (!latest || latest.end?.status === "completed") return "This session has no unfinished run.";
    await runner.append(() => [{ type: "run.resumed", turnId }]);
    return undefined;
  }
  const catalog = await Catalog.load(services, state.cwd, rootOf(state));
  const [, typedKind, quoted, bare, input = ""] =
    /^(?:(agent|router|graph|workflow):)?(?:"([^"]+)"|(\S+))\s*(.*)/is.exec(args) ?? [];
  const name = quoted ?? bare;
  if (!name) return listOf(catalog);
  const kinds = DefinitionKind.options.filter((kind) => kind === (typedKind?.toLowerCase() ?? kind));
  const [entry, second] = kinds.flatMap((kind) => catalog.find({ kind, name }) ?? []);
  if (!entry) throw new TillerError("notFound", `There is no definition called "${name}". /run lists them.`);
  if (second)
    throw new TillerError(
      "invalidParams",
      `Two definitions are called "${name}". Write ${entry.kind}:${name} or ${second.kind}:${name}.`,
    );
  const plan = compile(requireRunnable(entry, catalog), catalog);
  await runner.append(() => [{ type: "run.started", turnId, kind: entry.kind, name: entry.name, input, plan }]);
  return undefined;
}

function listOf({ entries }: Catalog): string {
  const lines = entries.flatMap(({ kind, name, definition, problems }) =>
    kind === "agent"
      ? []
      : `- **${asMarkdownText(name)}** (${kind}) ${asMarkdownText(problems[0]?.message ?? definition?.description ?? "")}`,
  );
  return `${lines.join("\n")}\n\nStart one with \`/run NAME TASK\`. \`/run ${RESUME}\` continues one that was stopped.`;
}

async function advance(step: Step, createWorktree: CreateWorktree, progress: Progress): Promise<SessionState> {
  const { services, runner } = step;
  const ended: Draft[] = [];
  for (const { id: nodeId, taskId = "", outcome } of progress.withStatus("running")) {
    if (outcome !== "completed") continue;
    const output = textTail(await lastReplyOf(services.store, taskId), MAX_OUTPUT_CHARACTERS);
    ended.push({ type: "run.nodeEnded", nodeId, output });
  }
  if (ended.length) return runner.append(() => ended);

  const running = progress.withStatus("running");
  const failed = running.find(({ outcome }) => outcome);
  if (failed) {
    const { lastTurnError } = await services.log.state(failed.taskId ?? "");
    const cause = lastTurnError ? `failed: ${lastTurnError}` : "was stopped.";
    throw new TillerError("nodeFailed", `The node "${failed.id}" ${cause} \`/run ${RESUME}\` tries it again.`);
  }
  if (progress.results) {
    const text = outputOf(progress);
    const note = `The user ran the ${labelOf(progress.start)} on this task: ${progress.start.input}\n\nIts agents reported:\n${text}`;
    return runner.append(() => [
      { type: "context.added", key: "run", text: note },
      { type: "command.finished", name: "run", text },
    ]);
  }

  const awaitedTaskIds = running.map(({ taskId }) => taskId);
  const ready = progress.withStatus("ready").slice(0, MAX_AT_ONCE - running.length);
  if (progress.started + ready.length > MAX_STARTS)
    throw new TillerError("limit", `A run starts at most ${MAX_STARTS} nodes, with all their rounds.`);
  for (const node of ready) awaitedTaskIds.push(await startNode(step, createWorktree, progress, node));
  // A task that has ended in the meantime would never wake the turn, so the turn parks only if all of them still run.
  return runner.append(({ tasks }) =>
    awaitedTaskIds.every((id) => tasks.some(({ taskId }) => taskId === id)) ? [{ type: "turn.waitingForTasks" }] : [],
  );
}

async function startNode(
  { services, runner, signal }: Step,
  createWorktree: CreateWorktree,
  { start }: Progress,
  node: NodeProgress,
): Promise<string> {
  const { id: nodeId, agent = "", inputs } = node;
  const prompt = [
    node.prompt,
    start.input && tagged("task", {}, start.input),
    ...inputs.map(({ from, text }) => tagged("result", { from }, text)),
  ];
  const stem = nodeId.match(/[\p{L}\p{N}_-]+/gu)?.join(".");
  const { taskId } = await startDefinedTask(
    services,
    createWorktree,
    {
      sessionId: runner.sessionId,
      prompt: prompt.filter(Boolean).join("\n\n") || "Begin.",
      description: `${start.name}: ${nodeId}`,
      quiet: true,
    },
    {
      definition: start.plan.agents[agent],
      nameStem: stem && textHead(stem, 56),
      alsoLog: (taskId): Draft[] => [{ type: "run.nodeStarted", nodeId, taskId }],
      check({ turn }) {
        if (!runner.isCurrent()) throw new LeaseLost();
        signal.throwIfAborted();
        if (turn?.cancelRequested) throw new TillerError("nodeFailed", "The run was stopped.");
      },
    },
  );
  return taskId;
}
