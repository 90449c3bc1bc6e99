// The branches of a conversation. They have nothing to do with git's.

import { treeMethods } from "../../../../shared/features/tree/protocol";
import type { Ability } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Isolate } from "../../../core/sessions/create";

export function sessionTree(
  services: Services,
  isolate: Isolate,
): { ability: Ability; handlers: Pick<Handlers, keyof typeof treeMethods> } {
  const command = {
    name: "session",
    description: "Show the conversation's tree, or fork, clone or label it",
    argumentHint: "tree | fork [N] | clone [N] | label NAME | summarise",
  };
  return {
    ability: {
      commands: () => [
        {
          ...command,
          run: async ({ state }, args) => (await import("./command")).runSessionCommand(services, isolate, state, args),
        },
      ],
    },
    handlers: lazyHandlers(treeMethods, async () => {
      const [{ copySession, stableMessages }, { branchesOf, summariseBranches }] = [
        await import("./fork"),
        await import("./branches"),
      ];
      return {
        "session/messages": async ({ sessionId }) => ({ items: await stableMessages(services, sessionId) }),
        "session/fork": (params) => copySession(services, isolate, "fork", params),
        "session/clone": (params) => copySession(services, isolate, "clone", params),
        "session/tree": async ({ sessionId }) => ({ branches: await branchesOf(services, sessionId) }),
        "session/summarise": async ({ sessionId }) => ({ branches: await summariseBranches(services, sessionId) }),
      };
    }),
  };
}
