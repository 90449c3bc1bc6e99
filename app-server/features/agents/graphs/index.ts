// Graphs, workflows and router definitions: editing them, running them, and the assistants that propose them.

import type { graphMethods } from "../../../../shared/features/graphs/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import type { Drafts } from "./definitions/methods";

export function graphs(services: Services, createWorktree: CreateWorktree): Feature<keyof typeof graphMethods> {
  const drafts: Drafts = new Map();
  return {
    name: "graphs",
    methods: {
      routes: ["definition/*", "run/*", "assistant/*"],
      table: async () => (await import("../../../../shared/features/graphs/protocol")).graphMethods,
      handlers: async () => ({
        ...(await import("./definitions/methods")).handlers(services, drafts),
        ...(await import("./runs/methods")).handlers(services, createWorktree),
        ...(await import("./assistants/methods")).handlers(services, createWorktree),
      }),
    },
    hooks: {
      toolset: async (step) =>
        ["assistant", "manager"].includes(step.state.kind)
          ? { tools: (await import("./assistants/tools")).assistantTools(step, drafts) }
          : {},
      commands: () => [
        {
          name: "run",
          description: "Run a graph, workflow or router, or list them",
          argumentHint: "name task",
          run: async (step, args) => (await import("./runs/execute")).runCommand(step, createWorktree, args),
        },
      ],
    },
    proposalChecks: {
      // What a proposal refers to may have changed since it was filed, though its own file has not.
      definition: async (proposal) =>
        (await import("./definitions/proposal-check")).problemsOfProposal(services, proposal),
    },
  };
}
