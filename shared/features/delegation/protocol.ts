import * as z from "zod";
import { AgentDefinition } from "../../protocol/agent";
import { ModelRef, Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, OfWorkspace, Path, type MethodTable } from "../../protocol/spec";
import { TurnStatus } from "../../protocol/turn";
import { TaskName } from "./task-name";

export const Team = z
  .strictObject({
    name: TaskName,
    leader: TaskName.describe("What its teammates call the session."),
    continuous: z.boolean().describe("Mail wakes a teammate. Otherwise it waits for `task/continue`."),
    wakesLeader: z.boolean().describe("False where a program reads the leader's inbox."),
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
    activity: z.string().nullable().describe("The call that it is making."),
    mail: z.number().describe("Messages that it has not read."),
    startedAt: z.number(),
    endedAt: z.number().nullable(),
    usage: Usage.describe("With that of its own tasks, once they have ended."),
    worktree: z.string().nullable().describe("The path of one of its own, while that is kept."),
    error: z.string().nullable(),
  })
  .meta({ id: "Task" });
export type Task = z.infer<typeof Task>;

const Text = z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty");
const OfTask = z.strictObject({ taskId: Id });
const One = z.object({ task: Task });

export const delegationMethods = {
  "task/start": {
    summary: "Start an agent for a session, in the background. Its end is a message to that session.",
    params: z.strictObject({
      sessionId: Id,
      prompt: Text,
      description: z.string().max(200).optional(),
      agent: Id.optional().describe("From `agent/list`. Default: `general-purpose`."),
      name: TaskName.optional(),
      model: ModelRef.optional(),
      cwd: Path.optional().describe("A folder within the session's."),
      isolation: z.enum(["worktree"]).optional(),
      quiet: z.boolean().optional().describe("Send the session no message: the caller waits for it."),
    }),
    result: One.extend({ warnings: z.array(z.string()).describe("Rights that it asked for and did not get.") }),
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
    summary: "All tasks beneath a session, or of a project, oldest first. `session/watch` tells when they change.",
    params: z.strictObject({ sessionId: Id.optional(), cwd: Path.optional() }),
    result: z.object({ items: z.array(Task) }),
    errors: ["notFound"],
  },
  "task/wait": {
    summary: "Returns when a task has ended, or the time is up.",
    params: OfTask.extend({
      timeoutMs: z
        .int()
        .min(0)
        .max(2 ** 31 - 1)
        .optional(),
    }),
    result: One.extend({ text: z.string().describe("Its last reply.") }),
    errors: ["notFound"],
  },
  "task/stop": {
    summary: "Stop a task and all beneath it.",
    params: OfTask,
    result: Nothing,
    errors: ["notFound"],
  },
  "task/message": {
    summary: "Say something to a task, which reads it at its next tool boundary. One that has ended goes on.",
    params: OfTask.extend({
      text: Text,
      asMail: z.boolean().optional().describe("From the leader: it wakes a teammate only in a continuous team."),
    }),
    result: One,
    errors: ["notFound"],
  },
  "task/continue": {
    summary: "Have a task work through its unread mail. With none, nothing happens.",
    params: OfTask,
    result: One,
    errors: ["notFound"],
  },
  "team/create": {
    summary: "Make a session the leader of a team, whose teammates are its tasks. A repeat changes the terms.",
    params: Team.partial().required({ name: true }).extend({ sessionId: Id }),
    result: Nothing,
    errors: ["notFound", "readOnly"],
  },
  "agent/list": {
    summary: "The named agents of a folder: the project's, the user's, then the built-in ones.",
    params: OfWorkspace,
    result: z.object({
      items: z.array(AgentDefinition.extend({ source: z.string() })),
      problems: z.array(z.string()).describe("Files that did not load."),
    }),
    errors: ["invalidSettings"],
  },
} as const satisfies MethodTable;

export const delegationEvents = {
  "team.updated": z.object({ team: Team }).describe("The session leads a team."),
};

export const delegationStateFields = {
  team: Team.nullable(),
};
