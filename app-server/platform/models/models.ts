import { TillerError } from "../../../shared/protocol/errors";
import type { Api } from "../../../shared/protocol/model";
import type { Settings } from "../settings/schema";
import { explainFailure } from "./failures";
import type { Keys } from "./keys";
import { findModel, isTier, providersOf, type Provider } from "./providers";
import { hasSubstance, Reply } from "./reply";
import type { Adapter, Endpoint, ModelRequest } from "./request";

const adapters: Record<Api, () => Promise<Adapter>> = {
  anthropic: async () => (await import("./anthropic")).streamAnthropic,
  openai: async () => (await import("./openai-responses")).streamResponses,
  "openai-chat": async () => (await import("./openai-chat")).streamChat,
};

const TEST_TIMEOUT_MS = 120_000;

/** From a model's name to its reply. */
export class Models {
  constructor(
    readonly keys: Keys,
    private readonly variables: NodeJS.ProcessEnv,
  ) {}

  providers(settings: Settings): Provider[] {
    return providersOf(settings, this.variables);
  }

  /** The chosen model, or else the usual one of the first provider that has a key. */
  main(settings: Settings): string | null {
    if (settings.model) return settings.model;
    const ready = this.providers(settings).find((provider) => provider.suggestions[0] && this.keys.isReady(provider));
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

  async endpoint({ provider, model }: { provider: Provider; model: string }, apiKey?: string): Promise<Endpoint> {
    const { name, api, baseUrl, headers = {}, models = {} } = provider;
    return {
      ...models[model],
      ...{ ref: `${name}/${model}`, provider: name, model, api, baseUrl, headers },
      apiKey: apiKey ?? (await this.keys.keyFor(provider)),
    };
  }

  /** Returns with a whole reply, or after `signal` aborts. Anything else throws a `ModelError`. */
  async stream(endpoint: Endpoint, request: ModelRequest, reply: Reply, signal: AbortSignal): Promise<void> {
    const adapter = await adapters[endpoint.api]();
    try {
      await adapter(endpoint, request, reply, signal);
      // Both SDKs end a stream that closes early without an error.
      if (!reply.stopReason) throw new Error("the stream ended early");
      if (reply.stopReason === "done" && !hasSubstance(reply.parts)) throw new Error("the reply was empty");
    } catch (error) {
      if (signal.aborted) return;
      const failure = explainFailure(error, endpoint);
      if (failure.kind === "authentication") this.keys.expireCommandKeys();
      throw failure;
    }
  }

  async test(endpoint: Endpoint): Promise<void> {
    const request: ModelRequest = {
      system: "This is a connection test.",
      tools: [],
      messages: [{ role: "user", text: "Reply with the word OK." }],
      effort: "default",
      cacheKey: "connection-test",
    };
    const signal = AbortSignal.timeout(TEST_TIMEOUT_MS);
    await this.stream(endpoint, request, new Reply(), signal);
    if (!signal.aborted) return;
    throw new TillerError("unreachable", `${endpoint.provider} did not answer in two minutes. Check its address.`);
  }
}
