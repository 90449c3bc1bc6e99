import type { Usage } from "../protocol/model";
import type { Spend } from "../protocol/spend";

export const NO_SPEND: Spend = { tokens: 0, usd: 0, unpricedTokens: 0 };

export function spendOf({ inputTokens, outputTokens, costUsd }: Usage): Spend {
  const tokens = inputTokens + outputTokens;
  return { tokens, usd: costUsd ?? 0, unpricedTokens: costUsd === null ? tokens : 0 };
}

export function addSpend(a: Spend, b: Spend): Spend {
  return { tokens: a.tokens + b.tokens, usd: a.usd + b.usd, unpricedTokens: a.unpricedTokens + b.unpricedTokens };
}
