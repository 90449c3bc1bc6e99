// The default budgets: one for each goal, one for each worker, and a daily one for everything that triggers and
// initiative start.

import { isGoalInProgress } from "../../../../shared/features/goals/state";
import { SpendPaused, type PauseScope, type TillerError } from "../../../../shared/protocol/errors";
import type { SpendCap } from "../../../../shared/protocol/model";
import type { SessionState } from "../../../../shared/protocol/session";
import type { SessionKind } from "../../../../shared/protocol/session-kind";
import type { Spend } from "../../../../shared/protocol/spend";
import { addSpend } from "../../../../shared/state/spend";
import { shortNumber } from "../../../../shared/state/wording";
import {
  exhaustedUnitOf,
  UNPRICED_TOKENS_PER_USD,
  type Budget,
  type BudgetSource,
  type SpendCaps,
  type SpendUnit,
  type Payer,
} from "../../../core/agent/budget";
import { withSpendOfTasks } from "../../../core/agent/budgets";
import type { Services } from "../../../core/services";
import type { Store } from "../../../platform/store/store";

const DEFAULTS: Record<PauseScope, SpendCap> = { goal: { usd: 10 }, worker: { usd: 10 }, automation: { usd: 20 } };
const AUTOMATED_KINDS: SessionKind[] = ["dispatch", "speculation", "initiative"];

export function defaultBudgets(services: Services): BudgetSource {
  return {
    appliesTo: (payer, caps) => isAutomated(payer) || payer.sessions.some((state) => sessionBudgetOf(state, caps)),

    async list(payer, caps, store) {
      const budgets = [];
      for (const state of payer.sessions) {
        const budget = sessionBudgetOf(state, caps);
        if (!budget) continue;
        const { scope, limit, spent } = budget;
        budgets.push(
          defaultBudget(`${scope} ${state.sessionId}`, scope, limit, await withSpendOfTasks(store, state, spent)),
        );
      }
      return isAutomated(payer) ? [...budgets, await automationBudget(services, store, caps)] : budgets;
    },
  };
}

/** Why triggers and initiative are paused, or undefined if they are not. */
export async function automationPause(services: Services): Promise<string | undefined> {
  const { spendCaps = {} } = (await services.settings.user()).settings;
  const budget = await automationBudget(services, services.store, spendCaps);
  const part = exhaustedUnitOf(budget);
  return part && budget.refusal(part).message;
}

interface SessionBudget {
  scope: "goal" | "worker";
  limit: SpendCap;
  spent: Spend;
}

function sessionBudgetOf(state: SessionState, caps: SpendCaps): SessionBudget | undefined {
  const { spendCap, goal, kind, turn, spentSinceUser } = state;
  /** A cap that the user has set, on this session or on all sessions, replaces the default budget. */
  function unlessCapped(scope: SessionBudget["scope"], spent: Spend): SessionBudget | undefined {
    const limit = spendCap ? undefined : (caps[scope] ?? (caps.session ? undefined : DEFAULTS[scope]));
    return limit && { scope, limit, spent };
  }
  const { tokens, usd } = goal?.budget ?? {};
  const hasOwnLimit = (tokens ?? usd) !== undefined;

  if (isGoalInProgress(goal)) return hasOwnLimit ? undefined : unlessCapped("goal", goal.spentOfDefault);
  // The turn of a goal that was paused or cancelled runs on to its end. It could be just as endless, so it keeps a
  // budget.
  if (turn?.isOfGoal)
    return hasOwnLimit
      ? { scope: "goal", limit: { tokens, usd }, spent: spentSinceUser }
      : unlessCapped("goal", spentSinceUser);
  return kind === "worker" ? unlessCapped("worker", spentSinceUser) : undefined;
}

function isAutomated(payer: Payer): boolean {
  return (
    Boolean(payer.isAutomated) || payer.sessions.some((one) => one.isAutomated || AUTOMATED_KINDS.includes(one.kind))
  );
}

async function automationBudget({ cluster }: Services, store: Store, caps: SpendCaps): Promise<Budget> {
  // The user's own daily cap replaces this budget. A tenant's daily cap does not, since it is the operator's choice and
  // not the tenant's.
  const limit = caps.automation ?? (caps.day && !cluster?.isTenant ? {} : DEFAULTS.automation);
  return {
    ...defaultBudget("automation", "automation", limit, (await store.spending.ofAutomation()).spent),
    record: async ({ spending }, spent) =>
      spending.setOfAutomation(addSpend((await spending.ofAutomation()).spent, spent)),
  };
}

function defaultBudget(key: string, scope: PauseScope, limit: SpendCap, spent: Spend): Budget {
  const { usd = 0, tokens = 0 } = limit;
  function refusal(part: SpendUnit): TillerError {
    const dollars = spent.unpricedTokens
      ? `$${usd}, which is ${shortNumber(usd * UNPRICED_TOKENS_PER_USD)} tokens of a model with no known price`
      : `$${usd}`;
    const amount = part === "tokens" ? `${shortNumber(tokens)} tokens` : dollars;
    const messages: Record<PauseScope, string> = {
      goal: `The goal has paused at its budget of ${amount}.`,
      worker: `The worker has paused at its budget of ${amount}.`,
      automation: `Triggers and initiative have paused at their daily budget of ${amount}.`,
    };
    return new SpendPaused(scope, `${messages[scope]} Resuming allows the same amount again.`);
  }
  return { key, limit, spent, isDefault: true, refusal };
}
