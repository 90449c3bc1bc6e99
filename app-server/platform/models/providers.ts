import { TillerError } from "../../../shared/protocol/errors";
import { BaseUrl, tiers, type Api } from "../../../shared/protocol/model";
import type { ProviderSettings, Settings } from "../settings/schema";

export type Provider = ProviderSettings & { name: string; api: Api; baseUrl: string; suggestions: string[] };

const OPENAI = {
  baseUrl: "https://api.openai.com/v1",
  baseUrlEnv: "OPENAI_BASE_URL",
  apiKeyEnv: "OPENAI_API_KEY",
};

/** The first suggestion is the main model when there is a key and no choice. */
const BUILT_IN: Record<Api, typeof OPENAI & { suggestions: string[] }> = {
  anthropic: {
    baseUrl: "https://api.anthropic.com",
    baseUrlEnv: "ANTHROPIC_BASE_URL",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    suggestions: ["claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"],
  },
  openai: { ...OPENAI, suggestions: ["gpt-5.6-terra", "gpt-5.6-sol", "gpt-5.6-luna"] },
  "openai-chat": { ...OPENAI, suggestions: [] },
};

/** The built-in providers, named after their APIs, and the user's. The environment's address wins over the file's. */
export function providersOf(settings: Settings, variables: NodeJS.ProcessEnv): Provider[] {
  const configured = new Map(Object.entries(settings.providers ?? {}));
  const builtIn = (Object.keys(BUILT_IN) as Api[]).map((name): Provider => {
    const { baseUrlEnv, ...defaults } = BUILT_IN[name];
    const own = configured.get(name);
    const baseUrl = variables[baseUrlEnv] || own?.baseUrl || defaults.baseUrl;
    // Chat Completions at another address is how local servers are reached, and they have no keys.
    const needsKey = name !== "openai-chat" || baseUrl === defaults.baseUrl;
    if (name === "anthropic" && !variables.ANTHROPIC_API_KEY && variables.ANTHROPIC_AUTH_TOKEN)
      defaults.apiKeyEnv = "ANTHROPIC_AUTH_TOKEN";
    return { ...defaults, api: name, needsKey, ...own, name, baseUrl };
  });
  const others = [...configured]
    .filter(([name]) => !Object.hasOwn(BUILT_IN, name))
    .map(([name, own]): Provider => {
      return { api: "openai-chat", baseUrl: "", needsKey: Boolean(own.apiKeyEnv), ...own, name, suggestions: [] };
    });
  return [...builtIn, ...others];
}

export function isTier(ref: string): ref is (typeof tiers)[number] {
  return (tiers as readonly string[]).includes(ref);
}

/** Splits `PROVIDER/MODEL`. The model's own name may hold slashes. */
export function findModel(ref: string, providers: Provider[]): { provider: Provider; model: string } {
  const [name, ...rest] = ref.trim().split("/");
  const provider = providers.find((candidate) => candidate.name.toLowerCase() === name?.toLowerCase());
  const model = rest.join("/");
  if (!provider || !model) {
    const names = providers.map((known) => known.name).join(", ");
    throw new TillerError("unknownModel", `"${ref}" names no model. Write PROVIDER/MODEL, with one of: ${names}.`);
  }
  if (!BaseUrl.safeParse(provider.baseUrl).success) {
    const next = "Give it one that starts with http:// or https://.";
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
  const keys = [...Object.values(BUILT_IN), ...Object.values(settings.providers ?? {})].map(
    ({ apiKeyEnv }) => apiKeyEnv,
  );
  const secrets = Object.values(settings.triggers?.sources ?? {}).map(({ secretEnv }) => secretEnv);
  const hidden = new Set([
    ...keys,
    ...secrets,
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
