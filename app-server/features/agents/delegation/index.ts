// Agents that work for a session. Each agent is itself a session, and the two communicate only through messages.

import type { delegationMethods, Task } from "../../../../shared/features/delegation/protocol";
import type { AgentDefinition } from "../../../../shared/protocol/agent";
import type { Params } from "../../../../shared/protocol/methods";
import { foldersOf, rootOf } from "../../../../shared/state/session";
import { asMarkdownText } from "../../../../shared/state/wording";
import { flushHooks, showNotice, type AgentHooks, type SlashCommand } from "../../../core/agent/step";
import { mayUse } from "../../../core/agent/toolset";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import type { Tool } from "../../../core/tools/tool";
import { removeIfClean } from "../../workspace/worktrees";
import { allowedAgentsOf, loadDefinitions } from "./definitions";
import { agentListNote, runningTaskNotes } from "./notes";
import type { TaskOptions } from "./start";
import { MAX_DEPTH, taskOf } from "./tasks";
import teamPrompt from "./team-prompt.md";

const MAX_NOTICES = 5;

export { loadDefinitions };
export { lastReplyOf } from "./tasks";

export function delegation(
  services: Services,
  createWorktree: CreateWorktree,
): Feature<keyof typeof delegationMethods> {
  let agent: Tool | undefined;

  const hooks: AgentHooks = {
    async toolset(step) {
      const { agentTool, sendMessage, taskStop } = await import("./tools");
      agent ??= agentTool(createWorktree);
      const { name } = agent;
      const { state, ancestors, environment } = step;
      const chain = [state, ...ancestors];
      const mayDelegate = ancestors.length < MAX_DEPTH && chain.every((one) => mayUse(one.agent, name));
      if (!mayDelegate) return { tools: [sendMessage] };
      const { items, problems } = await loadDefinitions(services, environment, foldersOf(state), rootOf(state));
      if (!state.lineage) for (const notice of noticesOf(problems)) await showNotice(step, notice);
      const list = agentListNote(allowedAgentsOf(items, chain));
      return { tools: [agent, sendMessage, taskStop], context: (now) => [list, ...runningTaskNotes(now)] };
    },

    async afterAnswer(step) {
      if (!step.state.lineage || step.runner.state().tasks.length) return;
      await flushHooks(step);
      await removeIfClean(services, step.state, { isTurnEnding: true }).catch(() => undefined);
    },

    commands: () => commands(createWorktree),
  };

  return {
    name: "delegation",
    methods: {
      routes: ["agent/*", "task/*", "team/*"],
      table: async () => (await import("../../../../shared/features/delegation/protocol")).delegationMethods,
      handlers: async () => (await import("./methods")).handlers(services, createWorktree),
    },
    hooks,
    kinds: {
      subagent: { pool: "background", readOnlyReason: "This is an agent's sub-session, which can only be read here." },
    },
    react: (state, events, batch) =>
      state.lineage || state.tasks.length
        ? import("./reactions").then(({ react }) => react(state, events, batch))
        : undefined,
    // An agent that completes removes its worktree before it reports. If the removal here fails, the user can do it.
    onChange({ state, events }) {
      const isCutShort = events.some(
        (event) => event.type === "turn.ended" && ["cancelled", "failed"].includes(event.status),
      );
      if (state.lineage && isCutShort) removeIfClean(services, state).catch(() => undefined);
    },
  };
}

/** A folder of agents that were written for another program can have a warning for each, which would bury the chat. */
function noticesOf(problems: string[]): string[] {
  const more = problems.length - MAX_NOTICES;
  if (more <= 1) return problems;
  return [...problems.slice(0, MAX_NOTICES), `Your agents have ${more} more warnings. Send /agent to list them.`];
}

export async function warningsOfAgent(agent: AgentDefinition, agents: string[]): Promise<string[]> {
  return (await import("./warnings")).warningsOf(agent, { agents });
}

export async function textOfAgent(agent: AgentDefinition, path: string, before: string): Promise<string> {
  return (await import("./write")).textOfAgent(agent, path, before);
}

/** Starts a task that another feature has defined, such as a graph's node or a dream. */
export async function startDefinedTask(
  services: Services,
  createWorktree: CreateWorktree,
  request: Params<"task/start">,
  options: TaskOptions,
): Promise<Task> {
  const { taskId } = await (await import("./start")).startTask(services, createWorktree, request, options);
  return taskOf(await services.log.state(taskId));
}

function commands(createWorktree: CreateWorktree): SlashCommand[] {
  return [
    {
      name: "agent",
      description: "Start a named agent in the background, or list them",
      argumentHint: "name task",
      async run({ services, environment, state }, args) {
        const [, name, prompt] = /^(\S+)\s+(.+)/s.exec(args) ?? [];
        if (name && prompt) {
          const { startTask } = await import("./start");
          await startTask(services, createWorktree, { sessionId: state.sessionId, agent: name, prompt });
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
