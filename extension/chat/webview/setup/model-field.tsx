import { useRef, useState, type ReactNode } from "react";
import type { ModelInfo } from "../../../../shared/features/catalogue/protocol";
import { describeModel } from "../../../../shared/features/catalogue/wording";
import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import { messageOf } from "../../../../shared/protocol/errors";
import { t, translateMessage } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import { host } from "../host";
import { choiceOf, type Draft } from "./draft";
import { Field } from "./field";

const MAX_SHOWN = 20;

interface Props {
  provider: ProviderInfo | undefined;
  draft: Draft;
  onChange: (changes: Partial<Draft>) => void;
}

/** The model's name, with the provider's own models to pick from once the field has had the focus. */
export function ModelField({ provider, draft, onChange }: Props): ReactNode {
  const [models, setModels] = useState<ModelInfo[]>([]);
  const [problem, setProblem] = useState<string>();
  const lastAsked = useRef<string>(undefined);

  // This never runs while the address is being typed, because the key would go to each half-typed host.
  function load(): void {
    const { baseUrl, api, apiKey, profile, workspaceId } = choiceOf(draft, provider);
    const params = { name: draft.provider || "custom", baseUrl, api, apiKey, profile, workspaceId };
    const asked = JSON.stringify(params);
    if (asked === lastAsked.current || baseUrl === "") return;
    lastAsked.current = asked;
    void host
      .request("provider/models", params)
      .catch((error: unknown) => ({ items: [], problem: messageOf(error) }))
      .then(({ items, problem: reason }) => {
        if (lastAsked.current !== asked) return;
        setModels(items);
        setProblem(items.length ? undefined : reason);
        // The user may start the server and ask again.
        if (reason) lastAsked.current = undefined;
      });
  }

  const typed = draft.model.trim().toLowerCase();
  const chosen = models.find(({ id }) => id.toLowerCase() === typed);
  const isSuggested = provider?.models.includes(draft.model);
  const matches = models.filter(
    ({ id, name }) => chosen ?? (isSuggested || `${id} ${name}`.toLowerCase().includes(typed)),
  );
  const first = matches.slice(0, MAX_SHOWN);
  const shown = !chosen || first.includes(chosen) ? first : [chosen, ...first.slice(0, -1)];
  return (
    <>
      <Field
        label={t("Model")}
        required
        value={draft.model}
        hint={provider?.name === "azure" ? t("Use the name of your deployment.") : problem && translateMessage(problem)}
        aside={
          !models.length &&
          provider?.name !== "azure" && (
            <button type="button" className="link" onClick={load}>
              {t("Show models")}
            </button>
          )
        }
        onFocus={load}
        onChange={(model) => onChange({ model })}
      />
      {shown.length > 0 && (
        <div className="field">
          <div className="model-choices" role="group" aria-label={t("Suggestions")}>
            {shown.map((model) => (
              <button
                key={model.id}
                type="button"
                title={model.name}
                aria-pressed={model === chosen}
                onClick={() => onChange({ model: model.id })}
              >
                <span className="clipped">{model.id}</span>
                <small>{describeModel(model)}</small>
              </button>
            ))}
            {matches.length > shown.length && (
              <small>{t("Type to search {0} more.", matches.length - shown.length)}</small>
            )}
          </div>
          {shown.some(({ price }) => price?.output) && (
            <small>{t("Prices are for a million tokens in and out. ≈ marks an estimate.")}</small>
          )}
        </div>
      )}
      {chosen?.warning && <Problem severity="warning" message={chosen.warning} />}
    </>
  );
}
