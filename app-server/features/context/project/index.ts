// What the model would otherwise spend its first calls on: the state of git, the top of the tree and the test command.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";

const hooks: AgentHooks = {
  toolset: async (step) => ({ context: await (await import("./notes")).projectNotes(step) }),
};

export function project(): Feature {
  return { name: "project", hooks };
}
