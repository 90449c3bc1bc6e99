// The Router's session, its workers, and the Needs You list of everything that waits for the user.

import * as z from "zod";
import { Approval } from "../../protocol/approval";
import { PauseScope } from "../../protocol/errors";
import { Usage } from "../../protocol/model";
import { confirm, Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "../../protocol/spec";
import { TaskRef } from "../../protocol/task";
import { TurnStatus } from "../../protocol/turn";
import { ProjectCheck, TaskResult } from "../checks/protocol";
import { MAX_LANDING_TASKS } from "../landing/protocol";
import { TrashEntry } from "../worktrees/trash";

/** The most attempts that one task can have, over all of its models. */
export const MAX_ATTEMPTS = 8;
/** The most tasks that one task can wait for. */
export const MAX_AWAITED = 20;

const Wait = z
  .object({
    after: z.array(TaskRef).describe("All the tasks that it was told to wait for."),
    unfinished: z.array(TaskRef).describe("Those that it still waits for."),
    problem: z.string().optional().describe("Why it will not start by itself, so that it needs the user."),
  })
  .meta({ id: "Wait" });
export type Wait = z.infer<typeof Wait>;

export const WorkerReport = z.object({
  workerId: z.string(),
  title: z.string(),
  outcome: z
    .enum([...TurnStatus.options, "paused", "offer"])
    .describe(
      "`paused` means that the Watchdog or a budget paused the worker. `offer` is a fix that a speculation offers.",
    ),
  result: TaskResult.optional().describe(
    "With `needsInput` the outcome is `paused`, and with `notDone` it is `failed`.",
  ),
  text: z.string().describe("The start of the worker's last reply, or what went wrong, as Markdown."),
  hasChanges: z.boolean(),
  pause: PauseScope.optional().describe("The default budget at which the worker has paused."),
  cause: z.string().optional().describe("The source of the trigger that woke the worker."),
});
export type WorkerReport = z.infer<typeof WorkerReport>;

export const Worker = z
  .object({
    workerId: z.string().describe("The id of the worker's session."),
    title: z.string(),
    project: z.string(),
    branch: z.string().nullable(),
    status: z
      .enum(["running", "waiting", "paused", ...TurnStatus.options, "queued"])
      .describe("A `waiting` worker waits for the user, and a `queued` one for other workers."),
    groupId: z.string().optional().describe("Workers with the same id are attempts at one task."),
    result: WorkerReport.shape.result,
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
      "suggestion",
      "check",
      "review",
      "offer",
      "proposal",
    ]),
    title: z.string().describe("The session's title, or the name of the trigger's source."),
    detail: z.string(),
    project: z.string(),
    since: z.number(),
    sessionId: z.string().optional(),
    approval: Approval.optional(),
    check: ProjectCheck.optional().describe("The check to confirm with `check/set`."),
    proposalId: z.string().optional(),
    actionId: z.string().optional().describe("The id to pass to `initiative/review`."),
    suggestionId: z.string().optional().describe("The id of initiative's question, to pass to `initiative/respond`."),
    triggerId: z.string().optional(),
    isDismissible: z.boolean(),
  })
  .meta({ id: "Need" });
export type Need = z.infer<typeof Need>;

