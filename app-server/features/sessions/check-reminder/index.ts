// Reminds the model, once in a turn, if it is about to finish with code that it has changed and not checked.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";

const hooks: AgentHooks = {
  // An agent's changes count for the session that it works for.
  beforeAnswer: async (step) =>
    step.turn.hasWorked && !step.state.lineage ? (await import("./reminder")).remindToCheck(step) : undefined,
};

export function checkReminder(): Feature {
  return { name: "check reminder", hooks };
}
