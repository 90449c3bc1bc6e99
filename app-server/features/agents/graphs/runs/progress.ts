// How far a run has come. It follows from the log alone, so any process can go on with it.

import type { Condition } from "../../../../../shared/features/graphs/definitions";
import type { PlanEdge, PlanNode } from "../../../../../shared/features/graphs/runs";
import type { SessionEvent } from "../../../../../shared/protocol/events";
import type { Usage } from "../../../../../shared/protocol/model";
import type { SessionState } from "../../../../../shared/protocol/session";
import type { TurnStatus } from "../../../../../shared/protocol/turn";
import { isOnPath, pathTo } from "../../../../../shared/state/path";
import { addUsage, NO_USAGE } from "../../../../../shared/state/session";
import type { Store } from "../../../../platform/store/store";
import { groupedBy, reachedFrom } from "../definitions/edges";

export interface Result {
  from: string;
  text: string;
}

export interface NodeProgress extends PlanNode {
  /** `looping` has ended, and waits to go back. */
  status: "pending" | "ready" | "running" | "looping" | "completed" | "skipped";
  rounds: number;
  taskId?: string;
  /** Of its task, from when that ends until its output is logged. */
  outcome?: TurnStatus;
  inputs: Result[];
  /** What a loop has sent back to it. */
  feedback: Result[];
  results: Result[];
  taken: Set<PlanEdge>;
  output: string;
  usage: Usage;
}

export class Progress {
  readonly nodes = new Map<string, NodeProgress>();
  /** The loops that would have gone round again, but for their bound. */
  readonly exhausted = new Set<PlanEdge>();
  /** The turn that carries it on. */
  turnId: string;
  end: Pick<SessionEvent<"turn.ended">, "status" | "error"> | undefined;
  started = 0;

  private seq: number;
  private readonly byTask = new Map<string, NodeProgress>();
  private readonly rounds = new Map<PlanEdge, number>();
  private readonly arriving: Map<string, PlanEdge[]>;
  private readonly leaving: Map<string, PlanEdge[]>;
  private readonly loops: Map<string, PlanEdge[]>;
  private readonly goingBack = new Set<PlanEdge>();
  /** The nodes that may have become ready. */
  private readonly due = new Set<string>();

  constructor(readonly start: SessionEvent<"run.started">) {
    const { nodes, edges } = start.plan;
    const forward = edges.filter(({ loop }) => !loop);
    [this.arriving, this.leaving] = [groupedBy(forward, "to"), groupedBy(forward, "from")];
    this.loops = groupedBy(
      edges.filter(({ loop }) => loop),
      "from",
    );
    [this.turnId, this.seq] = [start.turnId, start.seq];
    for (const node of nodes) {
      const blank = { inputs: [], feedback: [], results: [], taken: new Set<PlanEdge>(), output: "", usage: NO_USAGE };
      this.nodes.set(node.id, { ...node, ...blank, status: "pending", rounds: 0 });
      this.due.add(node.id);
    }
    this.spread();
  }

  /** Of the latest run that has not been rewound. `known` is brought up to date, which spares reading the run again. */
  static async ofLatest(store: Store, state: SessionState, known?: Progress): Promise<Progress | undefined> {
    const [{ sessionId }, path] = [state, pathTo(state, Infinity)];
    const starts = known && !known.end ? [] : await store.eventsOfType(sessionId, ["run.started"]);
    const start = starts.findLast((event) => isOnPath(path, event));
    let progress = start ? new Progress(start) : known;
    const later = progress ? await store.eventsAfter(sessionId, progress.seq) : [];
    for (const event of later.filter((one) => isOnPath(path, one)))
      if (event.type === "run.started") progress = new Progress(event);
      else progress?.add(event);
    return progress;
  }

  withStatus(status: NodeProgress["status"]): NodeProgress[] {
    return [...this.nodes.values()].filter((node) => node.status === status);
  }

  /** Nothing until the run is through. */
  get results(): Result[] | undefined {
    const last = this.node(this.start.plan.nodes.at(-1)?.id ?? "");
    return last.status === "completed" ? last.results : undefined;
  }

