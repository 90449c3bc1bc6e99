import {
  MAX_NESTING,
  MAX_NODES,
  type Definition,
  type DefinitionProblem,
  type Graph,
  type WorkflowStep,
} from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import { didYouMean } from "../../../../platform/settings/spelling";
import type { Catalog } from "./catalog";
import { groupLinksBy, topologicalOrder, reachableFrom } from "./edges";
import { keyOf, labelOf, nodesOf, usesOf } from "./references";

/** The size of a definition with everything that is nested in it. */
interface NestedSize {
  /** The longest chain of nested definitions that starts with this one. */
  chain: string[];
  nodes: number;
}

/** Validates a definition and everything that is nested in it. Cycles are listed first. */
export function problemsOf(root: Definition, catalog: Catalog): DefinitionProblem[] {
  const problems: DefinitionProblem[] = [];
  const measured = new Map<string, NestedSize>();

  /** `via` is the id of the root's node that leads to this definition. */
  function visit(definition: Definition, outer: Definition[], via?: string): NestedSize {
    const path = [...outer, definition];
    const report = ({ kind, message, nodeId }: DefinitionProblem): void => {
      const place = outer.length ? `In ${path.map(labelOf).join(" → ")}: ` : "";
      problems.push({ kind, message: place + message, nodeId: via ?? nodeId });
    };
    ownProblemsOf(definition).forEach(report);
    let nodes = nodesOf(definition).length;
    let longest: string[] = [];
    for (const { target, nodeId, field } of usesOf(definition)) {
      if (field === "allowedAgents") continue;
      const at = nodeId ? `"${nodeId}"` : `The ${field}`;
      if (target.kind === "model") {
        const problem = catalog.modelProblem(target);
        if (problem) report({ kind: "notFound", message: `${at}: ${problem}`, nodeId });
        continue;
      }
      const entry = catalog.find(target);
      const start = path.findIndex((one) => keyOf(one) === keyOf(target));
      if (start >= 0) {
        const message = `It would contain itself: ${[...path, target].map(labelOf).join(" → ")}.`;
        problems.push({ kind: "cycle", message, nodeId: via ?? nodeId });
      } else if (!entry) {
        const hint = didYouMean(target.name, catalog.namesOf(target.kind));
        report({
          kind: "notFound",
          message: `${at} uses the ${labelOf(target)}, which does not exist.${hint}`,
          nodeId,
        });
      } else if (!entry.definition)
        report({ kind: "invalidDefinition", message: `${at}: ${entry.problems[0]?.message}`, nodeId });
      else {
        const size = measured.get(keyOf(target)) ?? visit(entry.definition, path, via ?? nodeId);
        measured.set(keyOf(target), size);
        nodes += size.nodes;
        if (size.chain.length > longest.length) longest = size.chain;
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
      message: `With its nested definitions it has ${nodes} nodes, and the limit is ${MAX_NODES}.`,
    });
  return problems.sort((a, b) => Number(b.kind === "cycle") - Number(a.kind === "cycle"));
}

export function requireNoProblems(problems: DefinitionProblem[]): void {
  if (problems[0])
    throw new TillerError(
      problems[0].kind,
      problems
        .slice(0, 10)
        .map(({ message }) => message)
        .join(" "),
    );
}

/** Validates a definition without the definitions that it refers to. */
export function ownProblemsOf(definition: Definition): DefinitionProblem[] {
  if (definition.kind === "agent") return [];
  const nodes = nodesOf(definition);
  const ids = new Set<string>();
  const problems = nodes.length ? [] : [invalid("It has no nodes.")];
  for (const node of nodes) {
    const fault = ids.has(node.id.toLowerCase()) ? "is the id of two nodes" : faultOf(node);
    if (fault) problems.push(invalid(`"${node.id}" ${fault}.`, node.id));
    ids.add(node.id.toLowerCase());
  }
  if (definition.kind === "graph") problems.push(...edgeProblemsOf(definition));
  if (definition.kind === "router") {
    if (definition.default && !nodes.some(({ id }) => id === definition.default))
      problems.push(invalid(`The default, "${definition.default}", is not one of its routes.`));
    if (definition.chooser && definition.chooser.kind !== "model")
      problems.push(invalid("The chooser must be a model."));
  }
  return problems;
}

function faultOf({ id, type = "run", targetRef, when, nodes = [], otherwise = [] }: WorkflowStep): string | undefined {
  if (/[/\n]/.test(id) || !id.trim()) return "cannot be an id, which is one line with no slash";
  if (type !== "condition" && (when || otherwise.length)) return 'has "when" or "otherwise", but is not a condition';
  if (type === "run") {
    if (!targetRef) return "has no executor";
    return nodes.length ? "has both an executor and steps" : undefined;
  }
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
  const { cycle } = topologicalOrder([...ids], forward);
  if (cycle) {
    const message = `The edges ${cycle.join(" → ")} form a cycle. Make the one that leads back a loop, with maxRounds.`;
    return [{ kind: "cycle", message, nodeId: cycle[0] }];
  }
  const leaving = groupLinksBy(forward, "from");
  return edges.flatMap(({ from, to, maxRounds }) =>
    maxRounds && !reachableFrom(to, leaving).has(from)
      ? invalid(`The loop ${from} → ${to} does not lead back: no edges go from "${to}" to "${from}".`, from)
      : [],
  );
}

function invalid(message: string, nodeId?: string): DefinitionProblem {
  return { kind: "invalidDefinition", message, nodeId };
}
