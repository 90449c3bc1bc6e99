import { Graph as LayoutGraph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from "@dagrejs/dagre";
import type { Graph, GraphNode } from "../../../../shared/features/graphs/definitions";

export type Point = NonNullable<GraphNode["position"]>;

export const NODE_SIZE = { width: 190, height: 80 };
const GAP = 56;

/** The first spot at or below `wanted` where a node covers no other. */
export function freeSpot(wanted: Point, taken: Point[]): Point {
  const spot = { x: Math.round(wanted.x), y: Math.round(wanted.y) };
  for (const { x, y } of taken.toSorted((one, other) => one.y - other.y))
    if (Math.abs(x - spot.x) < NODE_SIZE.width && Math.abs(y - spot.y) < NODE_SIZE.height + GAP)
      spot.y = y + NODE_SIZE.height + GAP;
  return spot;
}

/** Places only the nodes that have no position. */
export function withPositions(graph: Graph): Graph {
  if (graph.nodes.every(({ position }) => position)) return graph;
  const ids = graph.nodes.map(({ id }) => id);
  const ranked = new LayoutGraph<GraphLabel, NodeLabel, EdgeLabel>();
  ranked.setGraph({ rankdir: "TB", nodesep: GAP / 2, ranksep: GAP });
  // Nodes are keyed by index, because an id may repeat or may be a name such as "constructor".
  for (const index of ids.keys()) ranked.setNode(String(index), { ...NODE_SIZE });
  for (const { from, to, maxRounds } of graph.edges ?? [])
    if (!maxRounds && ids.includes(from) && ids.includes(to))
      ranked.setEdge(String(ids.indexOf(from)), String(ids.indexOf(to)), {});
  layout(ranked);

  const taken = graph.nodes.flatMap(({ position }) => position ?? []);
  const nodes = graph.nodes.map((node, index) => {
    if (node.position) return node;
    // Dagre gives the centre.
    const { x = 0, y = 0 } = ranked.node(String(index));
    const position = freeSpot({ x: x - NODE_SIZE.width / 2, y: y - NODE_SIZE.height / 2 }, taken);
    taken.push(position);
    return { ...node, position };
  });
  return { ...graph, nodes };
}
