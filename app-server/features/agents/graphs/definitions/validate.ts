import {
  MAX_NESTING,
  MAX_NODES,
  type Definition,
  type DefinitionProblem,
  type Graph,
  type WorkflowStep,
} from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import type { Catalog } from "./catalog";
import { groupedBy, inOrder, reachedFrom } from "./edges";
import { keyOf, labelOf, nodesOf, usesOf } from "./references";

interface Extent {
  /** The longest chain of definitions that starts with it. */
  chain: string[];
  nodes: number;
}

/** Of the definition and all that is nested in it. Cycles come first. */
export function problemsOf(root: Definition, catalog: Catalog): DefinitionProblem[] {
  const problems: DefinitionProblem[] = [];
  const measured = new Map<string, Extent>();

  /** `via` is the root's node that leads here. */
  function visit(definition: Definition, outer: Definition[], via?: string): Extent {
    const line = [...outer, definition];
    const report = ({ kind, message, nodeId }: DefinitionProblem): void => {
      const place = outer.length ? `In ${line.map(labelOf).join(" → ")}: ` : "";
      problems.push({ kind, message: place + message, nodeId: via ?? nodeId });
    };
    ownProblemsOf(definition).forEach(report);
    let [nodes, longest]: [number, string[]] = [nodesOf(definition).length, []];
    for (const { target, nodeId, field } of usesOf(definition)) {
      if (field === "allowedAgents") continue;
      const at = nodeId ? `"${nodeId}"` : `The ${field}`;
      if (target.kind === "model") {
        const problem = catalog.modelProblem(target);
        if (problem) report({ kind: "notFound", message: `${at}: ${problem}`, nodeId });
        continue;
      }
      const [entry, start] = [catalog.find(target), line.findIndex((one) => keyOf(one) === keyOf(target))];
      if (start >= 0) {
        const message = `It would contain itself: ${[...line, target].map(labelOf).join(" → ")}.`;
        problems.push({ kind: "cycle", message, nodeId: via ?? nodeId });
      } else if (!entry)
        report({ kind: "notFound", message: `${at} uses the ${labelOf(target)}, which does not exist.`, nodeId });
      else if (!entry.definition)
        report({ kind: "invalidDefinition", message: `${at}: ${entry.problems[0]?.message}`, nodeId });
      else {
        const extent = measured.get(keyOf(target)) ?? visit(entry.definition, line, via ?? nodeId);
        measured.set(keyOf(target), extent);
        nodes += extent.nodes;
        if (extent.chain.length > longest.length) longest = extent.chain;
      }
    }
    return { nodes, chain: definition.kind === "agent" ? [] : [labelOf(definition), ...longest] };
  }

  const { nodes, chain } = visit(root, []);
  if (chain.length > MAX_NESTING)
    problems.push({ kind: "limit", message: `Definitions nest at most ${MAX_NESTING} deep: ${chain.join(" → ")}.` });
  if (nodes > MAX_NODES)
    problems.push({
      kind: "limit",
      message: `With all that is nested it has ${nodes} nodes, and the limit is ${MAX_NODES}.`,
    });
  return problems.sort((a, b) => Number(b.kind === "cycle") - Number(a.kind === "cycle"));
}

export function requireSound(problems: DefinitionProblem[]): void {
  if (problems[0])
    throw new TillerError(
      problems[0].kind,
      problems
        .slice(0, 10)
        .map(({ message }) => message)
        .join(" "),
    );
}

export function ownProblemsOf(definition: Definition): DefinitionProblem[] {
  if (definition.kind === "agent") return [];
  const [nodes, ids] = [nodesOf(definition), new Set<string>()];
  const problems = nodes.length ? [] : [invalid("It has no nodes.")];
  for (const node of nodes) {
    const fault = ids.has(node.id.toLowerCase()) ? "is the id of two nodes" : faultOf(node);
    if (fault) problems.push(invalid(`"${node.id}" ${fault}.`, node.id));
    ids.add(node.id.toLowerCase());
  }
  if (definition.kind === "graph") problems.push(...edgeProblemsOf(definition));
  if (definition.kind === "router") {
    if (definition.default && !nodes.some(({ id }) => id === definition.default))
      problems.push(invalid(`The default, "${definition.default}", is none of its routes.`));
    if (definition.chooser && definition.chooser.kind !== "model")
      problems.push(invalid("The chooser must be a model."));
  }
  return problems;
}

function faultOf({ id, type = "run", targetRef, when, nodes = [], otherwise = [] }: WorkflowStep): string | undefined {
  if (/[/\n]/.test(id) || !id.trim()) return "cannot be an id, which is one line with no slash";
  if (type !== "condition" && (when || otherwise.length)) return 'has "when" or "otherwise", and is no condition';
  if (type === "run")
    return !targetRef ? "has no executor" : nodes.length ? "has both an executor and steps" : undefined;
  if (targetRef) return `is a ${type}, which has steps and no executor`;
  if (type === "condition" && !when) return "has nothing to test";
  return nodes.length + otherwise.length ? undefined : "has no steps";
}

function edgeProblemsOf({ nodes, edges = [] }: Graph): DefinitionProblem[] {
  const ids = new Set(nodes.map(({ id }) => id));
  const dangling = edges.flatMap(({ from, to }) =>
    [from, to].flatMap((end) => (ids.has(end) ? [] : invalid(`The edge ${from} → ${to} has no node "${end}".`))),
  );
  if (dangling.length) return dangling;
  const forward = edges.filter(({ maxRounds }) => !maxRounds);
  const { cycle } = inOrder([...ids], forward);
  if (cycle) {
    const message = `The edges ${cycle.join(" → ")} go round. Make the one that leads back a loop, with maxRounds.`;
    return [{ kind: "cycle", message, nodeId: cycle[0] }];
  }
  const leaving = groupedBy(forward, "from");
  return edges.flatMap(({ from, to, maxRounds }) =>
    maxRounds && !reachedFrom(to, leaving).has(from)
      ? invalid(`The loop ${from} → ${to} does not lead back: no edges go from "${to}" to "${from}".`, from)
      : [],
  );
}

function invalid(message: string, nodeId?: string): DefinitionProblem {
  return { kind: "invalidDefinition", message, nodeId };
}
