// `/review`: a separate agent that only reads looks for faults in a change, and leaves them as findings on its lines.

import type { findingMethods } from "../../../../shared/features/findings/protocol";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";

export function findings(services: Services, createWorktree: CreateWorktree): Feature<keyof typeof findingMethods> {
  const hooks: AgentHooks = {
    async toolset({ state, ancestors: [parent] }) {
      const isReviewer = parent?.codeReview?.taskId === state.sessionId;
      return isReviewer ? { tools: [(await import("./tool")).reportFinding] } : {};
    },
    commands: () => [
      {
        name: "review",
        description: "Have a separate agent review the uncommitted changes, a branch, a commit or a pull request",
        argumentHint: "branch, commit or #123, and what to look at",
        run: async (step, args) => (await import("./command")).runReview(step, createWorktree, args),
      },
    ],
  };
  return {
    name: "findings",
    methods: {
      routes: ["finding/*"],
      table: async () => (await import("../../../../shared/features/findings/protocol")).findingMethods,
      handlers: async () => (await import("./methods")).findingHandlers(services),
    },
    hooks,
  };
}
