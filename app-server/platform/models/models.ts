import { TillerError } from "../../../shared/protocol/errors";
import type { Network } from "../network";
import type { Settings } from "../settings/schema";
import type { Documents } from "../store/side-tables";
import { Catalogue } from "./catalogue/catalogue";
import { EditorModels } from "./editor-models";
import { MissingKey, type Keys } from "./keys";
import { LearnedRules } from "./learned-rules";
import { rulesOf } from "./profiles";
import { findModel, isTier, providersOf, type Provider } from "./providers";
import type { Reply } from "./reply";
import type { Endpoint, ModelRequest, Server } from "./request";
import { mergeRules } from "./rules";

/** Resolves a model's name to an endpoint, and streams its replies. */
export class Models {
  /** Every step looks its model up, and reading each provider's address takes most of a millisecond. */
  private readonly providersBySettings = new WeakMap<Settings, Provider[]>();
  readonly learned: LearnedRules;
  readonly ofEditors = new EditorModels();
  readonly catalogue: Catalogue;
  /** Whether to look for local servers at addresses that the user has not set. */
  readonly probesUsualPorts: boolean;

  constructor(
    readonly keys: Keys,
    private readonly network: Network,
    private readonly variables: NodeJS.ProcessEnv,
    documents: Documents,
  ) {
    this.learned = new LearnedRules(documents);
    this.catalogue = new Catalogue(documents);
    this.probesUsualPorts = !/^(off|false|no|0)$/i.test(variables.TILLER_FIND_SERVERS?.trim() ?? "");
  }

  providers(settings: Settings): Provider[] {
    const offered = this.ofEditors.list().map(({ id }) => id);
    const providers = this.providersBySettings.get(settings) ?? providersOf(settings, this.variables);
    this.providersBySettings.set(settings, providers);
    return providers.map((provider) => (provider.api === "editor" ? { ...provider, suggestions: offered } : provider));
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

  /** Reads the stored lists of the user's providers, so that `main` and the suggestions keep to what those serve. */
  async loadLists(settings: Settings): Promise<void> {
    for (const provider of this.available(settings)) await this.catalogue.listAt(provider).load();
  }

  /** Returns the chosen model, or else the default model of the first provider that has a key. */
  main(settings: Settings): string | null {
    if (settings.model) return settings.model;
    const ready = this.providers(settings).find(
      (provider) => provider.suggestions[0] && this.isSetUp(provider) && this.keys.isReady(provider),
    );
    return ready ? `${ready.name}/${this.catalogue.suggestionsOf(ready)[0]}` : null;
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
    if (!settings.model && (!ref || isTier(ref))) await this.loadLists(settings);
    const { provider, model } = this.find(settings, ref);
    return this.endpointAt(settings, provider, model, apiKey);
  }

  /** The provider need not be saved. An empty `apiKey` means that no key is sent. */
  async endpointAt(settings: Settings, provider: Provider, model: string, apiKey?: string): Promise<Endpoint> {
    const served = { ...(await this.serverAt(settings, provider, apiKey)), model };
    const route = await this.routeTo(provider, model, apiKey);
    const own = { ...provider.models?.[model], ...(route.contextWindow && { contextWindow: route.contextWindow }) };
    const listed = await this.catalogue.listed(served);
    const rules = mergeRules(rulesOf(provider.profile, model), listed?.rules, await this.learned.get(served));
    const { refresh, url } = settings.priceList ?? {};
    return {
      images: listed?.takesImages,
      ...own,
      ...served,
      ref: `${provider.name}/${model}`,
      rules,
      facts: this.catalogue.factsOf(served, { own, learnedWindow: rules.contextWindow }),
      priceList: { refresh, url: this.variables.TILLER_PRICE_LIST_URL?.trim() || url },
      firstTokenSeconds: provider.firstTokenSeconds,
      silenceSeconds: provider.silenceSeconds,
      ...route,
    };
  }

  async serverAt(settings: Settings, provider: Provider, apiKey?: string): Promise<Server> {
    const { name, api, baseUrl, profile, workspaceId } = provider;
    return {
      provider: name,
      api,
      profile,
      baseUrl,
      headers: { ...(workspaceId && { "anthropic-workspace-id": workspaceId }), ...provider.headers },
      apiKeyHeader: provider.apiKeyHeader,
      query: provider.query,
      apiKey: await this.keys.keyFor(provider, apiKey),
      fetch: await this.network.fetchFor(settings.network),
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
    try {
      await sendRequest({ endpoint, request, reply, signal }, (lesson) => this.learned.add(endpoint, lesson));
    } finally {
      // A user who has stopped the turn must not wait for a local server.
      if (!signal.aborted) this.catalogue.afterRequest(endpoint);
    }
    if (reply.stopReason) this.catalogue.afterReply(endpoint, endpoint.priceList);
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
