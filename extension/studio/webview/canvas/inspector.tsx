import type { ReactNode } from "react";
import type { Graph, GraphEdge, GraphNode } from "../../../../shared/features/graphs/definitions";
import { t } from "../../../page/webview/l10n";
import { ConditionFields } from "../forms/condition-fields";
import { ExecutorPicker } from "../forms/executor-picker";
import { ChoiceField, IdField, NumberField, TextField } from "../forms/fields";
import { edit } from "../history";
import { NodeResult } from "../run-state";
import { setPage, usePage } from "../store";
import { addEdge, edgeKey, nodeKey, removeKeys, renameNode } from "./graph-edits";

export function Inspector({ graph }: { graph: Graph }): ReactNode {
  const key = usePage(({ selected }) => (selected.length === 1 ? selected[0] : undefined));
  const isReadOnly = usePage((page) => page.proposal !== null);
  const { nodes, edges = [] } = graph;
  const nodeIndex = nodes.findIndex((_, index) => nodeKey(index) === key);
  const edgeIndex = edges.findIndex((_, index) => edgeKey(index) === key);
  const node = nodes[nodeIndex];
  const edge = edges[edgeIndex];
  return (
    <aside aria-label={t("Inspector")}>
      <fieldset key={key} className="stack" disabled={isReadOnly} data-node={node?.id}>
        {node && <NodeFields graph={graph} node={node} index={nodeIndex} />}
        {edge && <EdgeFields edge={edge} onChange={(next) => edit({ ...graph, edges: edges.with(edgeIndex, next) })} />}
        {!node && !edge && <GraphFields graph={graph} />}
      </fieldset>
    </aside>
  );
}

function NodeFields({ graph, node, index }: { graph: Graph; node: GraphNode; index: number }): ReactNode {
  const ids = graph.nodes.map(({ id }) => id);
  const change = (changes: Partial<GraphNode>): void =>
    edit({ ...graph, nodes: graph.nodes.with(index, { ...node, ...changes }) });

  function connect(to: string | undefined): void {
    if (!to) return;
    edit(addEdge(graph, { from: node.id, to }));
    setPage({ selected: [edgeKey(graph.edges?.length ?? 0)] });
  }

  return (
    <>
      <h2>{t("Node")}</h2>
      <NodeResult id={node.id} />
      <IdField value={node.id} taken={ids} onChange={(id) => edit(renameNode(graph, index, id))} />
      <ExecutorPicker value={node.targetRef} onChange={(targetRef) => change({ targetRef })} />
      <TextField
        label={t("Prompt")}
        hint={t("What this node is to do")}
        rows={5}
        value={node.prompt}
        onChange={(prompt) => change({ prompt })}
      />
      <ChoiceField
        label={t("Connect to")}
        hint={t("Choose a node…")}
        choices={Object.fromEntries(ids.map((id) => [id, id]))}
        value={undefined}
        onChange={connect}
      />
    </>
  );
}

function EdgeFields({ edge, onChange }: { edge: GraphEdge; onChange: (edge: GraphEdge) => void }): ReactNode {
  return (
    <>
      <h2>{edge.maxRounds ? t("Loop") : t("Edge")}</h2>
      <p>
        {edge.from} → {edge.to}
      </p>
      <ConditionFields value={edge.when} onChange={(when) => onChange({ ...edge, when })} />
      <NumberField
        label={t("Loop: maximum rounds")}
        hint={t("Not a loop")}
        value={edge.maxRounds}
        onChange={(maxRounds) => onChange({ ...edge, maxRounds })}
      />
    </>
  );
}

function GraphFields({ graph }: { graph: Graph }): ReactNode {
  const ids = new Set(graph.nodes.map(({ id }) => id));
  return (
    <>
      <h2>{t("Graph")}</h2>
      <TextField
        label={t("Description")}
        rows={4}
        value={graph.description}
        onChange={(description) => edit({ ...graph, description })}
      />
      <small>
        {t("Drag between the dots of two nodes to connect them. An edge back to an earlier node is a loop.")}
      </small>
      <small>{t("To pan, hold Space or the middle button.")}</small>
      {graph.edges?.map(
        ({ from, to }, index) =>
          !(ids.has(from) && ids.has(to)) && (
            <button key={index} className="link" onClick={() => edit(removeKeys(graph, [edgeKey(index)]))}>
              {t("Remove the dangling edge {0} → {1}", from, to)}
            </button>
          ),
      )}
    </>
  );
}
