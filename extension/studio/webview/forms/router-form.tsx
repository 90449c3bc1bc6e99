import type { ReactNode } from "react";
import type { Router } from "../../../../shared/protocol/definition";
import { FIRST_EXECUTOR, freeName } from "../blanks";
import { edit } from "../history";
import { NodeResult } from "../run-state";
import { ExecutorPicker } from "./executor-picker";
import { ChoiceField, IdField, TextField, Tool } from "./fields";

export function RouterForm({ router }: { router: Router }): ReactNode {
  const { nodes } = router;
  const ids = nodes.map(({ id }) => id);

  /** Without a route, the one at `index` is removed. The default follows either way. */
  function replace(index: number, route?: Router["nodes"][number]): void {
    const fallback = router.default === ids[index] ? route?.id : router.default;
    edit({ ...router, nodes: route ? nodes.with(index, route) : nodes.toSpliced(index, 1), default: fallback });
  }

  return (
    <>
      <TextField
        label="Description"
        value={router.description}
        onChange={(description) => edit({ ...router, description })}
      />
      <div className="columns">
        <ExecutorPicker
          label="Model that chooses"
          name="chooser"
          only="model"
          hint="The session's"
          value={router.chooser}
          onChange={(chooser) => edit({ ...router, chooser })}
        />
        <ChoiceField
          label="Default route"
          hint="The last"
          choices={Object.fromEntries(ids.map((id) => [id, id]))}
          value={router.default}
          onChange={(id) => edit({ ...router, default: id })}
        />
      </div>
      {nodes.map((route, index) => (
        <fieldset key={index} className="step stack" data-node={route.id} aria-label={`Route ${route.id}`}>
          <div className="row">
            <IdField value={route.id} taken={ids} onChange={(id) => replace(index, { ...route, id })} />
            <ExecutorPicker value={route.targetRef} onChange={(targetRef) => replace(index, { ...route, targetRef })} />
            <Tool icon="trash" label="Remove route" onClick={() => replace(index)} />
          </div>
          <TextField
            label="Inputs that go here"
            value={route.description}
            onChange={(description) => replace(index, { ...route, description })}
          />
          <TextField
            label="Prompt"
            rows={2}
            value={route.prompt}
            onChange={(prompt) => replace(index, { ...route, prompt })}
          />
          <NodeResult id={route.id} />
        </fieldset>
      ))}
      <div className="buttons">
        <button
          onClick={() =>
            edit({ ...router, nodes: [...nodes, { id: freeName("route", ids), targetRef: FIRST_EXECUTOR }] })
          }
        >
          Add route
        </button>
      </div>
    </>
  );
}
