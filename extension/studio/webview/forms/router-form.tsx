import type { ReactNode } from "react";
import type { Router } from "../../../../shared/features/graphs/definitions";
import { IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { DEFAULT_EXECUTOR, unusedName } from "../defaults";
import { edit } from "../history";
import { NodeResult } from "../run-state";
import { ExecutorPicker } from "./executor-picker";
import { ChoiceField, IdField, TextField } from "./fields";

export function RouterForm({ router }: { router: Router }): ReactNode {
  const { nodes } = router;
  const ids = nodes.map(({ id }) => id);

  /** Replaces the route at `index`, or removes it if `route` is undefined. The default route is updated to match. */
  function replace(index: number, route?: Router["nodes"][number]): void {
    const fallback = router.default === ids[index] ? route?.id : router.default;
    edit({ ...router, nodes: route ? nodes.with(index, route) : nodes.toSpliced(index, 1), default: fallback });
  }

  return (
    <>
      <TextField
        label={t("Description")}
        value={router.description}
        onChange={(description) => edit({ ...router, description })}
      />
      <div className="columns">
        <ExecutorPicker
          label={t("Model that chooses")}
          name="chooser"
          only="model"
          hint={t("The session's")}
          value={router.chooser}
          onChange={(chooser) => edit({ ...router, chooser })}
        />
        <ChoiceField
          label={t("Default route")}
          hint={t("The last")}
          choices={Object.fromEntries(ids.map((id) => [id, id]))}
          value={router.default}
          onChange={(id) => edit({ ...router, default: id })}
        />
      </div>
      {nodes.map((route, index) => (
        <fieldset key={index} className="step stack" data-node={route.id} aria-label={t("Route {0}", route.id)}>
          <div className="row">
            <IdField value={route.id} taken={ids} onChange={(id) => replace(index, { ...route, id })} />
            <ExecutorPicker value={route.targetRef} onChange={(targetRef) => replace(index, { ...route, targetRef })} />
            <IconButton icon="trash" label={t("Remove route")} onClick={() => replace(index)} />
          </div>
          <TextField
            label={t("Inputs that go here")}
            value={route.description}
            onChange={(description) => replace(index, { ...route, description })}
          />
          <TextField
            label={t("Prompt")}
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
            edit({ ...router, nodes: [...nodes, { id: unusedName("route", ids), targetRef: DEFAULT_EXECUTOR }] })
          }
        >
          {t("Add route")}
        </button>
      </div>
    </>
  );
}
