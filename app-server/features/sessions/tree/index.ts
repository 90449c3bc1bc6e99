// The branches of a conversation. They have nothing to do with git's.

import type { treeMethods } from "../../../../shared/features/tree/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";

export function sessionTree(services: Services, createWorktree: CreateWorktree): Feature<keyof typeof treeMethods> {
  return {
    name: "tree",
    methods: {
      routes: ["session/messages", "session/fork", "session/clone", "session/tree", "session/summarise"],
      table: async () => (await import("../../../../shared/features/tree/protocol")).treeMethods,
      handlers: async () => (await import("./methods")).handlers(services, createWorktree),
    },
    hooks: {
      commands: () => [
        {
          name: "session",
          description: "Show the conversation's tree, or fork, clone or label it",
          argumentHint: "tree | fork [N] | clone [N] | label NAME | summarise",
          run: async ({ state }, args) =>
            (await import("./command")).runSessionCommand(services, createWorktree, state, args),
        },
      ],
    },
  };
}
