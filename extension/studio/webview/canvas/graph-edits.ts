// Changes to a graph. The canvas knows nodes and edges by index, since a hand-edited file may repeat an id.

import type { Graph, GraphEdge } from "../../../../shared/features/graphs/definitions";
import { DEFAULT_EXECUTOR, unusedName } from "../defaults";
import { freeSpot, type Point } from "./layout";

const DEFAULT_LOOP_ROUNDS = 3;

export const nodeKey = (index: number): string => `node${index}`;
export const edgeKey = (index: number): string => `edge${index}`;

export function addNode(graph: Graph, near: Point): Graph {
  const ids = graph.nodes.map(({ id }) => id);
  const taken = graph.nodes.flatMap(({ position }) => position ?? []);
  const node = { id: unusedName("node", ids), targetRef: DEFAULT_EXECUTOR, position: freeSpot(near, taken) };
  return { ...graph, nodes: [...graph.nodes, node] };
}

function leadsTo(edges: GraphEdge[], start: string, goal: string): boolean {
  const reached = new Set([start]);
  // Iterating over a set also visits what is added meanwhile, so this is a breadth-first search. It skips loop edges.
  for (const id of reached) {
    for (const { from, to, maxRounds } of edges) if (from === id && !maxRounds) reached.add(to);
  }
  return reached.has(goal);
}

/** An edge back to an earlier node begins as a loop. */
export function addEdge(graph: Graph, edge: GraphEdge): Graph {
  const { edges = [] } = graph;
  const maxRounds = leadsTo(edges, edge.to, edge.from) ? DEFAULT_LOOP_ROUNDS : undefined;
  return { ...graph, edges: [...edges, { ...edge, maxRounds }] };
}

/** Reconnects an edge. The edge keeps its condition and its limit on rounds. */
export function moveEdge(graph: Graph, key: string, ends: GraphEdge): Graph {
  return { ...graph, edges: graph.edges?.map((edge, index) => (edgeKey(index) === key ? { ...edge, ...ends } : edge)) };
}

export function renameNode(graph: Graph, index: number, id: string): Graph {
  const oldId = graph.nodes[index]?.id;
  const nodes = graph.nodes.map((node, at) => (at === index ? { ...node, id } : node));
  if (nodes.some((node) => node.id === oldId)) return { ...graph, nodes };
  const follow = (end: string): string => (end === oldId ? id : end);
  return {
    ...graph,
    nodes,
    edges: graph.edges?.map((edge) => ({ ...edge, from: follow(edge.from), to: follow(edge.to) })),
  };
}

export function moveNodes(graph: Graph, positions: Map<string, Point>): Graph {
  const nodes = graph.nodes.map((node, index) => {
    const moved = positions.get(nodeKey(index));
    return moved ? { ...node, position: { x: Math.round(moved.x), y: Math.round(moved.y) } } : node;
  });
  return { ...graph, nodes };
}

/** Removing a node also removes its edges. */
export function removeKeys(graph: Graph, keys: string[]): Graph {
  const nodes = graph.nodes.filter((_, index) => !keys.includes(nodeKey(index)));
  const gone = new Set(graph.nodes.map(({ id }) => id));
  for (const { id } of nodes) gone.delete(id);
  const edges = graph.edges?.filter(
    ({ from, to }, index) => !keys.includes(edgeKey(index)) && !gone.has(from) && !gone.has(to),
  );
  return { ...graph, nodes, edges };
}
