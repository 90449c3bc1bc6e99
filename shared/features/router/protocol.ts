// The one conversation, its workers, what waits for the user, and the Watchdog.

import * as z from "zod";
import { Approval } from "../../protocol/approval";
import { PauseScope } from "../../protocol/errors";
import { Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "../../protocol/spec";
import { TurnStatus } from "../../protocol/turn";

export const WorkerReport = z.object({
  workerId: z.string(),
  title: z.string(),
  outcome: z
    .enum([...TurnStatus.options, "paused", "offer"])
    .describe("`paused` by the Watchdog or at a budget; a speculation's `offer`."),
  text: z.string().describe("Markdown: the start of its last reply, or what went wrong."),
  hasChanges: z.boolean(),
  pause: PauseScope.optional().describe("The default budget that it has paused at."),
  cause: z.string().optional().describe("The source of the trigger that woke it."),
});
export type WorkerReport = z.infer<typeof WorkerReport>;

export const Worker = z
  .object({
    workerId: z.string().describe("Its session's id."),
    title: z.string(),
    project: z.string(),
    branch: z.string().nullable(),
    status: z.enum(["running", "waiting", "paused", ...TurnStatus.options]),
    hasChanges: z.boolean(),
    threads: z.array(z.string()),
    usage: Usage,
    activeAt: z.number(),
  })
  .meta({ id: "Worker" });
export type Worker = z.infer<typeof Worker>;

export const Need = z
  .object({
    needId: z.string(),
    kind: z.enum([
      "question",
      "approval",
      "key",
      "machine",
      "spend",
      "stuck",
      "action",
      "trigger",
      "review",
      "offer",
      "proposal",
    ]),
    title: z.string().describe("Of the session, or the trigger's source."),
    detail: z.string(),
    project: z.string(),
    since: z.number(),
    sessionId: z.string().optional(),
    approval: Approval.optional(),
    proposalId: z.string().optional(),
    actionId: z.string().optional().describe("For `initiative/review`."),
    triggerId: z.string().optional(),
    isDismissible: z.boolean(),
  })
  .meta({ id: "Need" });
export type Need = z.infer<typeof Need>;

export const routerMethods = {
  "router/open": {
    summary: "The one conversation, which is made if need be. Speak to it as to any session.",
    params: z.strictObject({
      cwd: Path.optional().describe("Where workers start, for a message that names no `cwd`."),
    }),
    result: z.object({ sessionId: z.string() }),
    errors: ["folderMissing", "alreadyExists", "invalidSettings"],
  },
  "worker/start": {
    summary: "Start a worker in a worktree of its own, without asking the Router. It reports to the one conversation.",
    params: z.strictObject({
      cwd: Path,
      title: z.string().trim().min(1).max(200),
      task: z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty"),
    }),
    result: z.object({ worker: Worker }),
    errors: ["folderMissing", "notGitRepository", "gitFailed", "limit", "alreadyExists", "invalidSettings"],
  },
  "worker/list": {
    summary: "Workers that are not archived: first those at work, then the latest. `session/watch` tells of changes.",
    params: z.strictObject({ cwd: Path.optional(), limit: z.int().min(1).max(1000).optional() }),
    result: z.object({ items: z.array(Worker) }),
    errors: [],
  },
  "recall/read": {
    summary: "What the Recall tool gives for an id: text that names the ids of its neighbours.",
    params: z.strictObject({
      id: z.string().min(1).max(400).describe("`worker:ID`, `goal:ID`, `diff:ID`, `thread:ID` or `trigger:ID`."),
      offset: z.int().min(0).optional(),
    }),
    result: z.object({ text: z.string() }),
    errors: ["notFound", "folderMissing", "gitFailed"],
  },
  "need/list": {
    summary: "All that waits for the user in any project: what blocks work first, and within a kind the oldest.",
    params: Nothing,
    result: z.object({ items: z.array(Need) }),
    errors: [],
  },
  "need/dismiss": {
    summary: "Take an item off that list. An offer's worktree is thrown away; a worker's stays.",
    params: z.strictObject({ needId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const routerEvents = {
  "worker.started": z
    .object({ workerId: z.string(), title: z.string(), project: z.string(), cause: WorkerReport.shape.cause })
    .describe("In the Router's log."),
  "worker.reported": WorkerReport.describe("In the Router's log: a worker has come to rest. No model is asked."),
  "need.dismissed": z.object({}).describe("What the session has left for the user no longer waits."),
};

export const routerStateFields = {
  dismissedAt: z.number().describe("When the user last took it off the list of what needs them."),
};