export const routerMethods = {
  "router/open": {
    summary: "Get the Router's session, which is created if needed. Send it messages as you would to any session.",
    params: z.strictObject({
      cwd: Path.optional().describe("The folder where workers start, if a message names no `cwd`."),
    }),
    result: z.object({ sessionId: z.string() }),
    errors: ["folderMissing", "alreadyExists", "invalidSettings"],
  },
  "worker/start": {
    summary:
      "Start a worker in its own worktree, without asking the Router. The worker reports to the Router's session.",
    params: z.strictObject({
      cwd: Path,
      title: z.string().trim().min(1).max(200),
      task: z.string().max(MAX_MESSAGE_CHARACTERS).regex(/\S/, "it is empty"),
      after: z
        .array(z.string().min(1).max(300))
        .max(MAX_AWAITED)
        .optional()
        .describe("The ids or titles of workers. It waits until they are done, and starts from their changes."),
      models: z
        .array(z.string().trim().min(1).max(200))
        .min(1)
        .max(MAX_ATTEMPTS)
        .optional()
        .describe("The models or tiers that each attempt the task. Default: the `max` tier."),
      attempts: z
        .int()
        .min(1)
        .max(MAX_ATTEMPTS)
        .optional()
        .describe(`How often each model attempts the task. There can be ${MAX_ATTEMPTS} attempts in all.`),
    }),
    result: z.object({
      worker: Worker.describe("The first of `workers`."),
      workers: z.array(Worker).describe("There is one for each attempt."),
    }),
    errors: [
      "folderMissing",
      "notGitRepository",
      "gitFailed",
      "limit",
      "alreadyExists",
      "invalidSettings",
      "notFound",
      "unknownModel",
      "noModel",
    ],
  },
  "worker/startNow": {
    summary:
      "Start a worker that waits for others, with the changes of those that have ended. `turn/cancel` stops it instead.",
    params: z.strictObject({ sessionId: Id }),
    result: z.object({ worker: Worker }),
    errors: ["notFound"],
  },
  "worker/drop": {
    summary:
      "Drop tasks, which may also be chats in worktrees: stop them, archive them, and move their work to the trash.",
    params: z.strictObject({ sessionIds: z.array(Id).min(1).max(MAX_LANDING_TASKS), confirm }),
    result: z.object({ trashed: z.array(TrashEntry) }),
    errors: ["notFound", "noWorktree", "conflict", "confirmationRequired", "gitFailed"],
  },
  "worker/list": {
    summary:
      "List the workers that are not archived: first the active ones, then the latest. `session/watch` reports changes.",
    params: z.strictObject({ cwd: Path.optional(), limit: z.int().min(1).max(1000).optional() }),
    result: z.object({ items: z.array(Worker) }),
    errors: [],
  },
  "recall/read": {
    summary: "Get the text that the Recall tool returns for an id. The text names the ids of related items.",
    params: z.strictObject({
      id: z
        .string()
        .min(1)
        .max(400)
        .describe("The id has the form `worker:ID`, `goal:ID`, `diff:ID`, `thread:ID` or `trigger:ID`."),
      offset: z.int().min(0).optional(),
    }),
    result: z.object({ text: z.string() }),
    errors: ["notFound", "folderMissing", "gitFailed"],
  },
  "need/list": {
    summary:
      "List everything that waits for the user in any project. Items that block work come first, and within a kind the oldest comes first.",
    params: Nothing,
    result: z.object({ items: z.array(Need) }),
    errors: [],
  },
  "need/dismiss": {
    summary: "Remove an item from `need/list`. The worktree of an offer is removed, and that of a worker is kept.",
    params: z.strictObject({ needId: Id }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved", "unavailable"],
  },
} as const satisfies MethodTable;

export const routerEvents = {
  "worker.started": z
    .object({
      workerId: z.string(),
      title: z.string(),
      project: z.string(),
      cause: WorkerReport.shape.cause,
      groupId: Worker.shape.groupId,
      after: Wait.shape.after.optional(),
    })
    .describe("A worker was started. This is logged in the Router's session."),
  "worker.reported": WorkerReport.describe(
    "A worker has stopped working, and reports its outcome without a model request. This is logged in the Router's session.",
  ),
  "worker.waiting": z
    .object({ wait: Wait.nullable().describe("This is null once the wait is over.") })
    .describe("The worker waits for other workers before it starts."),
  "worker.awaited": z.object({ by: z.string() }).describe("Another worker waits for this one."),
  "worker.dropped": z
    .object({ chosen: TaskRef.optional().describe("The attempt that the user has taken instead.") })
    .describe("The task was dropped. It is stopped and archived, and its work goes to the trash."),
  "need.dismissed": z.object({}).describe("The user dismissed the session's item in Needs You."),
};

export const routerStateFields = {
  wait: Wait.nullable().describe("This is set while the worker waits for other workers."),
  awaitedBy: z.array(z.string()).describe("The workers that were told to wait for this one."),
  isDropped: z.boolean(),
  dismissedAt: z.number().describe("The time at which the user last dismissed the session's item in Needs You."),
};
