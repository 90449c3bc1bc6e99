// The entry point `tiller/providers`. A provider only names an API and an address, and the server's adapters send the
// requests.

import { TillerError } from "../shared/protocol/errors";

export interface ProviderOptions {
  /** Tells two providers of the same kind apart. */
  id?: string;
  apiKey?: string;
  /** Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, and then the maker's own. */
  baseUrl?: string;
  headers?: Record<string, string>;
}

const OPENAI = { variable: "OPENAI_BASE_URL", url: "https://api.openai.com/v1" };
const ADDRESSES = {
  openai: OPENAI,
  "openai-chat": OPENAI,
  anthropic: { variable: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com" },
};

export abstract class Provider {
  readonly id: string;
  readonly baseUrl: string;
  readonly headers: Record<string, string> | undefined;
  readonly #apiKey: string | undefined;

  constructor(
    readonly api: "anthropic" | "openai" | "openai-chat",
    usualId: string,
    { id = usualId, apiKey, baseUrl, headers }: ProviderOptions,
  ) {
    this.baseUrl = baseUrl ?? (process.env[ADDRESSES[api].variable] || ADDRESSES[api].url);
    this.id = id;
    this.headers = headers;
    this.#apiKey = apiKey;
  }

  /** This is a method and not a field, so that printing the provider does not print its key. */
  key(): string | undefined {
    return this.#apiKey;
  }
}

export class OpenAIResponsesProvider extends Provider {
  constructor(options: ProviderOptions = {}) {
    super("openai", "openai-responses", options);
  }
}

export class OpenAIChatProvider extends Provider {
  constructor(options: ProviderOptions = {}) {
    super("openai-chat", "openai-chat", options);
  }
}

export class AnthropicProvider extends Provider {
  constructor(options: ProviderOptions = {}) {
    super("anthropic", "anthropic", options);
  }
}

export class ModelRegistry {
  constructor(readonly providers: readonly Provider[] = []) {
    const duplicate = providers.find(({ id }, index) => providers.findIndex((other) => other.id === id) !== index);
    if (duplicate)
      throw new TillerError(
        "invalidParams",
        `Two providers have the id "${duplicate.id}". Give one of them a different id.`,
      );
  }

  get(id: string): Provider {
    const provider = this.providers.find((candidate) => candidate.id === id);
    if (provider) return provider;
    const known = this.providers.map((other) => other.id).join(", ") || "none";
    throw new TillerError("unknownModel", `No provider has the id "${id}". The registry has: ${known}.`);
  }
}
