// One budget, and how much of it is left. `budgets.ts` says which apply to a request.

import type { TillerError } from "../../../shared/protocol/errors";
import type { SpendCap } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import type { Spend } from "../../../shared/protocol/spend";
import type { Settings } from "../../platform/settings/schema";
import type { Store } from "../../platform/store/store";

/** In a default budget, this many tokens of a model with no known price count as one dollar. */
export const UNPRICED_TOKENS_PER_USD = 200_000;

export type SpendUnit = keyof SpendCap;

export interface Budget {
  /** Identifies the budget. It is the same for all requests that count against it. */
  key: string;
  limit: SpendCap;
  spent: Spend;
  /**
   * Set for a cap that refuses a model with no known price if its limit is in dollars. It names the cap in that error.
   */
  needsPrice?: string;
  /** Tiller chose the limit, and the user can let the work go on past it. */
  isDefault?: boolean;
  /** The error for a request that finds this limit reached. */
  refusal(part: SpendUnit): TillerError;
  /**
   * Only for a budget that no session's log keeps count of. It stores a request's real cost, in the transaction that
   * frees its reservation.
   */
  record?(store: Store, spent: Spend): Promise<unknown>;
}

export function wouldExceed(budget: Budget, spend: Spend): boolean {
  const { tokens = Infinity, usd = Infinity } = budget.limit;
  return spend.tokens > tokens || dollarsOf(budget, spend) > usd;
}

export function exhaustedUnitOf(budget: Budget): SpendUnit | undefined {
  const { tokens = Infinity, usd = Infinity } = budget.limit;
  if (budget.spent.tokens >= tokens) return "tokens";
  return dollarsOf(budget, budget.spent) >= usd ? "usd" : undefined;
}

function dollarsOf({ needsPrice }: Budget, { usd, unpricedTokens }: Spend): number {
  return needsPrice ? usd : usd + unpricedTokens / UNPRICED_TOKENS_PER_USD;
}

export type SpendCaps = NonNullable<Settings["spendCaps"]>;

/** The sessions that a request's cost is charged to. */
export interface Payer {
  /** The session, then those that it works for. It is empty for a request of no session. */
  sessions: SessionState[];
  /** Tiller makes the request unprompted, whatever its session is doing. */
  isAutomated?: boolean;
}

export interface BudgetSource {
  /** It must not read the store: a request to which no budget applies skips the reservation and its transaction. */
  appliesTo(payer: Payer, caps: SpendCaps): boolean;
  /** Runs inside the reservation's transaction, which `store` belongs to. It may throw to refuse the request. */
  list(payer: Payer, caps: SpendCaps, store: Store): Promise<Budget[]>;
}
