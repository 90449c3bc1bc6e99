import * as z from "zod";
import { SessionAgent } from "./agent";
import { Approval, PermissionMode, Remarks, Rule } from "./approval";
import { BackgroundCommand } from "./command";
import { Comment } from "../features/review/protocol";
import { Problem } from "./errors";
import { EvalProgress } from "../features/eval/protocol";
import { Assignment, Delta, SessionEvent, SessionKind, SessionOptions, SessionOrigin, Todo } from "./events";
import { Goal } from "../features/goals/protocol";
import { Effort, ModelRef, SpendCap, ToolCall, Usage } from "./model";
import { Id, Nothing, OfSession, OfWorkspace, Path, type MethodTable } from "./spec";
import { Spend, SpendPause } from "./spend";
import { RunningTask, Team } from "./task";
import { Message, SlashCall, TurnStatus } from "./turn";

export const OpenCall = z
  .object({
    call: ToolCall,
    started: z.boolean(),
    taskId: z.string().optional().describe("The task whose end is its result."),
    answer: z.object({ allowed: z.boolean(), binding: z.string(), ...Remarks.shape }).nullable(),
  })
  .meta({ id: "OpenCall" });
export type OpenCall = z.infer<typeof OpenCall>;

export const Turn = z
  .object({
    turnId: z.string(),
    calls: z.array(OpenCall).describe("Calls of the last reply that have no result yet."),
    answered: z.boolean().describe("The model has had the last word."),
    replies: z.number(),
    isChecked: z.boolean().describe("The goal has been checked since the last reply."),
    hasWorked: z.boolean().describe("It has called a tool other than to send a message."),
    startedAt: z.number().describe("Moved on by the time that it has waited for the user."),
    commands: z.array(SlashCall).describe("Slash commands that Tiller has yet to carry out."),
    overflow: z.enum(["refused", "compacted"]).nullable().describe("Since the last reply."),
    cancelRequested: z.boolean(),
    waitingForKey: z.string().nullable(),
    waitingForMachine: z.object({ name: z.string(), isParked: z.boolean() }).optional(),
    isLimited: z.boolean().optional().describe("A message of this turn has a `modeLimit`."),
    isOfGoal: z.boolean().optional().describe("It was at work on a goal when the user paused or cancelled that."),
    isWaitingForTasks: z.boolean().optional(),
    retry: z.object({ failures: z.number(), kind: Problem.shape.kind, at: z.number(), reason: z.string() }).nullable(),
  })
  .meta({ id: "Turn" });
export type Turn = z.infer<typeof Turn>;

export const SessionState = z
  .object({
    sessionId: z.string(),
    seq: z.number(),
    lastEventId: z.string(),
    createdAt: z.number(),
    updatedAt: z.number(),
    activeAt: z.number().describe("When something was last said in it."),
    placedAt: z.number().describe("When it came to its `cwd`."),
    ...SessionOrigin.shape,
    ...SessionOptions.shape,
    inbox: z.array(Message),
    inboxHeld: z.boolean(),
    revealed: z.array(z.string()).optional().describe("The files whose secrets are not masked in this session."),
    turn: Turn.nullable(),
    lastTurnStatus: TurnStatus.nullable(),
    lastTurnError: z.string().nullable(),
    approvals: z.array(Approval).describe("Its own, and in the user's session those of all agents beneath it."),
    goal: Goal.nullable(),
    tasks: z.array(RunningTask),
    team: Team.nullable(),
    threads: z.array(z.string()).describe("Those that it follows."),
    modeLimit: PermissionMode.nullable().describe("A trigger has narrowed its mode, until the user speaks."),
    cause: z.string().nullable().describe("The source of the latest trigger since the user spoke."),
    pausedFor: z.string().nullable().describe("Why the Watchdog has stopped it."),
    hasChanges: z.boolean().describe("It has changed files since the user last applied, kept or discarded any."),
    assignment: Assignment.optional(),
    speculation: z.enum(["offered", "dropped"]).optional().describe("What has come of a speculation."),
    dismissedAt: z.number().describe("When the user last took it off the list of what needs them."),
    proposalIds: z.array(z.string()).describe("Those that are pending."),
    chatter: z.number().describe("The highest of its messages since the user last spoke."),
    todos: z.array(Todo),
    comments: z.array(Comment).describe("Review comments that have not been sent."),
    rewinds: z.array(z.object({ seq: z.number(), toSeq: z.number() })),
    background: z.array(BackgroundCommand),
    compactionFailures: z.number().describe("In a row."),
    usage: Usage,
    pricedUsd: z.number().describe("The cost of the calls whose price is known."),
    spentSinceUser: Spend.describe("Since the user's last message, which is what a worker's default budget counts."),
    isAutomated: z.boolean().describe("A trigger or initiative has set it to work since the user spoke."),
    spendPause: SpendPause.nullable().describe("Its last turn ended at a default budget."),
    context: z.object({ tokens: z.number(), window: z.number().nullable() }).describe("As of the last reply."),
  })
  .meta({ id: "SessionState" });
