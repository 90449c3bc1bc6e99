import * as z from "zod";
import { featureEvents } from "../features";
import { SessionAgent } from "./agent";
import { Approval, EditDiff, Remarks } from "./approval";
import { BackgroundCommand } from "./background";
import { Compaction, SessionMemory } from "./context";
import { Problem } from "./errors";
import { RecordedChange, RecordedFolder, StagedChange, Uncovered } from "./file-changes";
import { Image, ReplyPart, StopReason, ToolDefinition, Usage } from "./model";
import { Proposal, ProposalStatus } from "./proposal";
import { Assignment, SessionOptions, SessionOrigin } from "./session-options";
import { ShellState } from "./shell";
import { RunningTask } from "./task";
import { Todo } from "./todo";
import { KnownFile, Message, TurnStatus } from "./turn";

export const ToolStatus = z.enum(["ok", "error", "denied", "cancelled", "unknown"]).meta({ id: "ToolStatus" });
export type ToolStatus = z.infer<typeof ToolStatus>;

const text = z.string();

export const eventPayloads = {
  "session.created": z
    .object({ ...SessionOrigin.shape, ...SessionOptions.shape })
    .describe("The session was created. This is always the first event."),
  "session.updated": z
    .object({ changes: SessionOptions.partial() })
    .describe("The session's options changed. They apply from the next step on."),
  "session.moved": SessionOrigin.pick({ project: true, cwd: true, workDir: true, worktree: true, folderId: true })
    .extend({ renamedFrom: text.optional() })
    .describe(
      "The session's folder was renamed, the session joined a project, or the project's active path was switched.",
    ),
  "session.assigned": z
    .object({ assignment: Assignment })
    .describe("This records what Tiller started the session for. It is logged when the session is created."),
  "session.stopped": z
    .object({ status: z.enum(["cancelled", "interrupted"]) })
    .describe("The session was stopped between turns. Its tasks end, and its inbox is held."),
  "task.started": z
    .object({ task: RunningTask, callId: text.optional().describe("The call that waits for the task.") })
    .describe("An agent started or resumed work for this session."),
  "task.ended": z
    .object({ taskId: text, outcome: TurnStatus, usage: Usage })
    .describe("A task ended. Its usage is added to this session's."),
  "proposal.filed": z.object({ proposal: Proposal }).describe("This session, or an agent under it, filed a proposal."),
  "proposal.resolved": z
    .object({ proposalId: text, status: ProposalStatus })
    .describe("A proposal was applied or rejected. The status `pending` means that this was undone."),
  "memory.extracted": SessionMemory.describe("Notes were taken on the session. A compaction builds on them."),
  "notice.added": z.object({ text }).describe("Tiller has a notice for the user, which the model does not see."),
  "command.finished": z
    .object({
      name: text,
      text,
      opens: text.optional().describe("A session that the command created, which the client should open."),
    })
    .describe("A message's slash command has finished. `text` is its result, as Markdown."),
  "message.queued": z.object({ message: Message }).describe("A message was added to the inbox."),
  "message.withdrawn": z
    .object({ messageId: text })
    .describe("A message was removed from the inbox without being sent to the model."),
  "message.delivered": z.object({ message: Message }).describe("A message moved from the inbox into the conversation."),
  "turn.started": z.object({ turnId: text, workDir: text }).describe("A turn began."),
  "turn.cancelRequested": z
    .object({ turnId: text, reason: text.optional() })
    .describe("The turn was asked to stop. The inbox is held, so queued messages start no new turn."),
  "turn.retryRequested": z.object({}).describe("The user asked to send the model's request again now."),
  "turn.waitingForKey": z
    .object({ provider: text })
    .describe(
      "The daemon parked the turn until `credentials/set` provides the key. The provider `editor` waits for `editor/offerModels` instead.",
    ),
  "turn.waitingForMachine": z
    .object({ name: text, isParked: z.boolean() })
    .describe("The session's machine is disconnected. If the turn is not parked, a call is still running there."),
  "turn.waitingForTasks": z.object({}).describe("The turn is parked until a task ends."),
  "turn.resumed": z.object({}).describe("The wait for a key or a machine is over."),
  "turn.ended": z.object({ turnId: text, status: TurnStatus, error: Problem.optional() }).describe("A turn ended."),
  "prompt.prepared": z
    .object({ system: text, tools: z.array(ToolDefinition), agent: SessionAgent.optional() })
    .describe("This records the instructions and tools that every request sends."),
  "context.added": z
    .object({ key: text, text })
    .describe("Text was added for the model, such as an `AGENTS.md`. It supersedes earlier text with the same key."),
  "model.replied": z
    .object({
      attemptId: text,
      model: text,
      parts: z.array(ReplyPart),
      stopReason: StopReason,
      usage: Usage,
      contextWindow: z.number().nullable(),
      isWindowEstimate: z.boolean().optional().describe("The window is that of a related model."),
      followUp: text.optional().describe("The reply is no answer, so the model is told this and asked again."),
      reminder: text.optional().describe("If `followUp` is a reminder of work that is left, this tells the user so."),
      continues: text.optional().describe("The text of the replies that were cut off, which this reply continues."),
    })
    .describe(
      "The model replied, or was stopped partway through a reply. The event replaces the deltas of its attempt.",
    ),
  "model.retrying": z
    .object({
      attemptId: text,
      usage: Usage,
      error: Problem,
      retryAt: z.number(),
      followUp: text.optional().describe("The model is told this before it is asked again."),
      isRateLimit: z.boolean().optional().describe("The provider limits the rate of requests, or is overloaded."),
      model: text,
      without: z
        .enum(["reasoning", "images"])
        .optional()
        .describe("The content that the model refused, which is not sent to it again."),
    })
    .describe("An attempt failed and will be retried. Discard its deltas."),
  "usage.recorded": z
    .object({ usage: Usage })
    .describe("This records the cost of a side request, or of a request that failed."),
  "context.overflowed": z.object({ error: Problem }).describe("The provider refused the request as too long."),
  "context.compacted": Compaction.describe("A summary has replaced the older conversation in the model's context."),
  "context.compactionFailed": z
    .object({ error: text })
    .describe("A compaction failed. After three failures in a row, compaction runs only when the user asks for it."),
  "context.resultsCleared": z
    .object({ beforeSeq: z.number() })
    .describe("Tool results before `beforeSeq` are no longer sent to the model."),
  "context.resultsDropped": z
    .object({ callIds: z.array(text), tokensAfter: z.number() })
    .describe("The user has dropped the results of these calls, which are no longer sent to the model."),
  "approval.requested": z.object(Approval.shape).describe("A tool call waits for a person's decision."),
  "approval.resolved": z
    .object({ approvalId: text, decision: z.enum(["allow", "deny", "withdrawn"]), ...Remarks.shape })
    .describe("An approval was answered or withdrawn."),
  "tool.started": z
    .object({ callId: text, reason: text.describe("The rule, mode or person that allowed the call.") })
    .describe("A tool call is starting. This is committed after approval and before the tool runs."),
  "tool.finished": z
    .object({
      callId: text,
      status: ToolStatus,
      output: text.describe("The result that the model reads."),
      file: KnownFile.optional(),
      otherFiles: z.array(KnownFile).optional().describe("The further files of a call that wrote several."),
      images: z.array(Image).optional(),
      diff: EditDiff.optional(),
      todos: z.array(Todo).optional(),
    })
    .describe("A tool call has its result. Every call gets exactly one of these events."),
  "background.started": z
    .object(BackgroundCommand.shape)
    .describe("A command keeps running in the background after its call has returned."),
  "background.prompted": z
    .object({ callId: text, wantsPassword: z.boolean() })
    .describe("A command in a terminal has begun or ceased to wait for a password."),
  "shell.changed": z
    .object({ shell: ShellState })
    .describe("A command has changed the folder or the variables that the next one starts with."),
  "background.ended": z
    .object({ callId: text, outcome: text })
    .describe("A background command has ended, or is about to be stopped."),
  "files.watching": z
    .object({
      callId: text,
      subject: text,
      host: text.optional().describe("The process that watches for changes."),
      snapshots: z.array(z.object({ folder: text, snapshotId: text })).optional(),
      named: z.array(text).optional().describe("The files and folders that the command names."),
      isInBackground: z.boolean().optional().describe("The call has returned, and its command is still running."),
    })
    .describe(
      "A call that may write files is being watched. Its changes are unknown until the matching `files.watched`.",
    ),
  "files.changed": z
    .object({
      origin: z
        .enum(["captured", "observed", "restore", "review"])
        .describe(
          "`captured` is a change by a file tool, and `observed` one made while a command ran. The user asked for a `restore` or `review` change.",
        ),
      callId: text.optional(),
      subject: text.optional().describe("The command that was running."),
      changes: z.array(RecordedChange),
      unattributed: z
        .array(RecordedChange)
        .optional()
        .describe("These files changed at the same time, but are not known to be the agent's work."),
      staged: z.array(StagedChange).optional(),
      folders: z
        .array(RecordedFolder)
        .optional()
        .describe("The folders that were deleted, or whose permissions were widened."),
      uncovered: z.array(Uncovered),
    })
    .describe("Files have changed. Checkpoints are computed from these events."),
  "files.watched": z
    .object({ ofSeq: z.number() })
    .describe("All changes that were seen since the `files.watching` event `ofSeq` have been recorded."),
  "write.started": z
    .object({
      action: z.enum(["apply", "discard", "undo", "restore", "update", "import"]),
      host: text,
      changes: z.array(RecordedChange),
      completion: z.array(z.unknown()).describe("The events to log once the files are written."),
    })
    .describe("Files are about to be written at the user's request. Nothing counts as done until `write.ended`."),
  "write.ended": z
    .object({ ofSeq: z.number(), isDone: z.boolean() })
    .describe("The write that began at `ofSeq` has ended. Either all of its files were written, or none."),
  "changes.claimed": z
    .object({ files: z.array(z.object({ path: text })), owner: z.enum(["agent", "user"]) })
    .describe("The user has said who made the earlier unattributed changes to these files."),
  "conversation.rewound": z
    .object({ toSeq: z.number(), todos: z.array(Todo), shell: ShellState.optional(), contextTokens: z.number() })
    .describe("The conversation continues from `toSeq`, which is this event's parent. A view should subscribe again."),
  ...featureEvents,
};

