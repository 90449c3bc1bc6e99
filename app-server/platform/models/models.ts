import { TillerError } from "../../../shared/protocol/errors";
import type { Network } from "../network";
import type { Settings } from "../settings/schema";
import type { Documents } from "../store/side-tables";
import { EditorModels } from "./editor-models";
import { MissingKey, type Keys } from "./keys";
import { LearnedRules } from "./learned-rules";
import { rulesOf } from "./profiles";
import { findModel, isTier, providersOf, type Provider } from "./providers";
import type { Reply } from "./reply";
import type { Endpoint, ModelRequest } from "./request";
import { mergeRules } from "./rules";

/** Resolves a model's name to an endpoint, and streams its replies. */
export class Models {
  readonly learned: LearnedRules;
  readonly ofEditors = new EditorModels();

  constructor(
    readonly keys: Keys,
    private readonly network: Network,
    private readonly variables: NodeJS.ProcessEnv,
    documents: Documents,
  ) {
    this.learned = new LearnedRules(documents);
  }

  providers(settings: Settings): Provider[] {
    const offered = this.ofEditors.list().map(({ id }) => id);
    return providersOf(settings, this.variables).map((provider) =>
      provider.api === "editor" ? { ...provider, suggestions: offered } : provider,
    );
  }

  /** The providers that the user has: those that are configured, have a key, or serve the main model or a tier. */
  available(settings: Settings): Provider[] {
    const refs = [settings.model, ...Object.values(settings.tiers ?? {})];
    const named = new Set(refs.map((ref) => ref?.split("/")[0]?.toLowerCase()));
    return this.providers(settings).filter(
      (provider) =>
        this.isSetUp(provider) ||
        named.has(provider.name.toLowerCase()) ||
        (provider.api === "editor" && provider.suggestions.length > 0),
    );
  }

  /** Returns the chosen model, or else the default model of the first provider that has a key. */
  main(settings: Settings): string | null {
    if (settings.model) return settings.model;
    const ready = this.providers(settings).find(
      (provider) => provider.suggestions[0] && this.isSetUp(provider) && this.keys.isReady(provider),
    );
    return ready ? `${ready.name}/${ready.suggestions[0]}` : null;
  }

  /** Null means the main model. */
  find(settings: Settings, ref: string | null): { provider: Provider; model: string } {
    const chosen = ref ?? this.main(settings);
    const named = chosen && isTier(chosen) ? (settings.tiers?.[chosen] ?? this.main(settings)) : chosen;
    if (named) return findModel(named, this.providers(settings));
    throw new TillerError(
      "noModel",
      'There is no API key and no model. Run "Tiller: Set Up a Model" in the editor, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.',
    );
  }

  /** Null means the main model. */
  async endpoint(settings: Settings, ref: string | null, apiKey?: string): Promise<Endpoint> {
    const { provider, model } = this.find(settings, ref);
    return this.endpointAt(settings, provider, model, apiKey);
  }

  /** The provider need not be saved. An empty `apiKey` means that no key is sent. */
  async endpointAt(settings: Settings, provider: Provider, model: string, apiKey?: string): Promise<Endpoint> {
    const { name, api, baseUrl, profile, workspaceId } = provider;
    return {
      ...provider.models?.[model],
      ref: `${name}/${model}`,
      provider: name,
      model,
      api,
      profile,
      rules: mergeRules(rulesOf(profile, model), await this.learned.get({ api, baseUrl, model })),
      baseUrl,
      headers: { ...(workspaceId && { "anthropic-workspace-id": workspaceId }), ...provider.headers },
      apiKeyHeader: provider.apiKeyHeader,
      query: provider.query,
      firstTokenSeconds: provider.firstTokenSeconds,
      silenceSeconds: provider.silenceSeconds,
      apiKey: await this.keys.keyFor(provider, apiKey),
      fetch: await this.network.fetchFor(settings.network),
      ...(await this.routeTo(provider, model, apiKey)),
    };
  }

  /**
   * Both provider SDKs use `Headers`, whose first use makes Node load its `fetch`, in about 15 ms. A new session pays
   * for that, so that the user's first message does not.
   */
  warmUp(): void {
    new Headers();
  }

  /** Returns with a whole reply, or after `signal` aborts. Anything else throws a `ModelError`. */
  async stream(endpoint: Endpoint, request: ModelRequest, reply: Reply, signal: AbortSignal): Promise<void> {
    const { sendRequest } = await import("./send");
    await sendRequest({ endpoint, request, reply, signal }, (lesson) => this.learned.add(endpoint, lesson));
  }

  private isSetUp(provider: Provider): boolean {
    return provider.isConfigured || this.keys.hasKey(provider);
  }

  /** What an endpoint needs beyond an address and a key. */
  private async routeTo(provider: Provider, model: string, apiKey: string | undefined): Promise<Partial<Endpoint>> {
    const { name, api } = provider;
    if (api === "bedrock" || api === "vertex") {
      // A given key replaces the user's credentials on Bedrock. Vertex has no keys, and would send the credentials anyway.
      if (api === "bedrock" ? apiKey === "" : apiKey !== undefined) {
        const next = `To use another address, set providers.${name}.baseUrl.`;
        throw new TillerError("invalidSettings", `Your credentials for ${name} go only to its saved address. ${next}`);
      }
      return (await import("./cloud")).locateInCloud(provider, this.variables);
    }
    if (api !== "editor") return {};
    const offered = this.ofEditors.find(model);
    if (!offered) {
      const next = "Open a window that has it. On the command line, add --attach.";
      const hasArrived = (): boolean => this.ofEditors.find(model) !== undefined;
      throw new MissingKey(name, `No editor window offers the model ${model}. ${next}`, hasArrived);
    }
    const contextWindow = provider.models?.[model]?.contextWindow ?? (offered.model.maxInputTokens || undefined);
    return { askEditor: offered.ask, contextWindow, images: false };
  }
}
