// A goal keeps a session going until its check passes. Each further turn is a message that the last one left.

import { goalMethods } from "../../../../shared/features/goals/protocol";
import { isCheckDue, isPursued } from "../../../../shared/features/goals/state";
import type { Ability, Step } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { goalNotes } from "./notes";
import type { setGoal } from "./methods";

export { discountDowntime } from "./downtime";

export function goalHandlers(services: Services): Pick<Handlers, keyof typeof goalMethods> {
  return lazyHandlers(goalMethods, async () => (await import("./methods")).handlers(services));
}

/** For a session that Tiller itself makes. */
export async function goalSetter(): Promise<typeof setGoal> {
  return (await import("./methods")).setGoal;
}

export const goals: Ability = {
  async prepare(step) {
    if (!(isCheckDue(step.state) || isOutOfTurns(step)) || step.turn.commands.length) return false;
    await (await import("./check")).checkGoal(step);
    return true;
  },
  equip: () => ({ source: goalNotes }),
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
