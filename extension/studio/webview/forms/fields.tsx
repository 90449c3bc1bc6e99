// The controls that the forms are made of. An empty one stands for a field that is left out.

import { useState, type ReactNode } from "react";
import { isComposing } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";

interface FieldProps<T> {
  label: string;
  /** The field's name in the definition, by which "Go to" finds it. */
  name?: string;
  hint?: string;
  value: T | undefined;
  onChange: (value: T | undefined) => void;
}

export function Field({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <label className="field">
      <small>{label}</small>
      {children}
    </label>
  );
}

export function TextField({
  label,
  name,
  hint,
  value = "",
  rows,
  onChange,
}: FieldProps<string> & { rows?: number }): ReactNode {
  const Control = rows ? "textarea" : "input";
  return (
    <Field label={label}>
      <Control
        name={name}
        rows={rows}
        placeholder={hint}
        value={value}
        onChange={({ target }) => onChange(target.value || undefined)}
      />
    </Field>
  );
}

export function NumberField({ label, hint, value, onChange }: FieldProps<number>): ReactNode {
  return (
    <Field label={label}>
      <input
        type="number"
        min={1}
        placeholder={hint}
        value={value ?? ""}
        onChange={({ target }) => onChange(target.value ? target.valueAsNumber : undefined)}
      />
    </Field>
  );
}

/** With a `hint`, the list gets an empty option that has the hint as its label. */
export function ChoiceField<T extends string>({
  label,
  hint,
  value,
  choices,
  onChange,
}: FieldProps<T> & { choices: Record<T, string> }): ReactNode {
  return (
    <Field label={label}>
      <select value={value ?? ""} onChange={({ target }) => onChange((target.value || undefined) as T | undefined)}>
        {hint && <option value="">{hint}</option>}
        {value && !Object.hasOwn(choices, value) && <option>{value}</option>}
        {Object.entries<string>(choices).map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

export function ListField({ label, name, hint, value, onChange }: FieldProps<string[]>): ReactNode {
  // The raw text is kept while the user types, because the parsed list would drop a trailing comma.
  const [typed, setTyped] = useState<string>();
  return (
    <Field label={label}>
      <input
        data-own-undo
        name={name}
        placeholder={value ? t("None") : hint}
        value={typed ?? value?.join(", ") ?? ""}
        onBlur={() => setTyped(undefined)}
        onChange={({ target }) => {
          const items = target.value.split(/[,，、]/).flatMap((item) => item.trim() || []);
          setTyped(target.value);
          onChange(items.length ? items : undefined);
        }}
      />
    </Field>
  );
}

/**
 * An empty or duplicate id is not passed to `onChange`, because references to two equal ids could not be told apart
 * again.
 */
export function IdField({
  value,
  taken,
  onChange,
}: {
  value: string;
  taken: string[];
  onChange: (id: string) => void;
}): ReactNode {
  const [refused, setRefused] = useState<string>();
  return (
    <Field label={refused ? t("Id (already taken)") : t("Id")}>
      <input
        value={refused ?? value}
        aria-invalid={refused !== undefined}
        onBlur={() => setRefused(undefined)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !isComposing(event)) event.currentTarget.blur();
        }}
        onChange={({ target: { value: id } }) => {
          const isFree = id === value || (id !== "" && !taken.includes(id));
          setRefused(isFree ? undefined : id);
          if (isFree) onChange(id);
        }}
      />
    </Field>
  );
}