export type SessionState = z.infer<typeof SessionState>;

export const SessionStatus = z.enum(["idle", "running", "waiting", "failed", "interrupted"]);
export type SessionStatus = z.infer<typeof SessionStatus>;

export const SessionSummary = z
  .object({
    sessionId: z.string(),
    kind: SessionKind,
    project: z.string(),
    ...SessionOptions.pick({ title: true, label: true, pinned: true, archived: true, tags: true, metadata: true })
      .shape,
    cwd: z.string(),
    branch: z.string().nullable(),
    status: SessionStatus,
    approval: Approval.pick({ approvalId: true, access: true, subject: true, asker: true }).nullable(),
    proposals: z.number().describe("Pending ones."),
    progress: z.number().optional().describe("Of a task: it grows with each step."),
    updatedAt: z.number(),
    activeAt: z.number(),
  })
  .meta({ id: "SessionSummary" });
export type SessionSummary = z.infer<typeof SessionSummary>;

export const Snapshot = z
  .object({
    state: SessionState,
    events: z.array(SessionEvent).describe("The conversation's last page, up to `state.seq`. Empty with `afterSeq`."),
    live: z.array(Delta).describe("Text that is still streaming."),
  })
  .meta({ id: "Snapshot" });
export type Snapshot = z.infer<typeof Snapshot>;

const options = {
  title: z.string().max(200).optional(),
  label: z.string().max(200).optional(),
  pinned: z.boolean().optional(),
  tags: z.array(z.string().trim().min(1).max(100)).max(50).optional(),
  metadata: z
    .record(z.string(), z.unknown())
    .refine((value) => JSON.stringify(value).length <= 16_000, "is over 16,000 characters as JSON")
    .optional(),
  model: ModelRef.optional(),
  agent: SessionAgent.nullable().optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
  permissions: z.array(Rule).max(1000).optional().describe("The session's own rules."),
  roots: z.array(Path).max(100).optional().describe("Further folders of the workspace, each with its own rules."),
  spendCap: SpendCap.nullable().optional().describe("In place of the cap for a session in the settings."),
};

const limit = z.int().min(1).max(1000).optional();

