import type { Usage } from "../../../shared/protocol/model";
import type { Reply } from "./reply";
import type { Endpoint } from "./request";

const MILLION = 1_000_000;

/** What a reply cost, from the user's settings or else the built-in price list. An unknown price is null, never 0. */
export async function account(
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

export async function windowOf(endpoint: Endpoint): Promise<number | null> {
  return endpoint.contextWindow ?? (await listingOf(endpoint))?.contextWindow ?? null;
}

export async function hasPrice(endpoint: Endpoint): Promise<boolean> {
  return Boolean(endpoint.price ?? (await listingOf(endpoint)));
}

type Listing = { cost(tokens: Reply["tokens"]): number | undefined; contextWindow?: number };

/** Searching the list takes longer than a step should. */
const listings = new Map<string, Listing | undefined>();

async function listingOf({ provider, model, baseUrl, ref }: Endpoint): Promise<Listing | undefined> {
  const key = `${ref} ${baseUrl}`;
  if (listings.has(key)) return listings.get(key);
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // A model's name alone says nothing: the same one is free on a local server.
  const seller =
    findProvider({ providerApiUrl: baseUrl }) ?? findProvider({ providerId: provider.replace(/-chat$/, "") });
  const found = seller && calcPrice({}, model, { providerId: seller.id });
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
      return calcPrice(usage, model, { provider: { ...seller, models: [found.model] } })?.total_price;
    },
  };
  listings.set(key, listing ?? undefined);
  return listing ?? undefined;
}
