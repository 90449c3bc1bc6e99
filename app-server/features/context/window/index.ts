// What fills the model's context, and what has left it: `/context` and the ReadHistory tool.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";

const hooks: AgentHooks = {
  // A compaction has changed the whole request already, so a tool that joins then costs no cached conversation.
  toolset: async ({ conversation }) =>
    conversation.compactions ? { tools: [(await import("./history")).readHistory] } : {},
  commands: () => [
    {
      name: "context",
      description: "Show what fills the model's context, and drop a result from it",
      run: async (step, args) => (await import("./command")).runContextCommand(step, args),
    },
  ],
};

export function contextWindow(): Feature {
  return { name: "context window", hooks };
}
