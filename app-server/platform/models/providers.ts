import { TillerError } from "../../../shared/protocol/errors";
import { BaseUrl, tiers, type Api } from "../../../shared/protocol/model";
import type { ProviderSettings, Settings } from "../settings/schema";
import { keyVariableOf } from "../settings/search-key";
import { addressOfOllama, readAddress } from "./address";
import { profileAt, profileNamed, PROVIDER_PROFILES, type ProfileName, type ProviderProfile } from "./profiles";

export type Provider = ProviderSettings & {
  name: string;
  api: Api;
  baseUrl: string;
  suggestions: string[];
  /** The kind of server that answers at the address, if that is known. */
  profile: ProfileName | undefined;
  /** The user's settings or variables name it. */
  isConfigured: boolean;
  /** The variable that sets the address, whatever the settings say. */
  baseUrlEnv?: string;
};

/** The built-in providers, and then the user's own. */
export function providersOf(settings: Settings, variables: NodeJS.ProcessEnv): Provider[] {
  const configured = new Map(Object.entries(settings.providers ?? {}));
  return [...new Set([...Object.keys(PROVIDER_PROFILES), ...configured.keys()])].map((name) => {
    const own = configured.get(name) ?? {};
    const builtIn = profileNamed(name);
    if (builtIn) return builtInProvider(name as ProfileName, builtIn, own, variables);
    const address = addressOf(own.baseUrl ?? "", own, "openai-chat");
    const profile = own.profile ?? profileAt(address.baseUrl);
    return { needsKey: Boolean(own.apiKeyEnv), ...own, ...address, name, profile, isConfigured: true, suggestions: [] };
  });
}

/** A text that is no address stays as it is, for `findModel` to report. */
function addressOf(text: string, own: ProviderSettings, usualApi: Api): Pick<Provider, "baseUrl" | "api" | "query"> {
  const api = own.api ?? usualApi;
  // Only the three plain HTTP APIs have addresses that people paste in several forms.
  const address = ["bedrock", "vertex", "editor"].includes(api) ? undefined : readAddress(text, api);
  return {
    baseUrl: address?.baseUrl ?? text,
    api: own.api ?? address?.api ?? usualApi,
    query: address?.query ? { ...own.query, ...address.query } : own.query,
  };
}

/** The environment's address wins over the file's. */
function builtInProvider(
  name: ProfileName,
  builtIn: ProviderProfile,
  own: ProviderSettings,
  variables: NodeJS.ProcessEnv,
): Provider {
  const override = variables[builtIn.baseUrlEnv ?? ""]?.trim();
  const fallback = variables[builtIn.fallbackUrlEnv ?? ""]?.trim();
  const given = override || own.baseUrl || (fallback && name === "ollama" ? addressOfOllama(fallback) : fallback);
  // Azure's older addresses, which name a deployment, do not serve Responses.
  const usualApi = name === "azure" && given?.includes("/deployments/") ? "openai-chat" : builtIn.api;
  const address = addressOf(given || builtIn.baseUrl, own, usualApi);
  const { baseUrl } = address;
  const isUsualAddress = baseUrl === builtIn.baseUrl;
  const detected = isUsualAddress ? undefined : profileAt(baseUrl);
  // At another address, Chat Completions is how local servers are reached, and they have no keys.
  const isKeyless =
    builtIn.isLocal || builtIn.hasOwnSignIn || (builtIn.api === "openai-chat" && !isUsualAddress && detected !== name);
  const usesAuthToken = name === "anthropic" && !variables.ANTHROPIC_API_KEY && variables.ANTHROPIC_AUTH_TOKEN;
  return {
    apiKeyEnv: usesAuthToken ? "ANTHROPIC_AUTH_TOKEN" : builtIn.apiKeyEnv,
    // A command usually prints a short-lived token, which is a bearer token everywhere.
    apiKeyHeader: own.apiKeyCommand ? undefined : builtIn.apiKeyHeader,
    needsKey: !isKeyless || Boolean(own.apiKeyEnv && name !== "openai-chat"),
    workspaceId: name === "anthropic" ? variables.ANTHROPIC_WORKSPACE_ID?.trim() : undefined,
    ...own,
    ...address,
    name,
    isConfigured: Boolean(given) || Object.keys(own).length > 0,
    baseUrlEnv: override ? builtIn.baseUrlEnv : undefined,
    suggestions: builtIn.suggestions,
    profile: own.profile ?? detected ?? (name === "openai-chat" && isUsualAddress ? "openai" : name),
  };
}

export function isTier(ref: string): ref is (typeof tiers)[number] {
  return (tiers as readonly string[]).includes(ref);
}

/** Splits `PROVIDER/MODEL`. The model's own name may hold slashes. */
export function findModel(ref: string, providers: Provider[]): { provider: Provider; model: string } {
  const [name, ...rest] = ref.trim().split("/");
  // The user's own "Ollama" comes after the built-in "ollama", and wins over it.
  const provider = providers.findLast((candidate) => candidate.name.toLowerCase() === name?.toLowerCase());
  const model = rest.join("/");
  if (!provider || !model) {
    const names = providers.map((known) => known.name).join(", ");
    throw new TillerError("unknownModel", `"${ref}" names no model. Write PROVIDER/MODEL, with one of: ${names}.`);
  }
  if (!provider.baseUrl) {
    const next = `Run "Tiller: Set Up a Model", or set providers.${provider.name}.baseUrl.`;
    throw new TillerError("invalidSettings", `${provider.name} has no address. ${next}`);
  }
  if (provider.api !== "editor" && !BaseUrl.safeParse(provider.baseUrl).success) {
    const next = "Give it one such as https://example.com/v1.";
    throw new TillerError("invalidSettings", `The address of ${provider.name} is "${provider.baseUrl}". ${next}`);
  }
  return { provider, model };
}

/**
 * Git sets these for its hooks, and some containers set them too. Each points git at one repository, whatever the
 * folder, so a commit in a session's worktree would go to that repository instead.
 */
const REPOSITORY_VARIABLES = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_COMMON_DIR",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

/**
 * Returns the variables for commands: the server's, without the providers' keys, the server's own secrets, the
 * variables that tie git to one repository, and the variable that makes an editor act as Node.
 */
export function commandVariables(variables: NodeJS.ProcessEnv, settings: Settings): NodeJS.ProcessEnv {
  const keys = [...Object.values<ProviderProfile>(PROVIDER_PROFILES), ...Object.values(settings.providers ?? {})].map(
    ({ apiKeyEnv }) => apiKeyEnv,
  );
  const secrets = Object.values(settings.triggers?.sources ?? {}).map(({ secretEnv }) => secretEnv);
  const hidden = new Set([
    ...keys,
    ...secrets,
    keyVariableOf(settings.webSearch),
    ...REPOSITORY_VARIABLES,
    "ANTHROPIC_AUTH_TOKEN",
    "TILLER_TOKEN",
    "TILLER_DATABASE_URL",
    "PGPASSWORD",
    "ELECTRON_RUN_AS_NODE",
  ]);
  // By this mark, `tiller trigger` knows that one of Tiller's own commands has called it.
  return { ...Object.fromEntries(Object.entries(variables).filter(([name]) => !hidden.has(name))), TILLER_CHILD: "1" };
}
