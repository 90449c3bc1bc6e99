import { useState, type ReactNode } from "react";
import { ownProviders, providerAt } from "../../../shared/features/setup/providers";
import { messageOf } from "../../../shared/protocol/errors";
import type { Params } from "../../../shared/protocol/methods";
import type { Api } from "../../../shared/protocol/model";
import { Icon } from "../../page/webview/controls";
import { Problem } from "../../page/webview/problem";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, setChat, useChat } from "./store";
import { Logo } from "./welcome";

/** A preset with a `baseUrl` lets the user edit the address, and its server may need no key. */
const PRESETS: { name: string; label: string; baseUrl?: string }[] = [
  { name: "anthropic", label: "Anthropic" },
  { name: "openai", label: "OpenAI" },
  { name: "ollama", label: "Ollama", baseUrl: "http://localhost:11434/v1" },
  { name: "openrouter", label: "OpenRouter", baseUrl: "https://openrouter.ai/api/v1" },
  { name: "custom", label: t("Another compatible server"), baseUrl: "" },
];

const APIS: Record<Api, string> = {
  "openai-chat": "OpenAI Chat Completions",
  openai: "OpenAI Responses",
  anthropic: "Anthropic Messages",
};

export function SetupForm(): ReactNode {
  const models = useChat(({ models }) => models);
  const session = useChat(({ view }) => view?.state);
  const [inUse, ...modelInUse] = (session?.model ?? models?.model ?? "").split("/");
  const providers = models?.providers ?? [];
  const added = ownProviders(providers).filter((own) => !PRESETS.some((preset) => preset.name === own.name));
  const choices = [...PRESETS, ...added.map(({ name, baseUrl }) => ({ name, label: name, baseUrl }))];
  const [typedAddress, setTypedAddress] = useState<string>();
  const [name, setName] = useState(choices.find((preset) => preset.name === inUse)?.name ?? "anthropic");
  const [isTesting, setTesting] = useState(false);
  const [error, setError] = useState<string>();
  const preset = choices.find((candidate) => candidate.name === name);
  const known = providers.find((provider) => provider.name === name);
  const hasAddress = preset?.baseUrl !== undefined;
  const isCompatible = name === "custom" || added.some((own) => own.name === name);
  const address = typedAddress ?? known?.baseUrl;
  const isNew = hasAddress && (!address || providerAt(providers, { name, baseUrl: address }).isNew);

  function keyHint(): string {
    if (isNew) return t("If the server needs one");
    return known?.ready ? t("Keep the current key") : "";
  }

  async function connect(form: HTMLFormElement): Promise<void> {
    const typed = [...new FormData(form)].map(([field, value]) => [field, (value as string).trim() || undefined]);
    const choice = { ...Object.fromEntries(typed), name } as Params<"provider/test">;
    setTesting(true);
    setError(undefined);
    try {
      const model = await host.connectProvider(choice);
      if (session) attempt(host.request("session/update", { sessionId: session.sessionId, model }));
      setChat({ isSettingUp: false, options: {} });
    } catch (failure) {
      setError(messageOf(failure));
    }
    setTesting(false);
  }

  return (
    <form
      className="page setup"
      onSubmit={(event) => {
        event.preventDefault();
        void connect(event.currentTarget);
      }}
    >
      <Logo />
      <h1>{t("Set up a model")}</h1>
      <label>
        {t("Provider")}
        <select
          value={name}
          onChange={({ target }) => {
            setName(target.value);
            setTypedAddress(undefined);
          }}
        >
          {choices.map(({ name, label }) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <fieldset key={name}>
        {hasAddress && (
          <label>
            {t("Address")}
            <input
              name="baseUrl"
              type="url"
              required
              defaultValue={known?.baseUrl ?? preset.baseUrl}
              placeholder="https://example.com/v1"
              onChange={({ target }) => setTypedAddress(target.value.trim())}
            />
          </label>
        )}
        {hasAddress && known && <small>{t("A new address is added as another server, and this one stays.")}</small>}
        {isCompatible && (
          <label>
            API
            <select name="api" defaultValue={known?.api}>
              {Object.entries(APIS).map(([api, label]) => (
                <option key={api} value={api}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        )}
        <label>
          {t("API key")}
          <input
            name="apiKey"
            type="password"
            autoComplete="off"
            required={!hasAddress && !known?.ready}
            placeholder={keyHint()}
          />
        </label>
        <label>
          {t("Model")}
          <input
            name="model"
            required
            spellCheck={false}
            defaultValue={name === inUse ? modelInUse.join("/") : known?.models[0]}
          />
        </label>
      </fieldset>
      {error && <Problem message={error} />}
      <div className="buttons">
        <button className="primary" disabled={isTesting}>
          {isTesting && <Icon name="loading" />} {t("Test and save")}
        </button>
        {(session ?? models?.ready) && (
          <button type="button" onClick={() => setChat({ isSettingUp: false })}>
            {t("Cancel")}
          </button>
        )}
      </div>
      <small>{t("The test sends one short request. The key is kept in the editor's secret storage.")}</small>
    </form>
  );
}
