import { TillerError } from "../../../shared/protocol/errors";
import type { Api } from "../../../shared/protocol/model";
import type { Network } from "../network";
import type { Settings } from "../settings/schema";
import { explainFailure } from "./failures";
import type { Keys } from "./keys";
import { findModel, isTier, providersOf, type Provider } from "./providers";
import { hasAnswer, Reply } from "./reply";
import type { Adapter, Endpoint, ModelRequest } from "./request";
import { watchForSilence } from "./silence";
import { tokensOfParts, tokensOfRequest } from "./size";

const adapters: Record<Api, () => Promise<Adapter>> = {
  anthropic: async () => (await import("./anthropic")).streamAnthropic,
  openai: async () => (await import("./openai-responses")).streamResponses,
  "openai-chat": async () => (await import("./openai-chat")).streamChat,
};

/** Resolves a model's name to an endpoint, and streams its replies. */
export class Models {
  constructor(
    readonly keys: Keys,
    private readonly network: Network,
    private readonly variables: NodeJS.ProcessEnv,
  ) {}

  providers(settings: Settings): Provider[] {
    return providersOf(settings, this.variables);
  }

  /** Returns the chosen model, or else the default model of the first provider that has a key. */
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

  /** Null means the main model. */
  async endpoint(settings: Settings, ref: string | null, apiKey?: string): Promise<Endpoint> {
    const { provider, model } = this.find(settings, ref);
    const {
      name,
      api,
      baseUrl,
      headers = {},
      models = {},
      apiKeyHeader,
      query,
      firstTokenSeconds,
      silenceSeconds,
    } = provider;
    return {
      ...models[model],
      ref: `${name}/${model}`,
      provider: name,
      model,
      api,
      baseUrl,
      headers,
      apiKeyHeader,
      query,
      firstTokenSeconds,
      silenceSeconds,
      apiKey: apiKey ?? (await this.keys.keyFor(provider)),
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
    const adapter = await adapters[endpoint.api]();
    const silence = watchForSilence(reply, endpoint);
    const either = new AbortController();
    const abort = (): void => either.abort();
    for (const cause of [signal, silence.signal]) cause.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      await adapter(endpoint, request, reply, either.signal);
      // Both SDKs end a stream that closes early without an error.
      if (!reply.stopReason) throw new Error("the stream ended early");
      if (reply.stopReason !== "refusal" && !hasAnswer(reply.parts)) throw new Error("the reply was empty");
    } catch (error) {
      if (!signal.aborted) throw explainFailure(silence.signal.reason ?? error, endpoint);
    } finally {
      silence.stop();
      signal.removeEventListener("abort", abort);
      // A reply that is cut off is still charged for, though its token counts never arrive. Some servers send none at
      // all.
      if (reply.parts.length) {
        reply.tokens.inputTokens ||= tokensOfRequest(request);
        if (reply.tokens.outputTokens <= 1) reply.tokens.outputTokens = tokensOfParts(reply.parts);
      }
    }
  }
}