export const sessionMethods = {
  "session/create": {
    summary: "Create a session in a folder. Options that are left out come from the settings.",
    params: z.strictObject({
      cwd: Path.optional().describe("An absolute path. Omit for an empty scratch folder."),
      sessionId: z
        .string()
        .regex(/^[A-Za-z0-9][\w.-]{0,99}$/, "use up to 100 letters, digits, dots, dashes and underscores")
        .optional(),
      autoWorktree: z.boolean().optional().describe("Work in a git worktree and branch of the session's own."),
      bringUncommitted: z.boolean().optional().describe("Start the worktree with the user's uncommitted changes."),
      inActivePath: z.boolean().optional().describe("If `cwd` is a project's main path, work in its active one."),
      ...options,
    }),
    result: z.object({ sessionId: z.string(), workDir: z.string() }),
    errors: ["folderMissing", "alreadyExists", "notGitRepository", "gitFailed", "unknownModel", "invalidSettings"],
  },
  "session/defaults": {
    summary: "What a new session would start with.",
    params: OfWorkspace,
    result: z.object({
      options: SessionOptions,
      bringUncommitted: z.boolean(),
      warnings: z.array(z.string()).describe("Parts of the settings files that were not understood."),
      needsTrust: z
        .boolean()
        .describe("The folder has allow rules, hooks, MCP servers or a setup command that wait for `folder/trust`."),
    }),
    errors: ["invalidSettings"],
  },
  "session/update": {
    summary:
      "Change a session's title, label, pin, tags, metadata, model, agent, effort, mode, rules, roots or spend cap.",
    params: z.strictObject({ sessionId: Id, ...options }),
    result: Nothing,
    errors: ["notFound", "unknownModel", "folderMissing", "readOnly"],
  },
  "session/get": {
    summary: "A session's present state.",
    params: OfSession,
    result: z.object({ state: SessionState }),
    errors: ["notFound"],
  },
  "session/list": {
    summary: "A page of sessions: first those that run or wait, then the pinned, each with the latest first.",
    params: z.strictObject({
      cwd: Path.optional().describe("Only the project that this folder is a path of."),
      registered: z.boolean().optional().describe("Only registered projects."),
      kinds: z.array(SessionKind).min(1).optional().describe("Default: `chat`."),
      statuses: z.array(SessionStatus).min(1).optional(),
      archived: z
        .union([z.boolean(), z.literal("any")])
        .optional()
        .describe("Default: false."),
      query: z.string().max(500).optional().describe("Words that are all in its title, label, tags or messages."),
      cursor: z
        .string()
        .regex(/^\d:\d+:.+$/, "pass a `nextCursor` as it was given")
        .optional(),
      limit,
    }),
    result: z.object({ items: z.array(SessionSummary), nextCursor: z.string().nullable() }),
    errors: [],
  },
  "session/watch": {
    summary: "Receive `session/changed` whenever the summary of a session changes. Replaces an earlier watch.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: Nothing,
    errors: [],
  },
  "session/subscribe": {
    summary: "Open or resume a session: a snapshot, then `session/event` and `session/delta` in one order.",
    params: z.strictObject({
      sessionId: Id,
      afterSeq: z.int().min(0).optional().describe("Events after this one are sent as notifications, from the log."),
    }),
    result: Snapshot,
    errors: ["notFound"],
  },
  "session/unsubscribe": {
    summary: "End a subscription.",
    params: OfSession,
    result: Nothing,
    errors: [],
  },
  "session/events": {
    summary: "A page of earlier events, oldest first, without the stretches that were rewound.",
    params: z.strictObject({ sessionId: Id, beforeSeq: z.int().min(1).optional(), limit }),
    result: z.object({ events: z.array(SessionEvent) }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const notifications = {
  "session/event": z.object({ sessionId: z.string(), event: SessionEvent }).describe("A committed event."),
  "session/delta": z
    .object({ sessionId: z.string(), ...Delta.shape })
    .describe("Streaming text, batched and not logged."),
  "session/lagged": z
    .object({ sessionId: z.string() })
    .describe("The client fell too far behind, and its subscription ended. Subscribe again with `afterSeq`."),
  "session/fault": z
    .object({ sessionId: z.string(), error: Problem })
    .describe("A step could not be logged. The turn ends as failed once the store can be written again."),
  "tool/cancel": z.object({ sessionId: z.string(), callId: z.string() }).describe("A `tool/call` is stopped."),
  "trigger/changed": z.object({}).describe("For `trigger/list` with `watch`: a trigger or a source has news."),
  "initiative/changed": z.object({}).describe("For `initiative/get` with `watch`: some project has news."),
  "eval/progress": EvalProgress.describe("For `eval/run`: a run has begun, or has ended."),
  "mcp/changed": z.object({}).describe("For `mcp/list`: a server's status or tools have changed."),
  "session/changed": z.object({ session: SessionSummary }).describe("For `session/watch`."),
  "session/deleted": z.object({ sessionId: z.string() }).describe("For `session/watch`, of any project."),
};
