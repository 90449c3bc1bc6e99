// The token budget. Tokens are reserved, and saved as spent, before any call that may spend them. So a crash can
// overcount, but never undercount.

import { isKind } from "../../../protocol/errors";

export interface Budget {
  spent: number;
  /** When the current budget window began. */
  since: number;
}

export interface BudgetLimit {
  tokenBudget: number;
  budgetWindowMs?: number;
}

export function budgetAt(budget: Budget, { budgetWindowMs = Infinity }: BudgetLimit, now: number): Budget {
  return now - budget.since >= budgetWindowMs ? { spent: 0, since: now } : budget;
}

export function tokensLeft(budget: Budget, limit: BudgetLimit, now: number): number {
  return Math.max(0, limit.tokenBudget - budgetAt(budget, limit, now).spent);
}

/**
 * Reserves tokens, and returns a function that replaces the reservation with the real spend. Undefined if the budget is
 * too small.
 */
export function reserve(
  state: { budget: Budget },
  tokens: number,
  limit: BudgetLimit,
  now: number,
): ((later: { budget: Budget }, spent: number) => void) | undefined {
  const { spent, since } = budgetAt(state.budget, limit, now);
  if (spent + tokens > limit.tokenBudget) return undefined;
  state.budget = { spent: spent + tokens, since };
  return ({ budget }, real) => {
    // If the window has renewed meanwhile, the reservation is gone, and only an overrun is charged.
    budget.spent += budget.since === since ? real - tokens : Math.max(0, real - tokens);
  };
}

/**
 * Reads the spend that a host's function reported, as `{tokens}` or `{usage}`. A request that reached no model spent
 * nothing.
 */
export function reportedTokens(result: unknown): number | undefined {
  if (isKind(result, "noModel", "unknownModel", "missingKey", "authentication", "unreachable", "spendCap")) return 0;
  const { tokens, usage } = (result ?? {}) as {
    tokens?: unknown;
    usage?: { inputTokens?: number; outputTokens?: number };
  };
  const amount = tokens ?? (usage && Number(usage.inputTokens) + Number(usage.outputTokens));
  return typeof amount === "number" && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}
