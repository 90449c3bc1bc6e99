// The one conversation, its workers, what waits for the user, and the Watchdog.

import * as z from "zod";
import { PauseScope } from "../../protocol/errors";
import { Approval } from "../../protocol/approval";
import { Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, Path, type MethodTable } from "../../protocol/spec";
import { TurnStatus } from "../../protocol/turn";

export const ROUTER_ID = "tiller";
export const WATCHDOG_ID = "tiller-watchdog";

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

export const WatchdogFinding = z.object({
  sessionId: z.string().nullable().describe("A worker or one of its agents. Null: the daemon itself."),
  title: z.string(),
  signal: z.enum(["repetition", "silence", "drift", "daemon"]),
  action: z.enum(["nudged", "restarted", "paused"]),
  detail: z.string(),
});
export type WatchdogFinding = z.infer<typeof WatchdogFinding>;

const seconds = z.number().positive().max(86_400).optional();

export const WatchdogSettings = z.strictObject({
  enabled: z.boolean().optional().describe("Default: true."),
  intervalSeconds: seconds.describe("Between two rounds. Default: 30."),
  silenceSeconds: seconds.describe("A worker that shows no sign of life for this long is hung. Default: 600."),
  daemonSeconds: seconds.describe("The same for the daemon. Default: 120."),
  spendTokens: z.int().min(1).optional().describe("Spend without progress that a model looks into. Default: 150,000."),
});
export type WatchdogSettings = z.infer<typeof WatchdogSettings>;

export const SpeculationSettings = z.strictObject({
  enabled: z
    .boolean()
    .optional()
    .describe("Try to fix a failed task unasked, in a throwaway worktree. Default: false."),
  maxTokens: z.int().min(1).optional().describe("For one try. Default: 300,000."),
  maxSeconds: seconds.describe("For one try. Default: 900."),
  perDay: z.int().min(1).optional().describe("Tries in 24 hours. Default: 10."),
});
export type SpeculationSettings = z.infer<typeof SpeculationSettings>;

const Opened = z.object({ sessionId: z.string() });

export const routerMethods = {
  "router/open": {
    summary: "The one conversation, which is made if need be. Speak to it as to any session.",
    params: z.strictObject({
      cwd: Path.optional().describe("Where workers start, for a message that names no `cwd`."),
    }),
    result: Opened,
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

export const watchdogMethods = {
  "watchdog/open": {
    summary: "The Watchdog's session, which is made if need be. It has its findings, and answers questions.",
    params: Nothing,
    result: Opened,
    errors: ["alreadyExists", "invalidSettings"],
  },
  "watchdog/tick": {
    summary:
      "One round over this process's workers. The daemon's timer does this; another host calls it each interval.",
    params: Nothing,
    result: z.object({ findings: z.array(WatchdogFinding) }),
    errors: ["invalidSettings"],
  },
} as const satisfies MethodTable;
