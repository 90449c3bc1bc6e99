import * as z from "zod";
import { confirm, Id, OfSession, Path, type MethodTable } from "../../protocol/spec";

export const FileImage = z
  .object({
    id: z.string().describe("The SHA-256 of the bytes."),
    mode: z.enum(["file", "executable", "link"]),
    isPrivate: z.boolean().optional().describe("Only its owner could read it."),
    permissions: z.number().optional().describe("Its mode bits."),
    folderPermissions: z.array(z.number()).optional().describe("Those of the folders above it, nearest first."),
    large: z
      .object({ size: z.number(), copy: z.string().optional().describe("Where its bytes are kept.") })
      .optional()
      .describe("It is over 32 MiB, and `id` is that of its description."),
  })
  .meta({ id: "FileImage" });
export type FileImage = z.infer<typeof FileImage>;

export const RecordedChange = z
  .object({ path: z.string().describe("Absolute."), before: FileImage.nullable(), after: FileImage.nullable() })
  .meta({ id: "RecordedChange" });
export type RecordedChange = z.infer<typeof RecordedChange>;

export const StagedChange = z
  .object({
    path: z.string().describe("Absolute."),
    before: FileImage.nullable().describe("The version that was staged in git, if any."),
    after: z.string().nullable().describe("The id of the blob that is staged now."),
  })
  .meta({ id: "StagedChange" });
export type StagedChange = z.infer<typeof StagedChange>;

export const RecordedFolder = z
  .object({
    path: z.string().describe("Absolute."),
    permissions: z.number().describe("As they were before."),
    madeAt: z.number(),
  })
  .meta({ id: "RecordedFolder" });
export type RecordedFolder = z.infer<typeof RecordedFolder>;

export const UnattributedFile = z
  .object({
    path: z.string().describe("Relative to the session's `workDir`, or absolute outside it."),
    status: z.enum(["added", "modified", "deleted"]),
    command: z.string().describe("What was running when it changed."),
    before: z.string().nullable().describe("A content id for `diff/read`."),
    after: z.string().nullable(),
  })
  .describe("Nothing shows that the agent made this change, so it counts as the user's until `diff/claim`.")
  .meta({ id: "UnattributedFile" });
export type UnattributedFile = z.infer<typeof UnattributedFile>;

export const Uncovered = z
  .object({ subject: z.string().describe("A path, or a call."), reason: z.string() })
  .meta({ id: "Uncovered" });
export type Uncovered = z.infer<typeof Uncovered>;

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
} as const satisfies MethodTable;