export const EventEnvelope = z.object({
  seq: z.number().describe("The event's number in its session, counted from 1."),
  id: z.string(),
  parentId: z.string().nullable(),
  version: z.number(),
  at: z.number().describe("The time of the event, in milliseconds since 1970."),
});

export type EventType = keyof typeof eventPayloads;
type PayloadOf<T extends EventType> = z.infer<(typeof eventPayloads)[T]>;
/** An event before the log has numbered it. zod types an empty object as one that forbids `type`, hence the condition. */
export type Draft<T extends EventType = EventType> = {
  [K in T]: { type: K } & (string extends keyof PayloadOf<K> ? unknown : PayloadOf<K>);
}[T];
export type SessionEvent<T extends EventType = EventType> = Draft<T> & z.infer<typeof EventEnvelope>;

/** The server only writes events, so nothing validates them: the schema is for the reference. */
export const SessionEvent = z.custom<SessionEvent>().meta({ id: "SessionEvent" });

export const Delta = z
  .object({
    attemptId: z
      .string()
      .describe("The id of the model's attempt. If `kind` is `output`, it is the id of the tool call."),
    kind: z.enum(["text", "reasoning", "output", "call"]),
    text: z.string().describe("It is empty if `kind` is `call`."),
    screen: z
      .string()
      .optional()
      .describe(
        "Set once a command redraws its output. It is the end of that output, to be shown in place of the text.",
      ),
    call: z
      .object({ name: z.string(), characters: z.int() })
      .optional()
      .describe("The long tool call that the model is writing, and the length of its arguments so far."),
  })
  .meta({ id: "Delta" });
export type Delta = z.infer<typeof Delta>;
