import * as z from "zod";
import { UnattributedFile, Uncovered } from "../../protocol/file-changes";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";

export const RestoreScope = z.enum(["files", "conversation", "both"]).meta({ id: "RestoreScope" });
export type RestoreScope = z.infer<typeof RestoreScope>;

export const Checkpoint = z
  .object({
    checkpointId: z.string(),
    kind: z.enum(["turn", "named"]),
    label: z.string().describe("Its name, or the start of the turn's message."),
    at: z.number(),
    isActive: z.boolean().describe("False in a stretch of the conversation that was rewound."),
  })
  .meta({ id: "Checkpoint" });
export type Checkpoint = z.infer<typeof Checkpoint>;

export const RestoredFile = z
  .object({
    path: z.string().describe("Relative to the session's `workDir`, or absolute outside it."),
    effect: z.enum(["change", "delete", "create"]),
    coverage: z
      .enum(["captured", "observed"])
      .describe("`captured`: a file tool changed it. `observed`: a command did."),
    conflict: z.string().optional().describe("Why it cannot be restored."),
  })
  .meta({ id: "RestoredFile" });
export type RestoredFile = z.infer<typeof RestoredFile>;

/** A checkpoint is a place in a log: the moment before the event `seq`. */
export function checkpointIdOf(sessionId: string, seq: number): string {
  return `${sessionId}@${seq}`;
}

const leftAndStaged = {
  unattributed: z.array(UnattributedFile).optional(),
  staged: z.array(z.string()).optional().describe("Files whose version in git's index is put back."),
  stillApplied: z
    .array(z.string())
    .optional()
    .describe("Files of the worktree whose applied changes stay in the user's folder, until the next apply."),
};

const OfCheckpoint = z.strictObject({ checkpointId: Id });

export const checkpointMethods = {
  "checkpoint/list": {
    summary: "A session's checkpoints, oldest first: one from before each turn, and the named ones.",
    params: OfSession,
    result: z.object({
      items: z.array(Checkpoint),
      undoCheckpointId: z.string().nullable().describe("From before the last restore."),
    }),
    errors: ["notFound"],
  },
  "checkpoint/save": {
    summary: "Name the present state of the conversation and of the session's changes.",
    params: z.strictObject({ sessionId: Id, label: z.string().trim().min(1).max(200) }),
    result: z.object({ checkpointId: z.string() }),
    errors: ["notFound", "turnRunning"],
  },
  "checkpoint/preview": {
    summary: "What a restore would do. Changes nothing.",
    params: OfCheckpoint,
    result: z.object({
      files: z.array(RestoredFile),
      uncovered: z.array(Uncovered).describe("What may have changed since, and would stay as it is."),
      ...leftAndStaged,
      messages: z.number().describe("How many of the user's messages would leave the conversation."),
    }),
    errors: ["notFound"],
  },
  "checkpoint/read": {
    summary: "A file of the preview as text: as it is, and as a restore would leave it.",
    params: OfCheckpoint.extend({ path: Path }),
    result: z.object({ now: z.string(), restored: z.string() }),
    errors: ["notFound"],
  },
  "checkpoint/restore": {
    summary: "Take back what the session did after a checkpoint, and nothing else. A clash changes nothing.",
    params: OfCheckpoint.extend({
      scope: RestoreScope,
      confirm,
      paths: z.array(Path).optional().describe("Only these files of the preview."),
    }),
    result: z.object({
      restored: z.array(z.string()),
      uncovered: z.array(Uncovered),
      ...leftAndStaged,
      undoCheckpointId: z.string().describe("Restore this with the same scope to undo."),
    }),
    errors: [
      "notFound",
      "confirmationRequired",
      "conflict",
      "turnRunning",
      "folderMissing",
      "readOnly",
      "tooLarge",
      "storageFailed",
    ],
  },
  "editor/saved": {
    summary: "Say that the user has saved a file, so that it is not taken for the work of a command that is running.",
    params: z.strictObject({ path: Path }),
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;

export const checkpointEvents = {
  "checkpoint.saved": z.object({ label: z.string() }).describe("A named checkpoint."),
  "checkpoint.restored": z
    .object({
      toSeq: z.number(),
      scope: RestoreScope,
      paths: z.array(z.string()),
      stillApplied: z.array(z.string()).optional().describe("Of these, the user's folder keeps what was applied."),
      undoSeq: z.number().describe("Its `files.changed`, which is the checkpoint that undoes it."),
    })
    .describe("A restore is done."),
};
