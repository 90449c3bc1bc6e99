// A graph's nodes and edges as the canvas draws them.

import { Handle, MarkerType, Position, type Edge, type Node, type NodeProps } from "@xyflow/react";
import type { ReactNode } from "react";
import type { Graph, GraphEdge, GraphNode } from "../../../../shared/features/graphs/definitions";
import { truncate, textHead } from "../../../../shared/util/truncate";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { NodeStatus } from "../run-state";
import { useNodeReport, usePage } from "../store";
import { describeTarget, iconOfTarget, TESTS } from "../wording";
import { edgeKey, nodeKey } from "./graph-edits";
import { NODE_SIZE, type Point } from "./layout";

export type CanvasNode = Node<GraphNode, "card">;

const SIDES = [Position.Top, Position.Right, Position.Bottom, Position.Left];
const LOOP_CLEARANCE = 36;
const MAX_LABEL_CHARACTERS = 24;

export function NodeCard({ data: { id, targetRef, prompt }, isConnectable }: NodeProps<CanvasNode>): ReactNode {
  const report = useNodeReport(id);
  const hasProblem = usePage((page) => page.problems.some(({ nodeId }) => nodeId === id));
  return (
    <div className="node-card" data-status={report?.status}>
      <div className="row">
        <strong className="clipped">{id}</strong>
        {hasProblem && <Icon name="warning" />}
      </div>
      {report ? (
        <NodeStatus report={report} />
      ) : (
        <small className="row">
          {targetRef && <Icon name={iconOfTarget(targetRef)} />}
          <span className="clipped">{targetRef ? describeTarget(targetRef) : t("No executor")}</span>
        </small>
      )}
      <small className="clipped">{textHead(report?.output || prompt || "", 100)}</small>
      {SIDES.map((side) => (
        <Handle key={side} id={side} type="source" position={side} isConnectable={isConnectable} />
      ))}
    </div>
  );
}

export function canvasNodes({ nodes }: Graph, selected: string[], dragged: Map<string, Point>): CanvasNode[] {
  return nodes.map((node, index) => ({
    id: nodeKey(index),
    type: "card",
    data: node,
    position: dragged.get(nodeKey(index)) ?? node.position ?? { x: 0, y: 0 },
    ...NODE_SIZE,
    measured: NODE_SIZE,
    selected: selected.includes(nodeKey(index)),
    ariaLabel: t("Node {0}", node.id),
  }));
}

function labelOf({ when, maxRounds }: GraphEdge): string | undefined {
  const text = when && truncate(when.text, MAX_LABEL_CHARACTERS);
  return (
    [maxRounds && t("↻ up to {0}", maxRounds), when && `${TESTS[when.test]} “${text}”`].filter(Boolean).join(" · ") ||
    undefined
  );
}

/** An edge with a missing end cannot be drawn. The inspector lists it. */
export function canvasEdges({ nodes, edges = [] }: Graph, selected: string[]): Edge[] {
  const indexes = new Map(nodes.map(({ id }, index) => [id, index]));
  return edges.flatMap((edge, index) => {
    const from = indexes.get(edge.from);
    const to = indexes.get(edge.to);
    if (from === undefined || to === undefined) return [];
    const isLoop = edge.maxRounds !== undefined;
    const start = nodes[from]?.position;
    const end = nodes[to]?.position;
    const isLevel = start && end && from !== to && Math.abs(start.y - end.y) < NODE_SIZE.height;
    let out = "bottom";
    let into = "top";
    if (isLevel) {
      out = start.x < end.x ? "right" : "left";
      into = start.x < end.x ? "left" : "right";
    }
    const around = isLevel ? "bottom" : "right";
    return {
      id: edgeKey(index),
      source: nodeKey(from),
      target: nodeKey(to),
      sourceHandle: edge.fromSide ?? (isLoop ? around : out),
      targetHandle: edge.toSide ?? (isLoop && from !== to ? around : into),
      ...(isLoop && {
        type: "smoothstep",
        className: "loop",
        pathOptions: { offset: LOOP_CLEARANCE, borderRadius: 16 },
      }),
      label: labelOf(edge),
      markerEnd: { type: MarkerType.ArrowClosed },
      selected: selected.includes(edgeKey(index)),
      ariaLabel: isLoop ? t("Loop from {0} to {1}", edge.from, edge.to) : t("Edge from {0} to {1}", edge.from, edge.to),
    };
  });
}
