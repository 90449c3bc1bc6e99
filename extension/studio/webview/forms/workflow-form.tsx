import type { ReactNode } from "react";
import type { Workflow, WorkflowStep } from "../../../../shared/features/graphs/definitions";
import { IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { DEFAULT_EXECUTOR, unusedName } from "../defaults";
import { edit } from "../history";
import { NodeResult } from "../run-state";
import { ConditionFields } from "./condition-fields";
import { ExecutorPicker } from "./executor-picker";
import { ChoiceField, IdField, TextField } from "./fields";

type StepType = NonNullable<WorkflowStep["type"]>;

const TYPES: Record<StepType, string> = {
  run: t("Run"),
  sequence: t("Sequence"),
  parallel: t("Parallel"),
  condition: t("Condition"),
};
const CHILDREN = { sequence: t("One after another"), parallel: t("At the same time"), condition: t("If true") };

function idsOf(steps: WorkflowStep[] = []): string[] {
  return steps.flatMap(({ id, nodes, otherwise }) => [id, ...idsOf(nodes), ...idsOf(otherwise)]);
}

/** Changes a step's type. A run step that becomes a group is kept as the group's first step. */
function withType(step: WorkflowStep, type: StepType, ids: string[]): WorkflowStep {
  const { id, targetRef = DEFAULT_EXECUTOR, prompt, otherwise = [] } = step;
  const nodes = step.nodes ?? [{ id: unusedName("step", ids), targetRef, prompt }];
  if (type === "run") return { id, targetRef: nodes[0]?.targetRef ?? targetRef, prompt: nodes[0]?.prompt };
  if (type === "condition") return { id, type, when: { test: "contains", text: "" }, nodes };
  return { id, type, nodes: [...nodes, ...otherwise] };
}

export function WorkflowForm({ workflow }: { workflow: Workflow }): ReactNode {
  return (
    <>
      <TextField
        label={t("Description")}
        value={workflow.description}
        onChange={(description) => edit({ ...workflow, description })}
      />
      <Steps
        label={t("Steps, one after another")}
        steps={workflow.nodes}
        ids={idsOf(workflow.nodes)}
        onChange={(nodes) => edit({ ...workflow, nodes })}
      />
    </>
  );
}

interface StepsProps {
  label: string;
  steps: WorkflowStep[] | undefined;
  /** The ids of all steps in the workflow. */
  ids: string[];
  onChange: (steps: WorkflowStep[]) => void;
}

function Steps({ label, steps = [], ids, onChange }: StepsProps): ReactNode {
  return (
    <div className="stack" role="group" aria-label={label}>
      <small>{label}</small>
      {steps.map((step, index) => {
        const { id, type = "run" } = step;
        const others = steps.toSpliced(index, 1);
        const change = (changes: Partial<WorkflowStep>): void => onChange(steps.with(index, { ...step, ...changes }));
        const moveBy = (offset: number) => (): void => onChange(others.toSpliced(index + offset, 0, step));
        return (
          <fieldset key={index} className="step stack" data-node={id} aria-label={t("Step {0}", id)}>
            <div className="row">
              <IdField value={id} taken={ids} onChange={(id) => change({ id })} />
              <ChoiceField
                label={t("Type")}
                choices={TYPES}
                value={type}
                onChange={(next = "run") => onChange(steps.with(index, withType(step, next, ids)))}
              />
              {type === "run" && (
                <ExecutorPicker value={step.targetRef} onChange={(targetRef) => change({ targetRef })} />
              )}
              <IconButton icon="arrow-up" label={t("Move up")} disabled={index === 0} onClick={moveBy(-1)} />
              <IconButton
                icon="arrow-down"
                label={t("Move down")}
                disabled={index === others.length}
                onClick={moveBy(1)}
              />
              <IconButton icon="trash" label={t("Remove step")} onClick={() => onChange(others)} />
            </div>
            {type === "condition" && (
              <div className="row">
                <ConditionFields value={step.when} onChange={(when) => change({ when })} />
              </div>
            )}
            {type === "run" ? (
              <TextField label={t("Prompt")} rows={2} value={step.prompt} onChange={(prompt) => change({ prompt })} />
            ) : (
              <Steps label={CHILDREN[type]} steps={step.nodes} ids={ids} onChange={(nodes) => change({ nodes })} />
            )}
            {type === "condition" && (
              <Steps
                label={t("Otherwise")}
                steps={step.otherwise}
                ids={ids}
                onChange={(otherwise) => change({ otherwise })}
              />
            )}
            <NodeResult id={id} />
          </fieldset>
        );
      })}
      <div className="buttons">
        <button onClick={() => onChange([...steps, { id: unusedName("step", ids), targetRef: DEFAULT_EXECUTOR }])}>
          {t("Add step")}
        </button>
      </div>
    </div>
  );
}
