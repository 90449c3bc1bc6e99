import * as z from "zod";
import { AgentDefinition } from "../../protocol/agent";
import { ModelRef, Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, OfWorkspace, Path, type MethodTable } from "../../protocol/spec";
import { TurnStatus } from "../../protocol/turn";
import { MAX_TIMER_MS } from "../../util/timers";
import { TaskName } from "./task-name";

export const Team = z
  .strictObject({
    name: TaskName,
    leader: TaskName.describe("The name by which teammates address the leader's session."),
    continuous: z
      .boolean()
      .describe("If true, a message wakes a teammate. Otherwise the message waits for `task/continue`."),
    wakesLeader: z
      .boolean()
      .describe("Set this to false if a program reads the leader's inbox, so that messages do not wake the leader."),
  })
  .meta({ id: "Team" });
export type Team = z.infer<typeof Team>;

export const Task = z
  .object({
    taskId: z.string(),
    parentId: z.string(),
    rootId: z.string(),
    name: z.string(),
    agent: z.string(),
    description: z.string(),
    status: z.enum(["running", "waiting", ...TurnStatus.options]),
    activity: z.string().nullable().describe("The tool call that the task is making."),
    mail: z.number().describe("The number of messages that the task has not read."),
    startedAt: z.number(),
    endedAt: z.number().nullable(),
    usage: Usage.describe("The task's usage, which includes that of its own tasks once they have ended."),
    worktree: z.string().nullable().describe("The path of the task's own worktree, for as long as it has one."),
    error: z.string().nullable(),
  })
  .meta({ id: "Task" });
export type Task = z.infer<typeof Task>;

const Text = z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty");
const OfTask = z.strictObject({ taskId: Id });
const TaskResult = z.object({ task: Task });

export const delegationMethods = {
  "task/start": {
    summary: "Start an agent for a session, in the background. The session gets a message when the agent ends.",
    params: z.strictObject({
      sessionId: Id,
      prompt: Text,
      description: z.string().max(200).optional(),
      agent: Id.optional().describe("The name of an agent from `agent/list`. Default: `general-purpose`."),
      name: TaskName.optional(),
      model: ModelRef.optional(),
      cwd: Path.optional().describe("The folder to work in, which must be inside the session's folder."),
      isolation: z.enum(["worktree"]).optional(),
      quiet: z
        .boolean()
        .optional()
        .describe("If true, the session gets no message when the task ends, because the caller waits for it."),
    }),
    result: TaskResult.extend({
      warnings: z.array(z.string()).describe("The permissions and tools that the agent asked for and did not get."),
    }),
    errors: [
      "readOnly",
      "notFound",
      "alreadyExists",
      "limit",
      "unknownModel",
      "folderMissing",
      "notGitRepository",
      "gitFailed",
      "invalidSettings",
    ],
  },
  "task/list": {
    summary: "List all tasks under a session, or of a project, oldest first. `session/watch` reports when they change.",
    params: z.strictObject({ sessionId: Id.optional(), cwd: Path.optional() }),
    result: z.object({ items: z.array(Task) }),
    errors: ["notFound"],
  },
  "task/wait": {
    summary: "Wait until a task has ended, or until the timeout.",
    params: OfTask.extend({
      timeoutMs: z.int().min(0).max(MAX_TIMER_MS).optional(),
    }),
    result: TaskResult.extend({ text: z.string().describe("The task's last reply.") }),
    errors: ["notFound"],
  },
  "task/stop": {
    summary: "Stop a task and all the tasks under it.",
    params: OfTask,
    result: Nothing,
    errors: ["notFound"],
  },
  "task/message": {
    summary: "Send a message to a task, which reads it between two tool calls. A task that has ended is resumed.",
    params: OfTask.extend({
      text: Text,
      asMail: z
        .boolean()
        .optional()
        .describe("Send the message as mail from the leader, which wakes a teammate only in a continuous team."),
    }),
    result: TaskResult,
    errors: ["notFound"],
  },
  "task/continue": {
    summary: "Have a task process its unread mail. If it has none, nothing happens.",
    params: OfTask,
    result: TaskResult,
    errors: ["notFound"],
  },
  "team/create": {
    summary:
      "Make a session the leader of a team, whose teammates are its tasks. Calling this again changes the team's options.",
    params: Team.partial().required({ name: true }).extend({ sessionId: Id }),
    result: Nothing,
    errors: ["notFound", "readOnly"],
  },
  "agent/list": {
    summary: "List the named agents of a folder: first the project's, then the user's, then the built-in ones.",
    params: OfWorkspace,
    result: z.object({
      items: z.array(AgentDefinition.extend({ source: z.string() })),
      problems: z
        .array(z.string())
        .describe("There is one message for each file that failed to load, and one for each warning."),
    }),
    errors: ["invalidSettings"],
  },
} as const satisfies MethodTable;

export const delegationEvents = {
  "team.updated": z
    .object({ team: Team })
    .describe("The session became the leader of a team, or the team's options changed."),
};

export const delegationStateFields = {
  team: Team.nullable(),
};
