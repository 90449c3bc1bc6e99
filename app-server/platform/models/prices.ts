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
  const listed = await listedPrice(endpoint, tokens);
  const { price } = endpoint;
  const own =
    price &&
    ((inputTokens - cacheReadTokens - cacheWriteTokens) * price.input +
      cacheReadTokens * (price.cacheRead ?? price.input) +
      cacheWriteTokens * (price.cacheWrite ?? price.input) +
      outputTokens * price.output) /
      MILLION;
  return {
    usage: { ...tokens, costUsd: inputTokens + outputTokens ? (own ?? listed?.cost ?? null) : 0 },
    contextWindow: endpoint.contextWindow ?? listed?.contextWindow ?? null,
  };
}

async function listedPrice(
  { provider, model, baseUrl }: Endpoint,
  tokens: Reply["tokens"],
): Promise<{ cost: number; contextWindow?: number } | undefined> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  // A model's name alone says nothing: the same one is free on a local server.
  const seller =
    findProvider({ providerApiUrl: baseUrl }) ?? findProvider({ providerId: provider.replace(/-chat$/, "") });
  const usage = {
    // The list refuses counts that do not add up, which some servers report.
    input_tokens: Math.max(tokens.inputTokens, tokens.cacheReadTokens + tokens.cacheWriteTokens),
    cache_read_tokens: tokens.cacheReadTokens,
    cache_write_tokens: tokens.cacheWriteTokens,
    output_tokens: tokens.outputTokens,
  };
  const price = seller && calcPrice(usage, model, { providerId: seller.id });
  return price ? { cost: price.total_price, contextWindow: price.model.context_window } : undefined;
}