  add(event: SessionEvent): void {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    if (event.type === "run.nodeStarted") {
      const node = this.node(event.nodeId);
      Object.assign(node, { status: "running", taskId: event.taskId, outcome: undefined, rounds: node.rounds + 1 });
      this.byTask.set(event.taskId, node);
      this.started++;
    } else if (event.type === "task.ended") {
      const node = this.byTask.get(event.taskId);
      if (node) node.usage = addUsage(node.usage, event.usage);
      if (node?.taskId === event.taskId && node.status === "running") node.outcome = event.outcome;
    } else if (event.type === "run.nodeEnded") {
      const node = this.node(event.nodeId);
      node.output = event.output;
      this.complete(node, node.isChooser ? node.inputs : [{ from: node.id, text: event.output }], event.output);
    } else if (event.type === "run.resumed") {
      [this.turnId, this.end] = [event.turnId, undefined];
      for (const node of this.withStatus("running")) if (node.outcome !== "completed") this.reset(node);
    } else if (event.type === "turn.ended" && event.turnId === this.turnId) this.end ??= event;
    else if (event.type === "command.finished" && this.results) this.end ??= { status: "completed" };
    this.spread();
  }

  private node(id: string): NodeProgress {
    return this.nodes.get(id) as NodeProgress;
  }

  private spread(): void {
    do this.propagate();
    while ([...this.goingBack].some((edge) => this.goBack(edge)));
  }

  /** A node goes ahead once all before it are settled, if an edge from any of them was taken. */
  private propagate(): void {
    for (const id of this.due) {
      this.due.delete(id);
      const [node, edges] = [this.node(id), this.arriving.get(id) ?? []];
      const isSettled = ({ from }: PlanEdge): boolean => ["completed", "skipped"].includes(this.node(from).status);
      if (node.status !== "pending" || !edges.every(isSettled)) continue;
      const taken = edges.filter((edge) => this.node(edge.from).taken.has(edge));
      node.inputs = [...new Set([...taken.flatMap(({ from }) => this.node(from).results), ...node.feedback])];
      if (edges.length && !taken.length) this.settle(node, "skipped", []);
      else if (node.agent) node.status = "ready";
      else {
        node.output = node.inputs.map(({ text }) => text).join("\n\n");
        this.complete(node, node.inputs, node.inputs.length ? node.output : this.start.input);
      }
    }
  }

  private complete(node: NodeProgress, results: Result[], tested: string): void {
    const holds = ({ when }: PlanEdge): boolean => !when || meets(tested, when);
    [node.results, node.feedback] = [results, []];
    for (const edge of this.loops.get(node.id) ?? []) {
      if (!holds(edge)) continue;
      const rounds = this.rounds.get(edge) ?? 0;
      if (rounds < (edge.loop?.maxRounds ?? 0)) {
        node.status = "looping";
        return void this.goingBack.add(edge);
      }
      if (edge.when) this.exhausted.add(edge);
    }
    const edges = this.leaving.get(node.id) ?? [];
    const taken = edges.filter((edge) => !edge.isFallback && holds(edge)).slice(0, node.isChooser ? 1 : undefined);
    this.settle(node, "completed", taken.length ? taken : edges.filter(({ isFallback }) => isFallback));
  }

  private settle(node: NodeProgress, status: "completed" | "skipped", taken: PlanEdge[]): void {
    [node.status, node.taken] = [status, new Set(taken)];
    for (const { to } of this.leaving.get(node.id) ?? []) this.due.add(to);
  }

  /** All that follows from the loop's target is done again, once it is at rest, so that reviewers side by side are all heard. */
  private goBack({ to }: PlanEdge): boolean {
    const again = reachedFrom(to, this.leaving);
    if ([...again].some((id) => ["ready", "running"].includes(this.node(id).status))) return false;
    for (const edge of [...this.goingBack].filter(({ from }) => again.has(from))) {
      this.goingBack.delete(edge);
      this.rounds.set(edge, (this.rounds.get(edge) ?? 0) + 1);
      // What is nested has its results at its end.
      const own = this.node(edge.to.replace(/\/\/start$/, "")).results;
      this.node(edge.to).feedback.push(...own, ...this.node(edge.from).results);
    }
    for (const inner of this.rounds.keys()) if (again.has(inner.loop?.within ?? "")) this.rounds.delete(inner);
    for (const id of again) this.reset(this.node(id));
    return true;
  }

  private reset(node: NodeProgress): void {
    Object.assign(node, { status: "pending", outcome: undefined });
    for (const edge of this.loops.get(node.id) ?? []) this.exhausted.delete(edge);
    this.due.add(node.id);
  }
}

function meets(output: string, { test, text }: Condition): boolean {
  if (test === "contains" || test === "lacks")
    return output.toLowerCase().includes(text.toLowerCase()) === (test === "contains");
  // Models dress a verdict up, as in "**Approved.**".
  const bare = (line = ""): string =>
    line
      .toLowerCase()
      .slice(0, 2000)
      .replace(/^[\s*`"'#>]+|[\s*`"'.!。]+$/g, "");
  return (bare(output.trim().split("\n").at(-1)) === bare(text)) === (test === "lastLineIs");
}
