import * as z from "zod";
import { SessionAgent } from "./agent";
import { Approval, EditDiff, PermissionMode, Remarks, Rule } from "./approval";
import { FileImage, RecordedChange, RecordedFolder, RestoreScope, StagedChange, Uncovered } from "../features/checkpoints/protocol";
import { BackgroundCommand } from "./command";
import { Compaction } from "./context";
import { DefinitionKind } from "../features/graphs/definitions";
import { Comment, switched } from "../features/review/protocol";
import { PauseScope, Problem } from "./errors";
import { Goal, GoalCheck, GoalStanding, GoalTerms } from "../features/goals/protocol";
import { Share } from "../features/initiative/protocol";
import { jobEvents, JobOrigin } from "../features/remote-jobs/protocol";
import { Memory, SessionMemory } from "../features/memory/protocol";
import { Effort, Image, ReplyPart, SpendCap, StopReason, ToolDefinition, Usage } from "./model";
import { Proposal, ProposalStatus } from "./proposal";
import { WatchdogFinding, WorkerReport } from "../features/router/protocol";
import { Plan } from "../features/graphs/runs";
import { Lineage, RunningTask, Team } from "./task";
import { KnownFile, Message, TurnStatus } from "./turn";
import { Worktree } from "./worktree";

export const EVENT_VERSION = 2;

export const Todo = z.object({ content: z.string().min(1), status: z.enum(["pending", "in_progress", "completed"]) });
export type Todo = z.infer<typeof Todo>;

export const ToolStatus = z.enum(["ok", "error", "denied", "cancelled", "unknown"]).meta({ id: "ToolStatus" });
export type ToolStatus = z.infer<typeof ToolStatus>;

export const SessionKind = z
  .enum([
    "chat",
    "assistant",
    "manager",
    "subagent",
    "dream",
    "router",
    "dispatch",
    "worker",
    "speculation",
    "watchdog",
    "initiative",
    "eval",
  ])
  .describe("A `dispatch` is the Router at work on one thread.")
  .meta({ id: "SessionKind" });
export type SessionKind = z.infer<typeof SessionKind>;

/** What a session is created with, and keeps. */
export const SessionOrigin = z.object({
  kind: SessionKind,
  project: z.string().describe("The main path of the project that it belongs to."),
  cwd: z.string().describe("The user's folder, with links resolved."),
  workDir: z.string().describe("Where tools work: `cwd`, or its twin in the worktree."),
  environment: z.enum(["local"]),
  worktree: Worktree.nullable(),
  folderId: z.string().nullable().describe("Stays the same when `cwd` is renamed."),
  lineage: Lineage.nullable().describe("Of an agent that works for another session."),
  trial: z
    .object({ isSandboxed: z.boolean(), hidden: z.array(z.string()).describe("Where the answer may lie.") })
    .optional()
    .describe("Of a run of `tiller eval`, and of the agents that work for it."),
  job: JobOrigin.optional().describe("Of a remote job, and of the agents that work for it."),
  forkedFrom: z
    .object({ sessionId: z.string(), seq: z.number(), rootId: z.string().describe("The first session of the tree.") })
    .nullable(),
});

/** What Tiller started a session for. */
export const Assignment = z.object({
  threadId: z.string().optional().describe("Of a dispatch or a speculation."),
  actionId: z.string().optional().describe("Of a worker that initiative started."),
});

/** What can be changed later. */
export const SessionOptions = z.object({
  title: z.string(),
  label: z.string().describe("Its name as a branch of a conversation."),
  pinned: z.boolean(),
  archived: z.boolean(),
  tags: z.array(z.string()),
  metadata: z.record(z.string(), z.unknown()),
  model: z.string().nullable().describe("Null follows the main model."),
  agent: SessionAgent.nullable().describe("Null is Tiller as it comes."),
  effort: Effort,
  permissionMode: PermissionMode,
  permissions: z.array(Rule),
  roots: z.array(z.string()).describe("Further folders of the workspace."),
  spendCap: SpendCap.nullable().describe("Null follows the settings."),
});

