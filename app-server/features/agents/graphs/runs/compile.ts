// Compiles any kind of definition to one flat graph, the plan. A nested definition lies between a start node and an end
// node, which only pass results on.

import type {
  Definition,
  Graph,
  Router,
  TargetRef,
  WorkflowStep,
} from "../../../../../shared/features/graphs/definitions";
import type { Plan, PlanEdge, PlanNode } from "../../../../../shared/features/graphs/runs";
import type { AgentDefinition } from "../../../../../shared/protocol/agent";
import type { Catalog } from "../definitions/catalog";
import { topologicalOrder } from "../definitions/edges";
import { keyOf, modelRefOf } from "../definitions/references";

/** The ids of the first and the last node of a compiled part. */
type Span = [start: string, end: string];

/** What a part inherits from the nodes around it: the prefix of its ids, and their prompts. */
interface Scope {
  prefix: string;
  prompts: string[];
}

/** The definition must have been validated. */
export function compile(definition: Definition, catalog: Catalog): Plan {
  const compiler = new Compiler(catalog);
  compiler.target("", definition, { prefix: "", prompts: [] });
  const { nodes, edges, agents } = compiler;
  const { order } = topologicalOrder(
    [...nodes.keys()],
    edges.filter(({ loop }) => !loop),
  );
  return { nodes: order.flatMap((id) => nodes.get(id) ?? []), edges, agents };
}

class Compiler {
  readonly nodes = new Map<string, PlanNode>();
  readonly edges: PlanEdge[] = [];
  readonly agents: Record<string, AgentDefinition> = {};

  constructor(private readonly catalog: Catalog) {}

  target(id: string, target: TargetRef, { prompts }: Scope): Span {
    const definition = target.kind === "model" ? undefined : this.catalog.require(target).definition;
    if (!definition || definition.kind === "agent") {
      const agent = definition ?? { name: "model", description: "", instructions: "", model: modelRefOf(target) };
      const key = definition ? keyOf(definition) : `model ${modelRefOf(target)}`;
      return this.addAgentNode({ id: id || target.name, prompt: prompts.join("\n\n") }, key, agent);
    }
    const span = this.addStartAndEnd(id);
    const scope = { prefix: id && `${id}/`, prompts };
    if (definition.kind === "graph") this.graph(definition, span, scope);
    else if (definition.kind === "router") this.router(definition, span, scope);
    else this.sequence(definition.nodes, span, scope);
    return span;
  }

  private step(
    { id: own, type, targetRef, prompt, when, nodes = [], otherwise = [] }: WorkflowStep,
    outer: Scope,
  ): Span {
    const id = outer.prefix + own;
    const scope = { ...outer, prompts: prompt ? [...outer.prompts, prompt] : outer.prompts };
    if (targetRef) return this.target(id, targetRef, scope);
    const span = this.addStartAndEnd(id);
    if (type === "parallel") for (const node of nodes) this.sequence([node], span, scope);
    else this.sequence(nodes, span, scope, { when });
    if (type === "condition") this.sequence(otherwise, span, scope, { isFallback: true });
    return span;
  }

  /** Chains the steps between the two ends of a span. `entry` holds the condition of the first edge. */
  private sequence(steps: WorkflowStep[], [start, end]: Span, scope: Scope, entry: Partial<PlanEdge> = {}): void {
    let edge = { ...entry, from: start };
    for (const step of steps) {
      const [first, last] = this.step(step, scope);
      this.edges.push({ ...edge, to: first });
      edge = { from: last };
    }
    this.edges.push({ ...edge, to: end });
  }

  private graph({ nodes, edges = [] }: Graph, [start, end]: Span, scope: Scope): void {
    const spans = new Map(nodes.map((node) => [node.id, this.step(node, scope)]));
    const entered = new Set(edges.flatMap(({ to, maxRounds }) => (maxRounds ? [] : to)));
    for (const [id, [first, last]] of spans) {
      if (!entered.has(id)) this.edges.push({ from: start, to: first });
      // A node that takes none of its own edges sends its result to the end.
      this.edges.push({ from: last, to: end, isFallback: true });
    }
    for (const { from, to, when, maxRounds } of edges) {
      const [, last] = spans.get(from) as Span;
      const [first] = spans.get(to) as Span;
      this.edges.push({ from: last, to: first, when, loop: maxRounds ? { maxRounds, within: start } : undefined });
    }
  }

  private router(
    { nodes, chooser, default: fallback = nodes.at(-1)?.id }: Router,
    [start, end]: Span,
    scope: Scope,
  ): void {
    const routes = nodes.map(({ id, description }) => `- ${id}${description ? `: ${description}` : ""}`);
    const prompt = `Choose who is to do the task below, and do not do it yourself. Answer with only one of these ids, or with "none" if none fits.\n${routes.join("\n")}`;
    const model = chooser && modelRefOf(chooser);
    const agent = { name: "chooser", description: "", instructions: "", tools: [], model };
    const [id] = this.addAgentNode(
      { id: `${scope.prefix}/choose`, prompt, isChooser: true },
      `chooser ${model ?? ""}`,
      agent,
    );
    this.edges.push({ from: start, to: id });
    for (const route of nodes) {
      const entry =
        route.id === fallback ? { isFallback: true } : { when: { test: "lastLineIs", text: route.id } as const };
      this.sequence([route], [id, end], scope, entry);
    }
  }

  private addAgentNode(node: PlanNode, key: string, agent: AgentDefinition): Span {
    this.agents[key] = agent;
    this.nodes.set(node.id, { ...node, agent: key });
    return [node.id, node.id];
  }

  /** These ids cannot collide with the user's, which never start with a slash or have two in a row. */
  private addStartAndEnd(id: string): Span {
    const span: Span = [id ? `${id}//start` : "/start", id || "/end"];
    for (const end of span) this.nodes.set(end, { id: end });
    return span;
  }
}
