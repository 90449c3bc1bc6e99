import type { ReactNode } from "react";
import type { Condition } from "../../../../shared/features/graphs/definitions";
import { t } from "../../../page/webview/l10n";
import { TESTS } from "../wording";
import { ChoiceField, TextField } from "./fields";

interface Props {
  value: Condition | undefined;
  onChange: (value: Condition | undefined) => void;
}

export function ConditionFields({ value, onChange }: Props): ReactNode {
  return (
    <>
      <ChoiceField
        label={t("Condition on the output")}
        hint={t("Always")}
        choices={TESTS}
        value={value?.test}
        onChange={(test) => onChange(test && { test, text: value?.text ?? "" })}
      />
      {value && (
        <TextField label={t("Text")} value={value.text} onChange={(text = "") => onChange({ ...value, text })} />
      )}
    </>
  );
}
