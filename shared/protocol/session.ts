import * as z from "zod";
import { featureStateFields } from "../features";
import { Approval, PermissionMode, Remarks } from "./approval";
import { BackgroundCommand } from "./command";
import { Problem } from "./errors";
import { Delta, SessionEvent } from "./events";
import { ToolCall, Usage } from "./model";
import { SessionKind } from "./session-kind";
import { Assignment, SessionOptions, SessionOrigin } from "./session-options";
import { SessionStatus } from "./session-status";
import { RunningTask } from "./task";
import { Todo } from "./todo";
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
    tasks: z.array(RunningTask),
    modeLimit: PermissionMode.nullable().describe("A trigger has narrowed its mode, until the user speaks."),
    assignment: Assignment.optional(),
    proposalIds: z.array(z.string()).describe("Those that are pending."),
    chatter: z.number().describe("The highest of its messages since the user last spoke."),
    todos: z.array(Todo),
    rewinds: z.array(z.object({ seq: z.number(), toSeq: z.number() })),
    background: z.array(BackgroundCommand),
    compactionFailures: z.number().describe("In a row."),
    usage: Usage,
    pricedUsd: z.number().describe("The cost of the calls whose price is known."),
    context: z.object({ tokens: z.number(), window: z.number().nullable() }).describe("As of the last reply."),
    ...featureStateFields,
  })
  .meta({ id: "SessionState" });
export type SessionState = z.infer<typeof SessionState>;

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
