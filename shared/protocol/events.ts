import * as z from "zod";
import { featureEvents } from "../features";
import { SessionAgent } from "./agent";
import { Approval, EditDiff, Remarks } from "./approval";
import { BackgroundCommand } from "./command";
import { Compaction, SessionMemory } from "./context";
import { Problem } from "./errors";
import { RecordedChange, RecordedFolder, StagedChange, Uncovered } from "./file-changes";
import { Image, ReplyPart, StopReason, ToolDefinition, Usage } from "./model";
import { Proposal, ProposalStatus } from "./proposal";
import { Assignment, SessionOptions, SessionOrigin } from "./session-options";
import { RunningTask } from "./task";
import { Todo } from "./todo";
import { KnownFile, Message, TurnStatus } from "./turn";

export const ToolStatus = z.enum(["ok", "error", "denied", "cancelled", "unknown"]).meta({ id: "ToolStatus" });
export type ToolStatus = z.infer<typeof ToolStatus>;

const text = z.string();

export const eventPayloads = {
  "session.created": z.object({ ...SessionOrigin.shape, ...SessionOptions.shape }).describe("Always the first event."),
  "session.updated": z.object({ changes: SessionOptions.partial() }).describe("Holds from the next step on."),
  "session.moved": SessionOrigin.pick({ project: true, cwd: true, workDir: true, worktree: true, folderId: true })
    .extend({ renamedFrom: text.optional() })
    .describe("Its folder was renamed, it joined a project, or the project's active path was switched."),
  "session.assigned": z.object({ assignment: Assignment }).describe("Logged with the session's creation."),
  "session.stopped": z
    .object({ status: z.enum(["cancelled", "interrupted"]) })
    .describe("A stop between turns, which ends its tasks and holds its inbox."),
  "task.started": z
    .object({ task: RunningTask, callId: text.optional().describe("The call that waits for it.") })
    .describe("An agent began to work for this session, or went on."),
  "task.ended": z
    .object({ taskId: text, outcome: TurnStatus, usage: Usage })
    .describe("Its spend joins this session's."),
  "proposal.filed": z.object({ proposal: Proposal }).describe("By this session or an agent beneath it."),
  "proposal.resolved": z.object({ proposalId: text, status: ProposalStatus }).describe("`pending` is an undo."),
  "memory.extracted": SessionMemory.describe("Notes on the session, which a compaction builds on."),
  "notice.added": z.object({ text }).describe("Something that the user should know. The model is not told."),
  "command.finished": z
    .object({ name: text, text, opens: text.optional().describe("A session that it made, to go on in.") })
    .describe("The outcome of a message's `command`, in Markdown."),
  "message.queued": z.object({ message: Message }).describe("A message is in the inbox."),
  "message.withdrawn": z.object({ messageId: text }).describe("A message left the inbox unsent."),
  "message.delivered": z.object({ message: Message }).describe("A message left the inbox for the conversation."),
  "turn.started": z.object({ turnId: text, workDir: text }).describe("A turn began."),
  "turn.cancelRequested": z.object({ turnId: text, reason: text.optional() }).describe("Also holds the inbox."),
  "turn.waitingForKey": z.object({ provider: text }).describe("The daemon parked the turn until `credentials/set`."),
  "turn.waitingForMachine": z
    .object({ name: text, isParked: z.boolean() })
    .describe("Its machine is away. Unless it is parked, a call is under way there."),
  "turn.waitingForTasks": z.object({}).describe("The turn is parked until a task ends."),
  "turn.resumed": z.object({}).describe("The wait for a key or a machine is over."),
  "turn.ended": z.object({ turnId: text, status: TurnStatus, error: Problem.optional() }).describe("A turn is over."),
  "prompt.prepared": z
    .object({ system: text, tools: z.array(ToolDefinition), agent: SessionAgent.optional() })
    .describe("The instructions and tools, as every request sends them."),
  "context.added": z
    .object({ key: text, text })
    .describe("Text for the model, such as an `AGENTS.md`. It outdates earlier text with the same key."),
  "model.replied": z
    .object({
      attemptId: text,
      model: text,
      parts: z.array(ReplyPart),
      stopReason: StopReason,
      usage: Usage,
      contextWindow: z.number().nullable(),
    })
    .describe("A reply, or the text of one that was stopped. It replaces the deltas of its attempt."),
  "model.retrying": z
    .object({
      attemptId: text,
      usage: Usage,
      error: Problem,
      retryAt: z.number(),
      model: text,
      without: z.enum(["reasoning", "images"]).optional().describe("What that model refused, and is not sent again."),
    })
    .describe("An attempt failed and will be repeated. Its deltas are void."),
  "usage.recorded": z.object({ usage: Usage }).describe("The cost of a side request, or of one that failed."),
  "context.overflowed": z.object({ error: Problem }).describe("The provider refused the request as too long."),
  "context.compacted": Compaction.describe("For the model, a summary has replaced the older conversation."),
  "context.compactionFailed": z.object({ error: text }).describe("Counts towards the breaker."),
  "context.resultsCleared": z.object({ beforeSeq: z.number() }).describe("Earlier tool results are no longer sent."),
  "approval.requested": z.object(Approval.shape).describe("A call waits for a person."),
  "approval.resolved": z
    .object({ approvalId: text, decision: z.enum(["allow", "deny", "withdrawn"]), ...Remarks.shape })
    .describe("An approval is closed."),
  "tool.started": z
    .object({ callId: text, reason: text.describe("The rule, mode or person that allowed it.") })
    .describe("Committed after approval and before the tool runs."),
  "tool.finished": z
    .object({
      callId: text,
      status: ToolStatus,
      output: text.describe("What the model reads."),
      file: KnownFile.optional(),
      images: z.array(Image).optional(),
      diff: EditDiff.optional(),
      todos: z.array(Todo).optional(),
    })
    .describe("Every call gets exactly one."),
  "background.started": z.object(BackgroundCommand.shape).describe("A command goes on after its call."),
  "background.ended": z.object({ callId: text, outcome: text }).describe("It has ended, or is to be stopped."),
  "files.watching": z
    .object({
      callId: text,
      subject: text,
      host: text.optional().describe("The process that watches."),
      snapshots: z.array(z.object({ folder: text, snapshotId: text })).optional(),
      named: z.array(text).optional().describe("The files and folders that the command names."),
      isInBackground: z.boolean().optional().describe("The call has returned, and its command goes on."),
    })
    .describe("A call may write. Until a `files.watched` answers this, what it did is not known."),
  "files.changed": z
    .object({
      origin: z
        .enum(["captured", "observed", "restore", "review"])
        .describe("By a file tool, while a command ran, or at the user's word."),
      callId: text.optional(),
      subject: text.optional().describe("The command."),
      changes: z.array(RecordedChange),
      unattributed: z.array(RecordedChange).optional().describe("Changed meanwhile, and not known to be the agent's."),
      staged: z.array(StagedChange).optional(),
      folders: z.array(RecordedFolder).optional().describe("Deleted, or opened to more people."),
      uncovered: z.array(Uncovered),
    })
    .describe("What checkpoints are made of."),
  "files.watched": z.object({ ofSeq: z.number() }).describe("All that this `files.watching` saw has been recorded."),
  "write.started": z
    .object({
      action: z.enum(["apply", "discard", "undo", "restore", "update", "import"]),
      host: text,
      changes: z.array(RecordedChange),
      completion: z.array(z.unknown()).describe("The events that are to follow once the files are written."),
    })
    .describe("Files are about to be written at the user's word. Nothing counts as done yet."),
  "write.ended": z
    .object({ ofSeq: z.number(), isDone: z.boolean() })
    .describe("All of those files were written, or none."),
  "changes.claimed": z
    .object({ files: z.array(z.object({ path: text })), owner: z.enum(["agent", "user"]) })
    .describe("The user has said whose the earlier unattributed changes to these files are."),
  "conversation.rewound": z
    .object({ toSeq: z.number(), todos: z.array(Todo), contextTokens: z.number() })
    .describe("The conversation goes on from `toSeq`, which is this event's parent. A view subscribes again."),
  ...featureEvents,
};

export const EventEnvelope = z.object({
  seq: z.number().describe("1, 2, 3, … within a session."),
  id: z.string(),
  parentId: z.string().nullable(),
  version: z.number(),
  at: z.number().describe("Milliseconds since 1970."),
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
    attemptId: z.string().describe("The model attempt, or for `output` the tool call."),
    kind: z.enum(["text", "reasoning", "output"]),
    text: z.string(),
  })
  .meta({ id: "Delta" });
export type Delta = z.infer<typeof Delta>;
