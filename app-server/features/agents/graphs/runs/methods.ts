// Runs of routers, graphs and workflows. A run is one turn, and its nodes are that session's tasks.

import type { runMethods } from "../../../../../shared/features/graphs/runs";
import { startOf } from "../../../../../shared/state/wording";
import type { Handlers } from "../../../../core/server";
import type { Services } from "../../../../core/services";
import { createSession, type CreateWorktree } from "../../../../core/sessions/create";
import { learnSecretsBeforeLogging } from "../../../../core/sessions/learn-secrets";
import { postMessage } from "../../../../core/sessions/post";
import { Catalog } from "../definitions/catalog";
import { requireRunnable } from "./execute";
import { reportOf } from "./report";

export function handlers(services: Services, createWorktree: CreateWorktree): Pick<Handlers, keyof typeof runMethods> {
  return {
    async "definition/run"({ cwd, input, autoWorktree, ...named }) {
      await learnSecretsBeforeLogging(services, { cwd });
      const catalog = await Catalog.load(services, cwd);
      const { kind, name } = requireRunnable(catalog.require(named), catalog);
      const title = startOf(input ? `${name}: ${input}` : name);
      const { sessionId } = await createSession(services, createWorktree, { cwd, autoWorktree, title });
      const command = { name: "run", arguments: `${kind}:${/\s/.test(name) ? `"${name}"` : name} ${input}` };
      const message = postMessage(services.hosts, {
        source: "user",
        delivery: "queue",
        text: `/run ${command.arguments}`,
        command,
      });
      await services.log.append(sessionId, () => [message]);
      return { sessionId };
    },
    "run/get": async ({ sessionId }) => ({ run: await reportOf(services, sessionId) }),
  };
}
