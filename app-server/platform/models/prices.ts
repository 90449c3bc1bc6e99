import type { Usage } from "../../../shared/protocol/model";
import { costOf } from "./catalogue/rates";
import type { Reply } from "./reply";
import { longestReplyOf, type Endpoint, type ModelRequest } from "./request";
import { tokensOfRequest } from "./size";
import { MAX_SEARCHES, priceOfSearch, TOKENS_PER_SEARCH } from "./web-search";

/** How far a tokenizer may count above our estimate. */
const ESTIMATE_MARGIN = 1.5;

/** What a reply cost, and the window that it was written in. An unknown price is null, never 0. */
export async function priceUsage(
  endpoint: Endpoint,
  tokens: Reply["tokens"],
): Promise<{ usage: Usage; contextWindow: number | null; isWindowEstimate?: true }> {
  const window = await endpoint.facts.window();
  return {
    usage: await usageOf(endpoint, tokens),
    contextWindow: window?.value ?? null,
    ...(window?.isEstimate && { isWindowEstimate: true }),
  };
}

async function usageOf(endpoint: Endpoint, { chargedUsd, searches = 0, ...tokens }: Reply["tokens"]): Promise<Usage> {
  if (!tokens.inputTokens && !tokens.outputTokens) return { ...tokens, costUsd: 0 };
  // Other servers use OpenRouter's field for costs in other units.
  const isCharged = chargedUsd !== undefined && endpoint.profile === "openrouter" && !endpoint.price;
  if (isCharged) return { ...tokens, costUsd: chargedUsd };
  const price = await endpoint.facts.price();
  if (!price) return { ...tokens, costUsd: null };
  const costUsd = costOf(price.value, tokens) + searches * priceOfSearch(endpoint.profile);
  return { ...tokens, costUsd, ...(price.isEstimate && { isEstimate: true }) };
}

/** The most that a request can cost: none of it is in the cache, all is written to it, and the reply is of full length. */
export function worstCaseOf(endpoint: Endpoint, request: ModelRequest): Promise<Usage> {
  const searches = request.searchesWeb ? MAX_SEARCHES : 0;
  const inputTokens = Math.ceil(ESTIMATE_MARGIN * tokensOfRequest(request)) + searches * TOKENS_PER_SEARCH;
  const outputTokens = longestReplyOf(endpoint, request.effort);
  return usageOf(endpoint, { inputTokens, cacheReadTokens: 0, cacheWriteTokens: inputTokens, outputTokens, searches });
}

export async function windowOf(endpoint: Endpoint): Promise<number | null> {
  return (await endpoint.facts.window())?.value ?? null;
}

export async function hasPrice(endpoint: Endpoint): Promise<boolean> {
  return Boolean(await endpoint.facts.price());
}
