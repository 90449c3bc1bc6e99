import type { ReactNode } from "react";
import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import type { Api } from "../../../../shared/protocol/model";
import { t } from "../../../page/webview/l10n";
import { hasOtherAddress, type Draft } from "./draft";
import { Field } from "./field";
import { ModelField } from "./model-field";

const APIS: Partial<Record<Api, string>> = {
  "openai-chat": "OpenAI Chat Completions",
  openai: "OpenAI Responses",
  anthropic: "Anthropic Messages",
};

const WORKSPACE_EXAMPLE = "wrkspc_…";

interface Props {
  /** Undefined for a server that is not in the list. */
  provider: ProviderInfo | undefined;
  draft: Draft;
  onChange: (changes: Partial<Draft>) => void;
}

export function ProviderFields({ needsWorkspace, ...props }: Props & { needsWorkspace: boolean }): ReactNode {
  const { provider, draft, onChange } = props;
  return (
    <fieldset>
      <AddressFields {...props} />
      {draft.cloud && <CloudFields {...props} />}
      {provider?.api !== "vertex" && provider?.api !== "editor" && <KeyField {...props} />}
      {(needsWorkspace || provider?.workspaceId) && (
        <Field
          label={t("Workspace ID")}
          value={draft.workspaceId}
          autoFocus={needsWorkspace}
          placeholder={WORKSPACE_EXAMPLE}
          hint={t("This key needs one. Find it in the Claude Console, under Settings, Workspaces.")}
          onChange={(workspaceId) => onChange({ workspaceId })}
        />
      )}
      <ModelField {...props} />
    </fieldset>
  );
}

function AddressFields({ provider, draft, onChange }: Props): ReactNode {
  if (provider?.baseUrlEnv)
    return <small>{t("{0} sets the address: {1}", provider.baseUrlEnv, provider.baseUrl)}</small>;
  if (provider && !provider.needsAddress) return null;
  const isOther = hasOtherAddress(draft, provider);
  return (
    <>
      <Field
        label={t("Address")}
        required
        value={draft.baseUrl}
        placeholder={provider?.name === "azure" ? "https://NAME.openai.azure.com" : "https://example.com/v1"}
        hint={isOther && provider?.isConfigured && t("A new address is added as another server, and this one stays.")}
        onChange={(baseUrl) => onChange({ baseUrl })}
      />
      <div className="pair" hidden={provider?.isBuiltIn && !isOther}>
        {!provider?.isBuiltIn && (
          <label>
            API
            <select value={draft.api} onChange={({ target }) => onChange({ api: target.value as Draft["api"] })}>
              <option value="">{t("Automatic")}</option>
              {Object.entries(APIS).map(([api, label]) => (
                <option key={api} value={api}>
                  {label}
                </option>
              ))}
            </select>
          </label>
        )}
        {isOther && (
          <Field
            label={t("Name")}
            value={draft.name}
            maxLength={64}
            pattern="\s*[\w.\-]+\s*"
            title={t("Letters, digits, dots, dashes and underscores")}
            placeholder={t("Optional")}
            onChange={(name) => onChange({ name })}
          />
        )}
      </div>
    </>
  );
}

function CloudFields({ provider, draft: { cloud = {} }, onChange }: Props): ReactNode {
  const isBedrock = provider?.api === "bedrock";
  const account = isBedrock ? "awsProfile" : "project";
  return (
    <>
      <div className="pair">
        <Field
          label={isBedrock ? t("AWS profile") : t("Project")}
          value={cloud[account] ?? ""}
          placeholder={t("Automatic")}
          onChange={(value) => onChange({ cloud: { ...cloud, [account]: value } })}
        />
        <Field
          label={t("Region")}
          value={cloud.region ?? ""}
          placeholder={t("Automatic")}
          onChange={(region) => onChange({ cloud: { ...cloud, region } })}
        />
      </div>
      <small>{t("Tiller uses the credentials that {0} has saved.", isBedrock ? "AWS CLI" : "gcloud")}</small>
    </>
  );
}

function KeyField({ provider, draft, onChange }: Props): ReactNode {
  const known = hasOtherAddress(draft, provider) ? undefined : provider;
  const isRequired = Boolean(known?.needsKey && !known.hasKey);
  const whenOptional = draft.cloud ? t("Optional") : t("If the server needs one");
  const placeholder = known?.hasKey ? t("Keep the current key") : whenOptional;
  return (
    <Field
      label={t("API key")}
      type="password"
      required={isRequired}
      value={draft.apiKey}
      placeholder={isRequired ? undefined : placeholder}
      aside={known?.keysUrl && <a href={known.keysUrl}>{t("Get a key")}</a>}
      hint={isRequired && known?.apiKeyEnv && t("Tiller also reads {0}.", known.apiKeyEnv)}
      onChange={(apiKey) => onChange({ apiKey })}
    />
  );
}
