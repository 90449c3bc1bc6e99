// The agents that work for a program's sessions.

import * as z from "zod";
import type { Task } from "../shared/features/delegation/protocol";
import type { Params } from "../shared/protocol/methods";
import type { Link } from "./link";
import { tool, type Tool } from "./tools";

export type TaskInfo = Task & { id: string };
export type TaskResult = TaskInfo & { text: string };

export class Tasks {
  /** `listen` starts passing a session's approvals to the approver. */
  constructor(
    private readonly link: Link,
    private readonly workDir: string,
    private readonly listen: (sessionId: string) => void,
  ) {}

  /** Lists the tasks of one session, or of the whole project if none is given. */
  async list({ sessionId }: { sessionId?: string } = {}): Promise<TaskInfo[]> {
    const { items } = await this.link.during((client) => client.request("task/list", { sessionId, cwd: this.workDir }));
    return items.map(infoOf);
  }

  async start(request: Params<"task/start">): Promise<TaskInfo> {
    return this.listenTo(await this.link.during((client) => client.request("task/start", request)));
  }

  /** After `timeoutMs` it resolves with the task as it is. */
  async wait(taskId: string, { timeoutMs }: { timeoutMs?: number } = {}): Promise<TaskResult> {
    const { task, text } = await this.link.during((client) => client.request("task/wait", { taskId, timeoutMs }));
    return { ...infoOf(task), text };
  }

  async stop(taskId: string): Promise<TaskResult> {
    await this.link.during((client) => client.request("task/stop", { taskId }));
    return this.wait(taskId);
  }

  async message(taskId: string, text: string, { asMail }: { asMail?: boolean } = {}): Promise<TaskInfo> {
    return this.listenTo(await this.link.during((client) => client.request("task/message", { taskId, text, asMail })));
  }

  async continue(taskId: string): Promise<TaskInfo> {
    return this.listenTo(await this.link.during((client) => client.request("task/continue", { taskId })));
  }

  private listenTo({ task }: { task: Task }): TaskInfo {
    this.listen(task.rootId);
    return infoOf(task);
  }
}

/**
 * A tool like Agent, with a name and description that the program chooses. It cannot run an agent in the background.
 */
export function taskTool(
  tasks: Tasks,
  { name = "Task", description = "Hand a task to another agent, and get its report." } = {},
): Tool {
  const inputSchema = z.object({
    description: z.string().optional(),
    prompt: z.string(),
    subagent_type: z.string().optional(),
  });
  return tool(
    { name, description, inputSchema, readOnly: true },
    async ({ subagent_type: agent, ...request }, { sessionId }) => {
      const { status, text, error } = await tasks.wait(
        (await tasks.start({ ...request, sessionId, agent, quiet: true })).id,
      );
      if (status === "completed") return text;
      throw new Error(`The agent ended with the status ${status}. ${error ?? text}`);
    },
  );
}

export function infoOf(task: Task): TaskInfo {
  return { id: task.taskId, ...task };
}
