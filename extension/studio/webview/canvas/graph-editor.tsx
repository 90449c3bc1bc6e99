import {
  Background,
  ConnectionMode,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type Connection,
  type EdgeChange,
  type NodeChange,
} from "@xyflow/react";
import { useEffect, useEffectEvent, useMemo, useState, type ReactNode } from "react";
import type { Graph, GraphEdge } from "../../../../shared/features/graphs/definitions";
import { Icon, IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { edit } from "../history";
import { getPage, setPage, usePage } from "../store";
import { canvasEdges, canvasNodes, NodeCard, type CanvasNode } from "./elements";
import { addEdge, addNode, edgeKey, moveEdge, moveNodes, nodeKey, removeKeys } from "./graph-edits";
import { Inspector } from "./inspector";
import type { Point } from "./layout";

const NODE_TYPES = { card: NodeCard };
const MIDDLE_BUTTON = [1];
const FIT = { maxZoom: 1, padding: 0.3 };
const NONE_DRAGGED = new Map<string, Point>();

export function GraphEditor({ graph }: { graph: Graph }): ReactNode {
  return (
    <div className="graph-editor">
      <ReactFlowProvider>
        <Canvas graph={graph} />
      </ReactFlowProvider>
      <Inspector graph={graph} />
    </div>
  );
}

function applySelection(changes: Iterable<NodeChange<CanvasNode> | EdgeChange>): void {
  const selections = [...changes].filter((change) => change.type === "select");
  if (!selections.length) return;
  const keys = new Set(getPage().selected);
  for (const { id, selected } of selections) {
    if (selected) keys.add(id);
    else keys.delete(id);
  }
  setPage({ selected: [...keys] });
}

function Canvas({ graph }: { graph: Graph }): ReactNode {
  const flow = useReactFlow();
  const selected = usePage((page) => page.selected);
  const focusTarget = usePage((page) => page.focusTarget);
  const isReadOnly = usePage((page) => page.proposal !== null);
  const [isHand, setHand] = useState(false);
  // A drag becomes one change of the draft, when it ends.
  const [dragged, setDragged] = useState(NONE_DRAGGED);
  const nodes = useMemo(() => canvasNodes(graph, selected, dragged), [graph, selected, dragged]);
  const edges = useMemo(() => canvasEdges(graph, selected), [graph, selected]);
  const canEdit = !isReadOnly && !isHand;

  useEffect(() => {
    if (focusTarget?.nodeId) void flow.fitView({ ...FIT, nodes: getPage().selected.map((id) => ({ id })) });
  }, [flow, focusTarget]);

  function changeNodes(changes: Iterable<NodeChange<CanvasNode>>): void {
    applySelection(changes);
    const moves = [...changes].filter((change) => change.type === "position");
    if (!moves.length) return;
    const positions = new Map(moves.flatMap(({ id, position }) => (position ? [[id, position] as const] : [])));
    const isDragging = moves.some(({ dragging }) => dragging);
    setDragged(isDragging ? positions : NONE_DRAGGED);
    if (!isDragging) edit(moveNodes(graph, positions));
  }

  function endsOf({ source, target, sourceHandle, targetHandle }: Connection): GraphEdge {
    const nodeIdOf = (key: string): string | undefined => nodes.find(({ id }) => id === key)?.data.id;
    return { from: nodeIdOf(source), to: nodeIdOf(target), fromSide: sourceHandle, toSide: targetHandle } as GraphEdge;
  }

  function connect(connection: Connection): void {
    edit(addEdge(graph, endsOf(connection)));
    setPage({ selected: [edgeKey(graph.edges?.length ?? 0)] });
  }

  function add(): void {
    const near = nodes.find((node) => node.selected) ?? nodes.at(-1);
    edit(addNode(graph, near?.position ?? { x: 0, y: 0 }));
    setPage({ selected: [nodeKey(nodes.length)] });
    void flow.fitView({ ...FIT, maxZoom: flow.getZoom() });
  }

  function removeSelected(): void {
    if (!selected.length) return;
    edit(removeKeys(graph, selected));
    setPage({ selected: [] });
  }

  const pressKey = useEffectEvent(({ key, ctrlKey, metaKey, altKey, target }: KeyboardEvent) => {
    if (ctrlKey || metaKey || altKey || (target as Element).matches("input, textarea, select")) return;
    const letter = key.toLowerCase();
    if (letter === "v" || letter === "h") setHand(letter === "h");
    if (isReadOnly) return;
    if (letter === "n") add();
    if (key === "Delete" || key === "Backspace") removeSelected();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => pressKey(event);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);

  return (
    <div className="canvas" tabIndex={-1}>
      <div className="row tools" role="group" aria-label={t("Canvas tools")}>
        <IconButton icon="inspect" label={t("Pointer (V)")} aria-pressed={!isHand} onClick={() => setHand(false)} />
        <IconButton icon="move" label={t("Hand (H)")} aria-pressed={isHand} onClick={() => setHand(true)} />
        <IconButton icon="screen-full" label={t("Fit to view")} onClick={() => void flow.fitView(FIT)} />
        <IconButton
          icon="trash"
          label={t("Delete selection")}
          hidden={isReadOnly}
          disabled={!selected.length}
          onClick={removeSelected}
        />
        <button title={t("Add node (N)")} hidden={isReadOnly} onClick={add}>
          <Icon name="add" /> {t("Add node")}
        </button>
      </div>
      <ReactFlow
        aria-label={t("Canvas")}
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        onNodesChange={changeNodes}
        onEdgesChange={applySelection}
        onConnect={connect}
        onReconnect={({ id }, connection) => edit(moveEdge(graph, id, endsOf(connection)))}
        edgesReconnectable={canEdit}
        connectionMode={ConnectionMode.Loose}
        nodesDraggable={canEdit}
        nodesConnectable={canEdit}
        elementsSelectable={!isHand}
        selectionOnDrag={!isHand}
        panOnDrag={isHand || MIDDLE_BUTTON}
        deleteKeyCode={null}
        defaultMarkerColor={null}
        minZoom={0.1}
        fitView
        fitViewOptions={FIT}
      >
        <Background />
      </ReactFlow>
    </div>
  );
}
