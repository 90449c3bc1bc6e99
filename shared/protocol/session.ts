import * as z from "zod";
import { featureStateFields } from "../features";
import { Approval, Remarks } from "./approval";
import { BackgroundCommand } from "./background";
import { Problem } from "./errors";
import { Delta, SessionEvent } from "./events";
import { ToolCall, Usage } from "./model";
import { PermissionMode } from "./permissions";
import { SessionKind } from "./session-kind";
import { Assignment, SessionOptions, SessionOrigin } from "./session-options";
import { SessionStatus } from "./session-status";
import { ShellState } from "./shell";
import { RunningTask } from "./task";
import { Todo } from "./todo";
import { Message, SlashCall, TurnStatus } from "./turn";

export const OpenCall = z
  .object({
    call: ToolCall,
    started: z.boolean(),
    taskId: z.string().optional().describe("The task whose outcome becomes the call's result."),
    answer: z.object({ allowed: z.boolean(), binding: z.string(), ...Remarks.shape }).nullable(),
  })
  .meta({ id: "OpenCall" });
export type OpenCall = z.infer<typeof OpenCall>;

export const Turn = z
  .object({
    turnId: z.string(),
    calls: z.array(OpenCall).describe("The calls of the last reply that have no result yet."),
    answered: z
      .boolean()
      .describe("This is true if there is no message or tool result that the model has yet to answer."),
    replies: z.number(),
    isChecked: z.boolean().describe("The goal has been checked since the last reply."),
    hasWorked: z.boolean().describe("The turn has called a tool other than SendMessage."),
    startedAt: z.number().describe("The turn's start time, moved forward by the time that it has waited for the user."),
    commands: z.array(SlashCall).describe("The slash commands that Tiller has yet to run."),
    overflow: z
      .enum(["refused", "compacted"])
      .nullable()
      .describe(
        "This says whether a request was refused as too long since the last reply, and whether the context was then compacted.",
      ),
    cancelRequested: z.boolean(),
    waitingForKey: z.string().nullable(),
    waitingForMachine: z.object({ name: z.string(), isParked: z.boolean() }).optional(),
    isLimited: z.boolean().optional().describe("A message of this turn has a `modeLimit`."),
    isOfGoal: z
      .boolean()
      .optional()
      .describe("The turn was working on a goal when the user paused or cancelled the goal."),
    isWaitingForTasks: z.boolean().optional(),
    retry: z
      .object({
        failures: z.number().describe("The failures in a row, with rate limits counted apart from the rest."),
        kind: Problem.shape.kind,
        isRateLimit: z.boolean().optional(),
        since: z.number().describe("The time of the first failure since the last reply."),
        at: z.number(),
        reason: z.string(),
      })
      .nullable(),
    followUps: z.number().optional().describe("How many replies in a row have had a `followUp`."),
    retriesRequested: z.number().optional().describe("How often the user has called `turn/retry`."),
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
    activeAt: z.number().describe("The time at which a message last arrived or a turn last ended."),
    placedAt: z.number().describe("The time at which the session was created in its `cwd`, or moved there."),
    ...SessionOrigin.shape,
    ...SessionOptions.shape,
    inbox: z.array(Message),
    inboxHeld: z.boolean(),
    revealed: z.array(z.string()).optional().describe("The files whose secrets are not masked in this session."),
    turn: Turn.nullable(),
    lastTurnStatus: TurnStatus.nullable(),
    lastTurnError: z.string().nullable(),
    approvals: z
      .array(Approval)
      .describe("The session's own approvals. The user's session also has those of all agents under it."),
    tasks: z.array(RunningTask),
    modeLimit: PermissionMode.nullable().describe(
      "The mode to which a trigger has restricted the session, until the user's next message.",
    ),
    isHeadless: z.boolean().optional().describe("Nobody can answer approvals, until the user's next message."),
    assignment: Assignment.optional(),
    proposalIds: z.array(z.string()).describe("The ids of the pending proposals."),
    chatter: z
      .number()
      .describe("The highest `chatter` score of the session's messages since the user's last message."),
    todos: z.array(Todo),
    rewinds: z.array(z.object({ seq: z.number(), toSeq: z.number() })),
    background: z.array(BackgroundCommand),
    shell: ShellState.optional(),
    compactionFailures: z.number().describe("The number of compactions in a row that have failed."),
    usage: Usage,
    pricedUsd: z.number().describe("The cost of the requests whose price is known."),
    context: z
      .object({ tokens: z.number(), window: z.number().nullable(), isWindowEstimate: z.boolean().optional() })
      .describe("The size of the context and of the model's window, as of the last reply."),
    ...featureStateFields,
  })
  .meta({ id: "SessionState" });
export type SessionState = z.infer<typeof SessionState>;

export const Excerpt = z
  .object({ before: z.string(), match: z.string(), after: z.string() })
  .describe("The words of a message that a search has matched, with the text on either side.")
  .meta({ id: "Excerpt" });
export type Excerpt = z.infer<typeof Excerpt>;

export const SessionSummary = z
  .object({
    sessionId: z.string(),
    kind: SessionKind,
    project: z.string(),
    ...SessionOptions.pick({ title: true, label: true, pinned: true, archived: true, tags: true, metadata: true })
      .shape,
    cwd: z.string(),
    branch: z.string().nullable(),
    isUnapplied: z.boolean().optional().describe("The session's worktree has changes that wait to be applied."),
    isUnreviewed: z
      .boolean()
      .optional()
      .describe("The session has changed files in place since the user last kept or undid any."),
    excerpt: Excerpt.optional(),
    status: SessionStatus,
    approval: Approval.pick({ approvalId: true, access: true, subject: true, asker: true }).nullable(),
    passwordFor: BackgroundCommand.pick({ callId: true, command: true })
      .optional()
      .describe("A command that waits for a password."),
    proposals: z.number().describe("The number of pending proposals."),
    progress: z.number().optional().describe("For a task, this number grows with each step."),
    updatedAt: z.number(),
    activeAt: z.number(),
  })
  .meta({ id: "SessionSummary" });
export type SessionSummary = z.infer<typeof SessionSummary>;

export const Snapshot = z
  .object({
    state: SessionState,
    events: z
      .array(SessionEvent)
      .describe("The last page of the conversation, up to `state.seq`. It is empty if `afterSeq` was given."),
    live: z.array(Delta).describe("The text that is still streaming."),
  })
  .meta({ id: "Snapshot" });
export type Snapshot = z.infer<typeof Snapshot>;