const text = z.string();
const baselines = z
  .array(z.object({ path: text, base: FileImage.nullable(), head: FileImage.nullable() }))
  .describe("In place: each file without and with the changes that still wait.");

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
  "goal.set": z.object({ terms: GoalTerms }).describe("It replaces any earlier goal."),
  "goal.updated": z
    .object({ changes: z.object({ ...GoalTerms.shape, ...GoalStanding.shape, spent: Goal.shape.spent }).partial() })
    .describe(
      "The two waiting statuses are not logged: they follow from approvals and tasks. `spent` takes back the time in which no server ran.",
    ),
  "goal.checked": z.object(GoalCheck.shape).describe("At the end of a turn."),
  "spend.resumed": z.object({ scope: PauseScope }).describe("The user has let it go on after a pause at a budget."),
  "task.started": z
    .object({ task: RunningTask, callId: text.optional().describe("The call that waits for it.") })
    .describe("An agent began to work for this session, or went on."),
  "task.ended": z
    .object({ taskId: text, outcome: TurnStatus, usage: Usage })
    .describe("Its spend joins this session's."),
  "team.updated": z.object({ team: Team }).describe("The session leads a team."),
  "run.started": z
    .object({ turnId: text, kind: DefinitionKind, name: text, input: text, plan: Plan })
    .describe("A definition began to run. The run ends with that turn."),
  "run.resumed": z.object({ turnId: text }).describe("The latest run goes on, with the nodes that did not finish."),
  "run.nodeStarted": z.object({ nodeId: text, taskId: text }).describe("Once for each round."),
  "run.nodeEnded": z.object({ nodeId: text, output: text }).describe("Its task has completed."),
  "thread.followed": z.object({ threadId: text }).describe("Its triggers come to this session."),
  "thread.unfollowed": z.object({ threadId: text }).describe("They no longer do."),
  "worker.started": z
    .object({ workerId: text, title: text, project: text, cause: WorkerReport.shape.cause })
    .describe("In the Router's log."),
  "worker.reported": WorkerReport.describe("In the Router's log: a worker has come to rest. No model is asked."),
  "watchdog.acted": z.object({ finding: WatchdogFinding }).describe("In the Watchdog's log, and in the watched one."),
  "initiative.shared": z
    .object({ share: Share })
    .describe("In the Router's log: Tiller says or asks something unasked."),
  "speculation.offered": z.object({}).describe("Its check has passed, and the user is shown the fix."),
  "speculation.dropped": z.object({}).describe("It has failed or was dismissed, so its worktree is removed."),
  "need.dismissed": z.object({}).describe("What the session has left for the user no longer waits."),
  "proposal.filed": z.object({ proposal: Proposal }).describe("By this session or an agent beneath it."),
  "proposal.resolved": z.object({ proposalId: text, status: ProposalStatus }).describe("`pending` is an undo."),
  "memory.used": z
    .object({ memories: z.array(Memory.pick({ name: true, path: true, title: true })) })
    .describe("For the latest message."),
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
  "file.revealed": z
    .object({ name: text, paths: z.array(text).describe("The file, and its copy in the worktree.") })
    .describe("From here on, the secrets in this file are not masked in this session."),
  "checkpoint.saved": z.object({ label: text }).describe("A named checkpoint."),
  "checkpoint.restored": z
    .object({
      toSeq: z.number(),
      scope: RestoreScope,
      paths: z.array(text),
      stillApplied: z.array(text).optional().describe("Of these, the user's folder keeps what was applied."),
      undoSeq: z.number().describe("Its `files.changed`, which is the checkpoint that undoes it."),
    })
    .describe("A restore is done."),
  "conversation.rewound": z
    .object({ toSeq: z.number(), todos: z.array(Todo), contextTokens: z.number() })
    .describe("The conversation goes on from `toSeq`, which is this event's parent. A view subscribes again."),
  "branch.summarised": z.object({ lastSeq: z.number(), summary: text }).describe("Of the path to a message."),
  "changes.applied": z
    .object({
      paths: z.array(text),
      base: text,
      previousBase: text.optional(),
      undoSeq: z.number().optional(),
      switched,
      isAll: z.boolean().optional().describe("Nothing was left to review."),
      unsaved: z
        .array(z.object({ path: text, version: text.nullable().describe("Of the file on disk, which lacks it.") }))
        .optional()
        .describe("Where the change went into an editor's buffer."),
    })
    .describe("A worktree's changes reached the user's files."),
  "changes.kept": z.object({ paths: z.array(text), baselines }).describe("Changes made in place were accepted."),
  "changes.discarded": z
    .object({
      paths: z.array(text),
      dropped: text.optional().describe("The hunks, where only a part of a file's changes went."),
      tree: text.optional().describe("The worktree's git tree before."),
      treeAfter: text.optional(),
      baselines: baselines.optional(),
      undoSeq: z.number().optional(),
    })
    .describe("Changes were dropped."),
  "changes.undone": z
    .object({ ofSeq: z.number(), what: z.enum(["apply", "keep", "discard"]), paths: z.array(text) })
    .describe("One of the last three was taken back."),
  "changes.viewed": z.object({ path: text, after: text.nullable(), viewed: z.boolean() }).describe("A mark on a file."),
  "comment.added": z.object({ comment: Comment }).describe("It waits to be sent."),
  "comment.removed": z.object({ commentId: text }).describe("It is not sent."),
  "comments.sent": z
    .object({ commentIds: z.array(text), tree: text.optional().describe("The worktree's git tree at that time.") })
    .describe("A round of review is over."),
  "worktree.updated": z.object({ changes: Worktree.partial() }).describe("It was set up, updated or removed."),
  ...jobEvents,
};

export const EventEnvelope = z.object({
  seq: z.number().describe("1, 2, 3, … within a session."),
  id: z.string(),
  parentId: z.string().nullable(),
  version: z.number(),
  at: z.number().describe("Milliseconds since 1970."),
});

export type EventType = keyof typeof eventPayloads;
/** An event before the log has numbered it. */
export type Draft<T extends EventType = EventType> = {
  [K in T]: { type: K } & (K extends
    "turn.resumed" | "turn.waitingForTasks" | "need.dismissed" | `speculation.${string}`
    ? unknown
    : z.infer<(typeof eventPayloads)[K]>);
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
