// One budget, and how much of it is left. `budgets.ts` says which apply to a request.

import type { TillerError } from "../../../shared/protocol/errors";
import type { SpendCap } from "../../../shared/protocol/model";
import type { Spend } from "../../../shared/protocol/spend";

/** The key of the budget that triggers and initiative share. */
export const AUTOMATION = "automation";
/** What a dollar of a default budget allows of a model whose price is unknown. */
export const UNPRICED_TOKENS_PER_USD = 200_000;

export type Part = keyof SpendCap;

export interface Budget {
  /** The same for all requests that count against it. */
  key: string;
  limit: SpendCap;
  spent: Spend;
  /** Of a cap in dollars that cannot bound a model with no known price: its name in that refusal. */
  needsPrice?: string;
  refusal(part: Part): TillerError;
}

export function wouldExceed(budget: Budget, spend: Spend): boolean {
  const { tokens = Infinity, usd = Infinity } = budget.limit;
  return spend.tokens > tokens || dollarsOf(budget, spend) > usd;
}

export function spentPartOf(budget: Budget): Part | undefined {
  const { tokens = Infinity, usd = Infinity } = budget.limit;
  if (budget.spent.tokens >= tokens) return "tokens";
  return dollarsOf(budget, budget.spent) >= usd ? "usd" : undefined;
}

function dollarsOf({ needsPrice }: Budget, { usd, unpricedTokens }: Spend): number {
  return needsPrice ? usd : usd + unpricedTokens / UNPRICED_TOKENS_PER_USD;
}
