// A goal keeps a session going until its check passes. Each further turn is a message that the last one left.

import { goalMethods } from "../../../shared/protocol/goal";
import { isCheckDue } from "../../../shared/state/goal";
import type { Ability } from "../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { goalNotes } from "./notes";

export function goalHandlers(services: Services): Pick<Handlers, keyof typeof goalMethods> {
  return lazyHandlers(goalMethods, async () => (await import("./terms")).handlers(services));
}

export const goals: Ability = {
  async prepare(step) {
    if (!isCheckDue(step.state) || step.turn.commands.length) return false;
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
