import type { ReactNode } from "react";
import type { TargetRef } from "../../../../shared/features/graphs/definitions";
import { t } from "../../../page/webview/l10n";
import { usePage } from "../store";
import { describeTarget, KINDS } from "../wording";
import { Field } from "./fields";

interface Props {
  label?: string;
  name?: string;
  /** What choosing nothing means. */
  hint?: string;
  only?: TargetRef["kind"];
  value: TargetRef | undefined;
  onChange: (value: TargetRef | undefined) => void;
}

function keyOf(target: TargetRef | undefined): string {
  return target ? JSON.stringify([target.kind, target.config, target.name]) : "";
}

export function ExecutorPicker({
  label = t("Executor"),
  name = "targetRef",
  hint = t("None"),
  only,
  value,
  onChange,
}: Props): ReactNode {
  const offered = usePage((page) => page.targets).filter(({ targetRef }) => !only || targetRef.kind === only);
  const isListed = offered.some(({ targetRef }) => keyOf(targetRef) === keyOf(value));
  const targets: typeof offered = value && !isListed ? [{ targetRef: value }, ...offered] : offered;
  const kinds = [...new Set(targets.map(({ targetRef }) => targetRef.kind))];
  return (
    <Field label={label}>
      <select
        name={name}
        value={keyOf(value)}
        onChange={({ target }) =>
          onChange(targets.find(({ targetRef }) => keyOf(targetRef) === target.value)?.targetRef)
        }
      >
        <option value="">{hint}</option>
        {kinds.map((kind) => (
          <optgroup key={kind} label={kind === "model" ? t("Models") : KINDS[kind].plural}>
            {targets
              .filter(({ targetRef }) => targetRef.kind === kind)
              .map(({ targetRef, disabled }) => (
                <option key={keyOf(targetRef)} value={keyOf(targetRef)} disabled={disabled !== undefined}>
                  {describeTarget(targetRef) + (disabled ? ` (${disabled})` : "")}
                </option>
              ))}
          </optgroup>
        ))}
      </select>
    </Field>
  );
}
