import { useId, type InputHTMLAttributes, type ReactNode } from "react";

interface FieldProps extends Omit<InputHTMLAttributes<HTMLInputElement>, "onChange"> {
  label: string;
  /** It stands at the end of the label's line. */
  aside?: ReactNode;
  hint?: ReactNode;
  onChange: (value: string) => void;
}

export function Field({ label, aside, hint, onChange, ...input }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <div className="row">
        <label htmlFor={id}>{label}</label>
        {aside}
      </div>
      <input
        id={id}
        spellCheck={false}
        autoComplete="off"
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={({ target }) => onChange(target.value)}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
