import type { Usage } from "../../../shared/protocol/model";
import type { Reply } from "./reply";
import { longestReplyOf, type Endpoint, type ModelRequest } from "./request";
import { tokensOfRequest } from "./size";

const MILLION = 1_000_000;
/** How far a tokenizer may count above our estimate. */
const ESTIMATE_MARGIN = 1.5;

/** What a reply cost, from the user's settings or else the built-in price list. An unknown price is null, never 0. */
export async function priceUsage(
  endpoint: Endpoint,
  tokens: Reply["tokens"],
): Promise<{ usage: Usage; contextWindow: number | null }> {
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = tokens;
  const listed = await listingOf(endpoint);
  const { price } = endpoint;
  const own =
    price &&
    ((inputTokens - cacheReadTokens - cacheWriteTokens) * price.input +
      cacheReadTokens * (price.cacheRead ?? price.input) +
      cacheWriteTokens * (price.cacheWrite ?? price.input) +
      outputTokens * price.output) /
      MILLION;
  return {
    usage: { ...tokens, costUsd: inputTokens + outputTokens ? (own ?? listed?.cost(tokens) ?? null) : 0 },
    contextWindow: await windowOf(endpoint),
  };
}

/** The most that a request can cost: none of it is in the cache, all is written to it, and the reply is of full length. */
export async function worstCaseOf(endpoint: Endpoint, request: ModelRequest): Promise<Usage> {
  const inputTokens = Math.ceil(ESTIMATE_MARGIN * tokensOfRequest(request));
  const outputTokens = longestReplyOf(endpoint, request.effort);
  return (await priceUsage(endpoint, { inputTokens, cacheReadTokens: 0, cacheWriteTokens: inputTokens, outputTokens }))
    .usage;
}

export async function windowOf(endpoint: Endpoint): Promise<number | null> {
  return endpoint.contextWindow ?? endpoint.rules.contextWindow ?? (await listingOf(endpoint))?.contextWindow ?? null;
}

export async function hasPrice(endpoint: Endpoint): Promise<boolean> {
  return Boolean(endpoint.price ?? (await listingOf(endpoint)));
}

type Listing = { cost(tokens: Reply["tokens"]): number | undefined; contextWindow?: number };

/** A cache, because searching the price list takes longer than a step should. */
const listings = new Map<string, Listing | undefined>();

async function listingOf({ provider, model, baseUrl, ref }: Endpoint): Promise<Listing | undefined> {
  const key = `${ref} ${baseUrl}`;
  if (listings.has(key)) return listings.get(key);
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // The price depends on the provider as well as the model, since the same model is free on a local server.
  const listedProvider =
    findProvider({ providerApiUrl: baseUrl }) ?? findProvider({ providerId: provider.replace(/-chat$/, "") });
  const found = listedProvider && calcPrice({}, model, { providerId: listedProvider.id });
  const listing = found && {
    contextWindow: found.model.context_window,
    cost({ inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens }: Reply["tokens"]) {
      const usage = {
        // The list refuses counts that do not add up, which some servers report.
        input_tokens: Math.max(inputTokens, cacheReadTokens + cacheWriteTokens),
        cache_read_tokens: cacheReadTokens,
        cache_write_tokens: cacheWriteTokens,
        output_tokens: outputTokens,
      };
      return calcPrice(usage, model, { provider: { ...listedProvider, models: [found.model] } })?.total_price;
    },
  };
  listings.set(key, listing ?? undefined);
  return listing ?? undefined;
}
