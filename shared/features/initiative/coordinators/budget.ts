// Tokens are set aside, and saved as spent, before anything that may spend them. A crash then overcounts, and never undercounts.

import { isKind } from "../../../protocol/errors";

export interface Budget {
  spent: number;
  /** When its window began. */
  since: number;
}

export interface Allowance {
  tokenBudget: number;
  budgetWindowMs?: number;
}

export function budgetAt(budget: Budget, { budgetWindowMs = Infinity }: Allowance, now: number): Budget {
  return now - budget.since >= budgetWindowMs ? { spent: 0, since: now } : budget;
}

export function tokensLeft(budget: Budget, allowance: Allowance, now: number): number {
  return Math.max(0, allowance.tokenBudget - budgetAt(budget, allowance, now).spent);
}

/** Returns how to put what was really spent in its place, or nothing if the budget does not cover it. */
export function reserve(
  state: { budget: Budget },
  tokens: number,
  allowance: Allowance,
  now: number,
): ((later: { budget: Budget }, spent: number) => void) | undefined {
  const { spent, since } = budgetAt(state.budget, allowance, now);
  if (spent + tokens > allowance.tokenBudget) return undefined;
  state.budget = { spent: spent + tokens, since };
  return ({ budget }, real) => {
    budget.spent += budget.since === since ? real - tokens : Math.max(0, real - tokens);
  };
}

/** What a host's function says that it spent, as `{tokens}` or `{usage}`. A request that reached no model spent nothing. */
export function tokensIn(result: unknown): number | undefined {
  if (isKind(result, "noModel", "unknownModel", "missingKey", "authentication", "unreachable", "spendCap")) return 0;
  const { tokens, usage } = (result ?? {}) as {
    tokens?: unknown;
    usage?: { inputTokens?: number; outputTokens?: number };
  };
  const amount = tokens ?? (usage && Number(usage.inputTokens) + Number(usage.outputTokens));
  return typeof amount === "number" && Number.isFinite(amount) && amount >= 0 ? amount : undefined;
}
