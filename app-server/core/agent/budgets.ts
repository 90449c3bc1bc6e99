// The budgets that apply to a request. The core has the caps of a session and of the day, and features add their own.

import { TillerError } from "../../../shared/protocol/errors";
import type { SpendCap } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import type { Spend } from "../../../shared/protocol/spend";
import { usageSince } from "../../../shared/state/session";
import { addSpend, NO_SPEND, spendOf } from "../../../shared/state/spend";
import type { Store } from "../../platform/store/store";
import type { Services } from "../services";
import { requireSession } from "../sessions/batch";
import { exhaustedUnitOf, type Budget, type BudgetSource, type SpendCaps, type SpendUnit, type Payer } from "./budget";

export function budgetSourcesOf(services: Services): BudgetSource[] {
  return [sessionCaps, ...services.features.budgetSources(), dayCap(services)];
}

/**
 * The user's own limits come first, because resuming past a default budget would be pointless if one of them is reached
 * too.
 */
export async function budgetsOf(
  sources: BudgetSource[],
  payer: Payer,
  caps: SpendCaps,
  store: Store,
): Promise<Budget[]> {
  const all: Budget[] = [];
  for (const source of sources) if (source.appliesTo(payer, caps)) all.push(...(await source.list(payer, caps, store)));
  return [...all.filter(({ isDefault }) => !isDefault), ...all.filter(({ isDefault }) => isDefault)];
}

/** Throws unless some of every budget is left. `unpricedModel` names the request's model if its price is unknown. */
export function requireRemaining(budgets: Budget[], unpricedModel: string | undefined): void {
  for (const budget of budgets) {
    const part = exhaustedUnitOf(budget);
    if (part) throw budget.refusal(part);
    if (!unpricedModel || !budget.needsPrice || budget.limit.usd === undefined) continue;
    throw new TillerError(
      budget.refusal("usd").kind,
      `${budget.needsPrice} is in dollars, and the price of ${unpricedModel} is unknown. Set its price, or cap tokens instead.`,
    );
  }
}

/** Adds the spend of a session's running tasks, which joins the session's own only when each task ends. */
export async function withSpendOfTasks(store: Store, { tasks }: SessionState, own: Partial<Spend>): Promise<Spend> {
  let total = { ...NO_SPEND, ...own };
  for (const { taskId, usageBefore } of tasks) {
    const { state } = await requireSession(store, taskId);
    total = addSpend(total, await withSpendOfTasks(store, state, spendOf(usageSince(state.usage, usageBefore))));
  }
  return total;
}

const sessionCaps: BudgetSource = {
  appliesTo: ({ sessions }, caps) => sessions.some(({ spendCap }) => spendCap ?? caps.session),

  async list({ sessions }, caps, store) {
    const budgets = [];
    for (const state of sessions) {
      const { sessionId, usage, pricedUsd, spendCap } = state;
      const cap = spendCap ?? caps.session;
      if (!cap) continue;
      const spent = await withSpendOfTasks(store, state, {
        tokens: usage.inputTokens + usage.outputTokens,
        usd: pricedUsd,
      });
      const next = `Raise ${spendCap ? "its spendCap" : "spendCaps.session in your settings"} to continue.`;
      budgets.push(capBudget(`session ${sessionId}`, "This session's", cap, spent, next));
    }
    return budgets;
  },
};

function dayCap({ cluster }: Services): BudgetSource {
  const raise = cluster?.isTenant ? "Ask the server's operator to raise it" : "Raise spendCaps.day in your settings";
  return {
    appliesTo: (_, { day }) => Boolean(day),
    async list(_, { day = {} }, store) {
      const spent = { ...NO_SPEND, ...(await store.ledger.today()) };
      return [capBudget("day", "Today's", day, spent, `${raise}, or wait until tomorrow.`)];
    },
  };
}

function capBudget(key: string, whose: string, limit: SpendCap, spent: Spend, next: string): Budget {
  const refusal = (part: SpendUnit): TillerError =>
    new TillerError(
      "spendCap",
      part === "tokens"
        ? `${whose} cap of ${limit.tokens} tokens is reached (${spent.tokens} spent). ${next}`
        : `${whose} cap of $${limit.usd} is reached ($${spent.usd.toFixed(4)} spent). ${next}`,
    );
  return { key, limit, spent, needsPrice: `${whose} cap`, refusal };
}
