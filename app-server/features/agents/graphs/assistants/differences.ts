// Compares a proposed definition with the saved one.

import { isDeepStrictEqual } from "node:util";
import type { Definition, GraphEdge } from "../../../../../shared/features/graphs/definitions";
import { nodesOf } from "../definitions/references";

const LAYOUT = ["position", "fromSide", "toSide"];

/** Copies the canvas layout from `before`, so that the nodes and edges which remain do not move. */
export function withLayoutOf(before: Definition | undefined, after: Definition): Definition {
  if (before?.kind !== "graph" || after.kind !== "graph") return after;
  const nodes = new Map(before.nodes.map((node) => [node.id, node]));
  const edges = new Map(before.edges?.map((edge) => [nameOf(edge), edge]));
  return {
    ...after,
    nodes: after.nodes.map((node) => ({ ...node, position: nodes.get(node.id)?.position ?? node.position })),
    edges: after.edges?.map((edge) => {
      const { fromSide, toSide } = edges.get(nameOf(edge)) ?? edge;
      return { ...edge, fromSide, toSide };
    }),
  };
}

export function differencesOf(before: Definition | undefined, after: Definition): string[] {
  const old = partsOf(before);
  const current = partsOf(after);
  return [...new Set([...current.keys(), ...old.keys()])].flatMap((name) => {
    const oldPart = old.get(name);
    const newPart = current.get(name);
    if (!oldPart || !newPart) return `${newPart ? "Adds" : "Removes"} ${name}`;
    const changed = Object.keys({ ...oldPart, ...newPart }).filter(
      (key) => !LAYOUT.includes(key) && !isDeepStrictEqual(oldPart[key], newPart[key]),
    );
    return changed.length ? `Changes ${changed.join(", ")} of ${name}` : [];
  });
}

/**
 * A definition's parts, by the name that the user sees. A list of steps is reduced to their ids, since each step is a
 * part itself.
 */
function partsOf(definition: Definition | undefined): Map<string, Record<string, unknown>> {
  if (!definition) return new Map();
  const ids = (steps?: { id: string }[]): string[] | undefined => steps?.map(({ id }) => id);
  const order = definition.kind === "workflow" ? ids(definition.nodes) : undefined;
  return new Map<string, Record<string, unknown>>([
    [`the ${definition.kind}`, { ...definition, nodes: undefined, edges: undefined, order }],
    ...nodesOf(definition).map(
      (node) => [`node ${node.id}`, { ...node, nodes: ids(node.nodes), otherwise: ids(node.otherwise) }] as const,
    ),
    ...(definition.kind === "graph" ? (definition.edges ?? []) : []).map(
      (edge) => [`${edge.maxRounds ? "loop" : "edge"} ${nameOf(edge)}`, edge] as const,
    ),
  ]);
}

function nameOf({ from, to }: GraphEdge): string {
  return `${from} → ${to}`;
}
