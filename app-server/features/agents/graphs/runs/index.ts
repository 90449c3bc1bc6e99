// Runs of routers, graphs and workflows. A run is one turn, and its nodes are that session's tasks.

import type { runMethods } from "../../../../../shared/features/graphs/runs";
import { startOf } from "../../../../../shared/state/wording";
import type { Ability } from "../../../../core/agent/step";
import type { Handlers } from "../../../../core/server";
import type { Services } from "../../../../core/services";
import { createSession, type Isolate } from "../../../../core/sessions/create";
import { post } from "../../../../core/sessions/post";

export function runs(
  services: Services,
  isolate: Isolate,
): { ability: Ability; handlers: Pick<Handlers, keyof typeof runMethods> } {
  return {
    ability: {
      commands: () => [
        {
          name: "run",
          description: "Run a graph, workflow or router, or list them",
          argumentHint: "name task",
          run: async (step, args) => (await import("./execute")).runCommand(step, isolate, args),
        },
      ],
    },
    handlers: {
      async "definition/run"({ cwd, input, autoWorktree, ...named }) {
        const catalog = await (await import("../definitions/catalog")).Catalog.load(services, cwd);
        const { kind, name } = (await import("./execute")).runnable(catalog.require(named), catalog);
        const title = startOf(input ? `${name}: ${input}` : name);
        const { sessionId } = await createSession(services, isolate, { cwd, autoWorktree, title });
        const command = { name: "run", arguments: `${kind}:${/\s/.test(name) ? `"${name}"` : name} ${input}` };
        const message = post(services.hosts, {
          source: "user",
          delivery: "queue",
          text: `/run ${command.arguments}`,
          command,
        });
        await services.log.append(sessionId, () => [message]);
        return { sessionId };
      },
      "run/get": async ({ sessionId }) => ({ run: await (await import("./report")).reportOf(services, sessionId) }),
    },
  };
}
