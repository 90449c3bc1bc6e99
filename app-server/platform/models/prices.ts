import type { Usage } from "../../../shared/protocol/model";
import { costOf } from "./catalogue/rates";
import type { Reply } from "./reply";
import { longestReplyOf, type Endpoint, type ModelRequest } from "./request";
import { tokensOfRequest } from "./size";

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

async function usageOf(endpoint: Endpoint, { chargedUsd, ...tokens }: Reply["tokens"]): Promise<Usage> {
  if (!tokens.inputTokens && !tokens.outputTokens) return { ...tokens, costUsd: 0 };
  // Other servers use OpenRouter's field for costs in other units.
  const isCharged = chargedUsd !== undefined && endpoint.profile === "openrouter" && !endpoint.price;
  if (isCharged) return { ...tokens, costUsd: chargedUsd };
  const price = await endpoint.facts.price();
  if (!price) return { ...tokens, costUsd: null };
  return { ...tokens, costUsd: costOf(price.value, tokens), ...(price.isEstimate && { isEstimate: true }) };
}

/** The most that a request can cost: none of it is in the cache, all is written to it, and the reply is of full length. */
export function worstCaseOf(endpoint: Endpoint, request: ModelRequest): Promise<Usage> {
  const inputTokens = Math.ceil(ESTIMATE_MARGIN * tokensOfRequest(request));
  const outputTokens = longestReplyOf(endpoint, request.effort);
  return usageOf(endpoint, { inputTokens, cacheReadTokens: 0, cacheWriteTokens: inputTokens, outputTokens });
}

export async function windowOf(endpoint: Endpoint): Promise<number | null> {
  return (await endpoint.facts.window())?.value ?? null;
}

export async function hasPrice(endpoint: Endpoint): Promise<boolean> {
  return Boolean(await endpoint.facts.price());
}
