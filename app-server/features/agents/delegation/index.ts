// Agents that work for a session. Each is a session itself, and all that passes between them is a message.

import type { AgentDefinition, agentMethods } from "../../../../shared/protocol/agent";
import type { Params } from "../../../../shared/protocol/methods";
import { taskMethods, type Task } from "../../../../shared/protocol/task";
import { foldersOf, rootOf } from "../../../../shared/state/session";
import { asMarkdownText } from "../../../../shared/state/wording";
import { mayUse } from "../../../core/agent/toolset";
import { settle, tell, type Ability, type SlashCommand } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Isolate } from "../../../core/sessions/create";
import { workspaceAt } from "../../../platform/environment/paths";
import { removeIfClean } from "../../workspace/worktrees";
import { allowedOf, loadDefinitions } from "./definitions";
import { listOf, runningTasks } from "./notes";
import type { Commission } from "./start";
import { MAX_DEPTH, taskOf } from "./tasks";
import teamPrompt from "./team-prompt.md";
import { agentTool, sendMessage, taskStop } from "./tools";

export { loadDefinitions };
export { lastReplyOf } from "./tasks";

export function agents(
  services: Services,
  isolate: Isolate,
): { ability: Ability; handlers: Pick<Handlers, keyof typeof taskMethods | keyof typeof agentMethods> } {
  const { log, environments } = services;
  const agent = agentTool(isolate);

  log.addReaction((state, events, batch) =>
    state.lineage || state.tasks.length
      ? import("./reactions").then(({ react }) => react(state, events, batch))
      : undefined,
  );
  // One that ends in order has seen to its worktree before it reports. What fails here stays for the user to remove.
  log.onChange(({ state, events }) => {
    if (
      state.lineage &&
      events.some((event) => event.type === "turn.ended" && ["cancelled", "failed"].includes(event.status))
    )
      removeIfClean(services, state).catch(() => undefined);
  });

  const ability: Ability = {
    async equip(step) {
      const { state, ancestors, environment } = step;
      const line = [state, ...ancestors];
      const mayDelegate = ancestors.length < MAX_DEPTH && line.every((one) => mayUse(one.agent, agent.name));
      if (!mayDelegate) return { tools: [sendMessage] };
      const { items, problems } = await loadDefinitions(services, environment, foldersOf(state), rootOf(state));
      if (!state.lineage) for (const problem of problems) await tell(step, problem);
      const list = listOf(allowedOf(items, line));
      return { tools: [agent, sendMessage, taskStop], source: (now) => [list, ...runningTasks(now)] };
    },

    async afterAnswer(step) {
      if (!step.state.lineage || step.job.state().tasks.length) return;
      await settle(step);
      await removeIfClean(services, step.state, { isTurnEnding: true }).catch(() => undefined);
    },

    commands: () => commands(isolate),
  };

  return {
    ability,
    handlers: {
      ...lazyHandlers(taskMethods, async () => (await import("./methods")).handlers(services, isolate)),
      async "agent/list"(workspace) {
        const { local } = environments;
        const { items, problems } = await loadDefinitions(services, local, await workspaceAt(local, workspace));
        return { items, problems };
      },
    },
  };
}

export async function textOfAgent(agent: AgentDefinition, path: string, before: string): Promise<string> {
  return (await import("./write")).textOfAgent(agent, path, before);
}

/** Starts a task that Tiller itself has defined. */
export async function commission(
  services: Services,
  isolate: Isolate,
  request: Params<"task/start">,
  terms: Commission,
): Promise<Task> {
  const { taskId } = await (await import("./start")).startTask(services, isolate, request, terms);
  return taskOf(await services.log.state(taskId));
}

function commands(isolate: Isolate): SlashCommand[] {
  return [
    {
      name: "agent",
      description: "Start a named agent in the background, or list them",
      argumentHint: "name task",
      async run({ services, environment, state }, args) {
        const [, name, prompt] = /^(\S+)\s+(.+)/s.exec(args) ?? [];
        if (name && prompt) {
          await (
            await import("./start")
          ).startTask(services, isolate, { sessionId: state.sessionId, agent: name, prompt });
          return "";
        }
        const { items, problems } = await loadDefinitions(services, environment, foldersOf(state), rootOf(state));
        const lines = items.map(
          (one) => `- **${asMarkdownText(one.name)}**: ${asMarkdownText(`${one.description} (${one.source})`)}`,
        );
        return [lines.join("\n"), ...problems.map(asMarkdownText), "Start one with `/agent NAME TASK`."].join("\n\n");
      },
    },
    {
      name: "team",
      description: "Split a task among teammates that can write to each other",
      argumentHint: "task",
      expand: (task) => `${teamPrompt.trim()}\n\n${task}`,
    },
  ];
}
