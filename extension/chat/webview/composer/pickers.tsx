import { memo, type ReactNode } from "react";
import type { Effort } from "../../../../shared/protocol/model";
import type { PermissionMode } from "../../../../shared/protocol/permissions";
import { isCoordinator } from "../../../../shared/state/view";
import { MODES } from "../../../../shared/state/wording";
import { EFFORTS, MODE_CHOICES } from "../../../page/webview/choices";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import type { Options } from "../../messages";
import { host } from "../host";
import { attempt, setChat, useChat } from "../store";

/** These two entries of the model list are actions. They start with a space, which no model's name does. */
const OTHER_MODEL = " other";
const SET_UP = " set up";

/** Memoised, so that a keystroke in the composer does not render the pickers again. */
export const Pickers = memo(function Pickers(): ReactNode {
  const session = useChat(({ view }) => view?.state);
  const options = useChat(({ options }) => options);
  const defaults = useChat(({ defaults }) => defaults);
  const chatMode = useChat(({ chatMode }) => chatMode);
  const models = useChat(({ models }) => models);
  const isRouter = session?.kind === "router";
  const isCoder = !session || !isCoordinator(session);
  const mode = session?.permissionMode ?? options.permissionMode ?? chatMode ?? "default";
  const effort = session?.effort ?? options.effort ?? defaults?.effort ?? "default";
  const model = (session ? session.model : options.model) ?? defaults?.model ?? "";
  const offered = (models?.providers ?? []).flatMap(({ name, ready, models }) =>
    ready ? models.map((own) => `${name}/${own}`) : [],
  );

  async function choose(changes: Options): Promise<void> {
    if (session) await host.request("session/update", { sessionId: session.sessionId, ...changes });
    else setChat({ options: { ...options, ...changes } });
  }

  async function chooseModel(value: string): Promise<void> {
    if (value === SET_UP) return setChat({ isSettingUp: true });
    const chosen = value === OTHER_MODEL ? (await host.askForModel())?.trim() : value;
    if (chosen) await choose({ model: chosen });
  }

  return (
    <div className="pickers row">
      {(isRouter || isCoder) && (
        <Picker
          kind="mode"
          label={t("Mode")}
          value={mode}
          shown={isRouter ? t("Workers: {0}", t(MODES[mode][0])) : t(MODES[mode][0])}
          choices={Object.entries(MODE_CHOICES)}
          onChoose={(value) => choose({ permissionMode: value as PermissionMode })}
        />
      )}
      <Picker
        kind="model"
        label={t("Model")}
        value={model}
        shown={
          model
            .split("/")
            .at(-1)
            ?.replace(/^claude-/, "") || t("No model")
        }
        choices={[
          ...[...new Set([model, ...offered])].map((ref): Choice => [ref, ref]),
          [OTHER_MODEL, t("Another model…")],
          [SET_UP, t("Set up a provider…")],
        ]}
        onChoose={chooseModel}
      />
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
  kind: "mode" | "model" | "effort";
  label: string;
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
function Picker({ kind, label, value, icon, shown, choices, onChoose }: PickerProps): ReactNode {
  return (
    <span className={`picker ${kind}`} data-value={value}>
      {icon && <Icon name={icon} />}
      <span className="clipped" aria-hidden>
        {shown}
      </span>
      <Icon name="chevron-down" />
      <select aria-label={label} title={label} value={value} onChange={({ target }) => attempt(onChoose(target.value))}>
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}
