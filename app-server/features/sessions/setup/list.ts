import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import { tiers } from "../../../../shared/protocol/model";
import type { Models } from "../../../platform/models/models";
import { profileNamed } from "../../../platform/models/profiles";
import type { Provider } from "../../../platform/models/providers";
import type { Settings } from "../../../platform/settings/schema";

/** Programs look these up in the list to learn whether they have a key. */
const ALWAYS_LISTED = ["anthropic", "openai", "openai-chat"];

export function listModels(models: Models, user: Settings): Result<"model/list"> {
  const model = models.main(user);
  const refs = [model, ...Object.values(user.tiers ?? {})];
  const all = models.providers(user).map((provider) => infoOf(models, provider, refs));
  const listed = new Set([...ALWAYS_LISTED, ...models.available(user).map(({ name }) => name)]);
  return {
    model,
    ready: all.some(({ name, ready }) => ready && model?.toLowerCase().startsWith(`${name.toLowerCase()}/`)),
    tiers: model ? Object.fromEntries(tiers.map((tier) => [tier, user.tiers?.[tier] ?? model])) : {},
    providers: all.filter(({ name }) => listed.has(name)),
    presets: all.filter(({ isBuiltIn }) => isBuiltIn),
  };
}

function infoOf({ keys, catalogue }: Models, provider: Provider, refs: (string | null | undefined)[]): ProviderInfo {
  const { name, api, baseUrl, isConfigured, baseUrlEnv, workspaceId, region, project, awsProfile } = provider;
  const builtIn = profileNamed(name);
  const named = refs.flatMap((ref) => (ref?.startsWith(`${name}/`) ? [ref.slice(name.length + 1)] : []));
  const isLocal = Boolean(profileNamed(provider.profile ?? "")?.isLocal);
  return {
    name,
    api,
    baseUrl,
    ready: Boolean(baseUrl) && keys.isReady(provider),
    models: [...new Set([...named, ...Object.keys(provider.models ?? {}), ...catalogue.suggestionsOf(provider)])],
    title: builtIn?.title ?? name,
    isBuiltIn: Boolean(builtIn),
    isConfigured,
    isLocal,
    needsKey: Boolean(provider.needsKey),
    hasKey: keys.hasKey(provider),
    needsAddress: !baseUrlEnv && (Boolean(builtIn?.isLocal) || !builtIn?.baseUrl || baseUrl !== builtIn.baseUrl),
    hasSignIn: Boolean(builtIn?.hasSignIn && provider.needsKey),
    apiKeyEnv: provider.apiKeyEnv || undefined,
    baseUrlEnv,
    keysUrl: builtIn?.keysUrl,
    workspaceId,
    cloud: api === "bedrock" || api === "vertex" ? { region, project, awsProfile } : undefined,
  };
}
