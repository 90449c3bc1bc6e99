// How far a run has come. It is computed from the log alone, so any process can continue the run.

import type { Condition } from "../../../../../shared/features/graphs/definitions";
import type { PlanEdge, PlanNode } from "../../../../../shared/features/graphs/runs";
import type { SessionEvent } from "../../../../../shared/protocol/events";
import type { Usage } from "../../../../../shared/protocol/model";
import type { SessionState } from "../../../../../shared/protocol/session";
import type { TurnStatus } from "../../../../../shared/protocol/turn";
import { isOnPath, pathTo } from "../../../../../shared/state/path";
import { addUsage, NO_USAGE } from "../../../../../shared/state/session";
import type { Store } from "../../../../platform/store/store";
import { groupLinksBy, reachableFrom } from "../definitions/edges";

export interface NodeResult {
  from: string;
  text: string;
}

export interface NodeProgress extends PlanNode {
  /** A `looping` node has ended, and waits for its loop to start another round. */
  status: "pending" | "ready" | "running" | "looping" | "completed" | "skipped";
  rounds: number;
  taskId?: string;
  /** How the node's task ended. It is set from the task's end until the node's output is logged. */
  outcome?: TurnStatus;
  inputs: NodeResult[];
  /** The results that a loop has sent back to this node. */
  feedback: NodeResult[];
  results: NodeResult[];
  /** The outgoing edges that were followed when the node ended. */
  taken: Set<PlanEdge>;
  output: string;
  usage: Usage;
}

export class Progress {
  readonly nodes = new Map<string, NodeProgress>();
  /** The loops that would have run again, had they not reached `maxRounds`. */
  readonly exhausted = new Set<PlanEdge>();
  /** The turn that is executing the run. */
  turnId: string;
  end: Pick<SessionEvent<"turn.ended">, "status" | "error"> | undefined;
  /** How many times a node has been started, counting every round. */
  started = 0;

  private seq: number;
  private readonly byTask = new Map<string, NodeProgress>();
  private readonly rounds = new Map<PlanEdge, number>();
  private readonly arriving: Map<string, PlanEdge[]>;
  private readonly leaving: Map<string, PlanEdge[]>;
  private readonly loops: Map<string, PlanEdge[]>;
  private readonly pendingLoops = new Set<PlanEdge>();
  /** The nodes that may have become ready. */
  private readonly dirty = new Set<string>();

  constructor(readonly start: SessionEvent<"run.started">) {
    const { nodes, edges } = start.plan;
    const forward = edges.filter(({ loop }) => !loop);
    this.arriving = groupLinksBy(forward, "to");
    this.leaving = groupLinksBy(forward, "from");
    this.loops = groupLinksBy(
      edges.filter(({ loop }) => loop),
      "from",
    );
    this.turnId = start.turnId;
    this.seq = start.seq;
    for (const node of nodes) {
      const blank = { inputs: [], feedback: [], results: [], taken: new Set<PlanEdge>(), output: "", usage: NO_USAGE };
      this.nodes.set(node.id, { ...node, ...blank, status: "pending", rounds: 0 });
      this.dirty.add(node.id);
    }
    this.updateUntilStable();
  }

  /**
   * The progress of the latest run that has not been rewound. If `known` is given it is updated, which saves reading
   * the whole run again.
   */
  static async ofLatest(store: Store, state: SessionState, known?: Progress): Promise<Progress | undefined> {
    const { sessionId } = state;
    const path = pathTo(state, Infinity);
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

  /** Undefined until the run has finished. */
  get results(): NodeResult[] | undefined {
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
      this.turnId = event.turnId;
      this.end = undefined;
      for (const node of this.withStatus("running")) if (node.outcome !== "completed") this.reset(node);
    } else if (event.type === "turn.ended" && event.turnId === this.turnId) this.end ??= event;
    else if (event.type === "command.finished" && this.results) this.end ??= { status: "completed" };
    this.updateUntilStable();
  }

  private node(id: string): NodeProgress {
    return this.nodes.get(id) as NodeProgress;
  }

  private updateUntilStable(): void {
    do this.propagate();
    while ([...this.pendingLoops].some((edge) => this.tryRepeatLoop(edge)));
  }

  /**
   * A node becomes ready once all its predecessors have settled, if an edge from any of them was taken. Otherwise it is
   * skipped.
   */
  private propagate(): void {
    for (const id of this.dirty) {
      this.dirty.delete(id);
      const node = this.node(id);
      const edges = this.arriving.get(id) ?? [];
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

  private complete(node: NodeProgress, results: NodeResult[], tested: string): void {
    const holds = ({ when }: PlanEdge): boolean => !when || meets(tested, when);
    node.results = results;
    node.feedback = [];
    for (const edge of this.loops.get(node.id) ?? []) {
      if (!holds(edge)) continue;
      const rounds = this.rounds.get(edge) ?? 0;
      if (rounds < (edge.loop?.maxRounds ?? 0)) {
        node.status = "looping";
        this.pendingLoops.add(edge);
        return;
      }
      if (edge.when) this.exhausted.add(edge);
    }
    const edges = this.leaving.get(node.id) ?? [];
    const taken = edges.filter((edge) => !edge.isFallback && holds(edge)).slice(0, node.isChooser ? 1 : undefined);
    this.settle(node, "completed", taken.length ? taken : edges.filter(({ isFallback }) => isFallback));
  }

  private settle(node: NodeProgress, status: "completed" | "skipped", taken: PlanEdge[]): void {
    node.status = status;
    node.taken = new Set(taken);
    for (const { to } of this.leaving.get(node.id) ?? []) this.dirty.add(to);
  }

  /**
   * Resets every node that follows from the loop's target, for another round. It returns false while any of them is
   * ready or running, so that the feedback of all parallel reviewers is collected.
   */
  private tryRepeatLoop({ to }: PlanEdge): boolean {
    const loopBody = reachableFrom(to, this.leaving);
    if ([...loopBody].some((id) => ["ready", "running"].includes(this.node(id).status))) return false;
    for (const edge of [...this.pendingLoops].filter(({ from }) => loopBody.has(from))) {
      this.pendingLoops.delete(edge);
      this.rounds.set(edge, (this.rounds.get(edge) ?? 0) + 1);
      // A nested definition keeps its results in its end node.
      const own = this.node(edge.to.replace(/\/\/start$/, "")).results;
      this.node(edge.to).feedback.push(...own, ...this.node(edge.from).results);
    }
    for (const inner of this.rounds.keys()) if (loopBody.has(inner.loop?.within ?? "")) this.rounds.delete(inner);
    for (const id of loopBody) this.reset(this.node(id));
    return true;
  }

  private reset(node: NodeProgress): void {
    Object.assign(node, { status: "pending", outcome: undefined });
    for (const edge of this.loops.get(node.id) ?? []) this.exhausted.delete(edge);
    this.dirty.add(node.id);
  }
}

function meets(output: string, { test, text }: Condition): boolean {
  if (test === "contains" || test === "lacks")
    return output.toLowerCase().includes(text.toLowerCase()) === (test === "contains");
  // Models decorate a verdict, as in "**Approved.**".
  const undecorated = (line = ""): string =>
    line
      .toLowerCase()
      .slice(0, 2000)
      .replace(/^[\s*`"'#>]+|[\s*`"'.!。]+$/g, "");
  return (undecorated(output.trim().split("\n").at(-1)) === undecorated(text)) === (test === "lastLineIs");
}
