// The budget that the user has given a goal. The default one, for a goal that has none, belongs to the spend feature.

import { isGoalInProgress, spentBudgetReason, spentAt } from "../../../../shared/features/goals/state";
import { TillerError } from "../../../../shared/protocol/errors";
import type { SpendCap } from "../../../../shared/protocol/model";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Spend } from "../../../../shared/protocol/spend";
import type { Budget, BudgetSource } from "../../../core/agent/budget";
import { withSpendOfTasks } from "../../../core/agent/budgets";

export const goalBudgets: BudgetSource = {
  appliesTo: ({ sessions }) => sessions.some(({ goal }) => isGoalInProgress(goal)),

  async list({ sessions }, _caps, store) {
    requireGoalTurns(sessions);
    const budgets = [];
    for (const state of sessions) {
      const { sessionId, goal } = state;
      if (!isGoalInProgress(goal)) continue;
      const { tokens, usd } = goal.budget;
      if ((tokens ?? usd) === undefined) continue;
      budgets.push(goalBudget(`goal ${sessionId}`, { tokens, usd }, await withSpendOfTasks(store, state, goal.spent)));
    }
    return budgets;
  },
};

/** Throws if a goal has used up its turns or its time. Unlike tokens and dollars, a request cannot reserve these. */
function requireGoalTurns(sessions: SessionState[]): void {
  for (const [index, { goal, turn }] of sessions.entries()) {
    if (!isGoalInProgress(goal)) continue;
    const { turns, seconds } = goal.budget;
    // A turn that has already begun may finish.
    const isNewTurn = index === 0 && !turn?.replies;
    const reason = spentBudgetReason({ turns: isNewTurn ? turns : undefined, seconds }, spentAt(goal, Date.now()));
    if (reason) throw new TillerError("goalBudget", reason);
  }
}

function goalBudget(key: string, limit: SpendCap, spent: Spend): Budget {
  const refusal = (): TillerError =>
    new TillerError("goalBudget", spentBudgetReason(limit, { ...spent, turns: 0, seconds: 0 }) ?? "");
  return { key, limit, spent, needsPrice: "The goal's budget", refusal };
}
