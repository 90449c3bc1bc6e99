import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import type { Params } from "../../../../shared/protocol/methods";
import type { Api } from "../../../../shared/protocol/model";

/** What the form's fields hold. */
export interface Draft {
  /** Empty for a server that is not in the list. */
  provider: string;
  name: string;
  baseUrl: string;
  api: Api | "";
  apiKey: string;
  workspaceId: string;
  cloud: ProviderInfo["cloud"];
  model: string;
}

const DEFAULT_NAME = "custom";

/** `inUse` is the current model, as `PROVIDER/MODEL`. */
export function draftFor(provider: ProviderInfo | undefined, inUse: string): Draft {
  const prefix = `${provider?.name}/`;
  return {
    provider: provider?.name ?? "",
    name: "",
    baseUrl: provider?.baseUrl ?? "",
    api: provider && !provider.isBuiltIn && provider.api !== "openai-chat" ? provider.api : "",
    apiKey: "",
    workspaceId: provider?.workspaceId ?? "",
    cloud: provider?.cloud,
    model: inUse.startsWith(prefix) ? inUse.slice(prefix.length) : (provider?.models[0] ?? ""),
  };
}

/** Whether the address is not the one that the selected provider has. */
export function hasOtherAddress(draft: Draft, provider: ProviderInfo | undefined): boolean {
  return !provider || (provider.baseUrl !== "" && draft.baseUrl.trim() !== provider.baseUrl);
}

export function choiceOf(draft: Draft, provider?: ProviderInfo): Params<"provider/test"> {
  const ownName = hasOtherAddress(draft, provider) ? draft.name.trim() : "";
  return {
    name: ownName || draft.provider || DEFAULT_NAME,
    ifNameTaken: ownName ? "refuse" : "rename",
    model: draft.model.trim(),
    baseUrl: !provider || provider.needsAddress ? draft.baseUrl : undefined,
    profile: provider?.isBuiltIn ? provider.name : undefined,
    api: draft.api || undefined,
    apiKey: draft.apiKey.trim() || undefined,
    workspaceId: draft.workspaceId.trim() || undefined,
    cloud: draft.cloud,
  };
}
