import * as z from "zod";
import { TaskName } from "../../../../shared/features/delegation/task-name";
import type { CreateWorktree } from "../../../core/sessions/create";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { defineTool, type Tool } from "../../../core/tools/tool";
import description from "./agent.md";

const AgentCall = z.object({
  description: z.string().optional().describe("3 to 5 words."),
  prompt: z.string().min(1),
  subagent_type: z.string().optional(),
  run_in_background: z.boolean().optional(),
  name: z.string().optional(),
  model: z.string().optional().describe("min, medium or max."),
  cwd: z.string().optional(),
  isolation: z.enum(["worktree"]).optional(),
});

export function agentTool(createWorktree: CreateWorktree): Tool {
  return defineTool({
    name: "Agent",
    alias: "Task",
    description,
    input: AgentCall,
    prepare: (
      { subagent_type: agent, run_in_background: isBackground, name, ...request },
      { services, state, callId },
    ) => ({
      async run() {
        const usable = name?.trim().replace(/\s+/g, "-") || undefined;
        if (usable && !TaskName.safeParse(usable).success)
          return { status: "error", output: "Name it with letters, digits and dashes." };
        const { startTask } = await import("./start");
        await startTask(
          services,
          createWorktree,
          { ...request, sessionId: state.sessionId, agent, name: usable },
          { call: { callId, isBackground } },
        );
        return { output: "", isLogged: true };
      },
    }),
  });
}

export const sendMessage = defineTool({
  name: "SendMessage",
  description: "Write to an agent by name: one of yours, a teammate, or `parent`. One that has ended goes on.",
  input: z.object({ to: z.string(), message: z.string().min(1) }),
  prepare: ({ to, message }, { services, state, callId }) => ({
    async run() {
      await (await import("./mail")).sendMessage(services, state.sessionId, callId, to, message);
      return { output: "", isLogged: true };
    },
  }),
});

export const taskStop = defineTool({
  name: "TaskStop",
  description: "Stop one of your agents, by name.",
  input: z.object({ task_id: z.string() }),
  prepare: ({ task_id: wanted }, { services: { log }, state }) => ({
    async run() {
      const { tasks } = await log.state(state.sessionId);
      const task = tasks.find(({ name, taskId }) => [name.toLowerCase(), taskId].includes(wanted.toLowerCase()));
      if (!task)
        return {
          status: "error",
          output: `It is not running. These are: ${tasks.map(({ name }) => name).join(", ") || "none"}.`,
        };
      await log.append(task.taskId, (now) => stopTurn(now));
      return { output: "Stopped." };
    },
  }),
});
