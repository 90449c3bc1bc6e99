// A goal keeps a session going until its check passes. Each further turn is a message that the last one left.

import type { goalMethods } from "../../../../shared/features/goals/protocol";
import { isCheckDue, isPursued } from "../../../../shared/features/goals/state";
import type { AgentHooks, Step } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { goalBudgets } from "./budgets";
import { discountDowntime } from "./downtime";
import type { setGoal } from "./methods";
import { goalNotes } from "./notes";
import { goalTurnRules } from "./turn-rules";

export function goals(services: Services): Feature<keyof typeof goalMethods> {
  return {
    name: "goals",
    methods: {
      routes: ["goal/*"],
      table: async () => (await import("../../../../shared/features/goals/protocol")).goalMethods,
      handlers: async () => (await import("./methods")).handlers(services),
    },
    hooks,
    turn: goalTurnRules,
    budgets: goalBudgets,
    recover: () => discountDowntime(services),
  };
}

/** For a session that Tiller itself makes. */
export async function goalSetter(): Promise<typeof setGoal> {
  return (await import("./methods")).setGoal;
}

const hooks: AgentHooks = {
  async prepare(step) {
    if (!(isCheckDue(step.state) || isOutOfTurns(step)) || step.turn.commands.length) return false;
    await (await import("./check")).checkGoal(step);
    return true;
  },
  toolset: () => ({ context: goalNotes }),
  commands: () => [
    {
      name: "goal",
      description: "Keep working until a check passes",
      argumentHint: "objective --check command, or pause, resume, cancel",
      run: async (step, args) => (await import("./command")).runCommand(step, args),
    },
  ],
};

/** An agent's report has woken a goal whose last turn was not checked, as that agent was still at work. */
function isOutOfTurns({ state: { goal }, turn, conversation }: Step): boolean {
  return (
    isPursued(goal) &&
    goal.spent.turns >= (goal.budget.turns ?? Infinity) &&
    !turn.replies &&
    !turn.answered &&
    !conversation.requests.length
  );
}
