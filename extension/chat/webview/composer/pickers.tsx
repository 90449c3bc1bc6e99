import { memo, type ReactNode } from "react";
import type { Effort } from "../../../../shared/protocol/model";
import type { PermissionMode } from "../../../../shared/protocol/permissions";
import { isCoordinator } from "../../../../shared/state/view";
import { MODES } from "../../../../shared/state/wording";
import { EFFORTS, MODE_CHOICES } from "../../../page/webview/choices";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { attempt, useChat } from "../store";
import { choose, chooseModel, hasMode, modelOf, modeOf } from "./options";

/** Memoised, so that a keystroke in the composer does not render the pickers again. */
export const Pickers = memo(function Pickers(): ReactNode {
  const isRouter = useChat(({ view }) => view?.state.kind === "router");
  const isCoder = useChat(({ view }) => !view || !isCoordinator(view.state));
  const showsMode = useChat(hasMode);
  const mode = useChat(modeOf);
  const model = useChat(modelOf);
  const effort = useChat(
    ({ view, options, defaults }) => view?.state.effort ?? options.effort ?? defaults?.effort ?? "default",
  );
  const shortModel =
    model
      .split("/")
      .at(-1)
      ?.replace(/^claude-/, "") || t("No model");

  return (
    <div className="pickers row">
      {showsMode && (
        <>
          <Picker
            kind="mode"
            label={t("Mode")}
            hint={t("Mode (Shift+Tab)")}
            value={mode}
            shown={isRouter ? t("Workers: {0}", t(MODES[mode][0])) : t(MODES[mode][0])}
            choices={Object.entries(MODE_CHOICES)}
            onChoose={(value) => choose({ permissionMode: value as PermissionMode })}
          />
          <span className="visually-hidden" aria-live="polite">
            {t(MODES[mode][0])}
          </span>
        </>
      )}
      <button
        className="picker model"
        aria-label={t("Model: {0}", shortModel)}
        aria-haspopup="listbox"
        title={model}
        onClick={() => attempt(chooseModel())}
      >
        <span className="clipped">{shortModel}</span>
        <Icon name="chevron-down" />
      </button>
      {isCoder && (
        <Picker
          kind="effort"
          label={t("Effort")}
          value={effort}
          icon="lightbulb"
          shown={EFFORTS[effort]}
          choices={Object.entries(EFFORTS).map(([value, name]) => [value, t("{0} effort", name)])}
          onChoose={(value) => choose({ effort: value as Effort })}
        />
      )}
    </div>
  );
});

type Choice = [value: string, label: string];

interface PickerProps {
  kind: "mode" | "effort";
  label: string;
  hint?: string;
  value: string;
  icon?: string;
  shown: string;
  choices: Choice[];
  onChoose: (value: string) => Promise<void>;
}

/**
 * An invisible native `select` covers a short label. So three pickers fit a narrow sidebar, and their options can still
 * be long.
 */
function Picker({ kind, label, hint = label, value, icon, shown, choices, onChoose }: PickerProps): ReactNode {
  return (
    <span className={`picker ${kind}`} data-value={value}>
      {icon && <Icon name={icon} />}
      <span className="clipped" aria-hidden>
        {shown}
      </span>
      <Icon name="chevron-down" />
      <select aria-label={label} title={hint} value={value} onChange={({ target }) => attempt(onChoose(target.value))}>
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}
