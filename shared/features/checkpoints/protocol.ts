import * as z from "zod";
import { UnattributedFile, Uncovered } from "../../protocol/file-changes";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";

export const RestoreScope = z.enum(["files", "conversation", "both"]).meta({ id: "RestoreScope" });
export type RestoreScope = z.infer<typeof RestoreScope>;

export const Checkpoint = z
  .object({
    checkpointId: z.string(),
    kind: z.enum(["turn", "named"]),
    label: z.string().describe("The checkpoint's name, or the start of the turn's message."),
    at: z.number(),
    isActive: z
      .boolean()
      .describe("This is false if the checkpoint is in a part of the conversation that was rewound."),
  })
  .meta({ id: "Checkpoint" });
export type Checkpoint = z.infer<typeof Checkpoint>;

export const RestoredFile = z
  .object({
    path: z
      .string()
      .describe("The path is relative to the session's `workDir`, or absolute if it is outside that folder."),
    effect: z.enum(["change", "delete", "create"]),
    coverage: z
      .enum(["captured", "observed"])
      .describe("`captured` means that a file tool changed the file, and `observed` that a command did."),
    conflict: z.string().optional().describe("The reason why the file cannot be restored."),
  })
  .meta({ id: "RestoredFile" });
export type RestoredFile = z.infer<typeof RestoredFile>;

/** A checkpoint is the position in a session's log just before the event `seq`. */
export function checkpointIdOf(sessionId: string, seq: number): string {
  return `${sessionId}@${seq}`;
}

const restoreDetails = {
  unattributed: z.array(UnattributedFile).optional(),
  staged: z.array(z.string()).optional().describe("The files whose staged version in git's index is restored."),
  stillApplied: z
    .array(z.string())
    .optional()
    .describe("The worktree's files whose applied changes stay in the user's folder until the next apply."),
};

const OfCheckpoint = z.strictObject({ checkpointId: Id });

export const checkpointMethods = {
  "checkpoint/list": {
    summary:
      "List a session's checkpoints, oldest first. There is one from before each turn, in addition to the named ones.",
    params: OfSession,
    result: z.object({
      items: z.array(Checkpoint),
      undoCheckpointId: z.string().nullable().describe("The checkpoint from just before the last restore."),
    }),
    errors: ["notFound"],
  },
  "checkpoint/save": {
    summary: "Save the current state of the conversation and of the session's changes as a named checkpoint.",
    params: z.strictObject({ sessionId: Id, label: z.string().trim().min(1).max(200) }),
    result: z.object({ checkpointId: z.string() }),
    errors: ["notFound", "turnRunning"],
  },
  "checkpoint/preview": {
    summary: "Show what a restore would do, without changing anything.",
    params: OfCheckpoint,
    result: z.object({
      files: z.array(RestoredFile),
      uncovered: z
        .array(Uncovered)
        .describe("The things that may have changed since the checkpoint, and that a restore would not undo."),
      ...restoreDetails,
      messages: z
        .number()
        .describe("The number of the user's messages that a restore would remove from the conversation."),
    }),
    errors: ["notFound"],
  },
  "checkpoint/read": {
    summary: "Read a file of the preview as text, both as it is now and as a restore would leave it.",
    params: OfCheckpoint.extend({ path: Path }),
    result: z.object({ now: z.string(), restored: z.string() }),
    errors: ["notFound"],
  },
  "checkpoint/restore": {
    summary:
      "Undo what the session did after a checkpoint, and nothing else. If there is a conflict, nothing is changed.",
    params: OfCheckpoint.extend({
      scope: RestoreScope,
      confirm,
      paths: z.array(Path).optional().describe("Restore only these files of the preview."),
    }),
    result: z.object({
      restored: z.array(z.string()),
      uncovered: z.array(Uncovered),
      ...restoreDetails,
      undoCheckpointId: z.string().describe("To undo the restore, restore this checkpoint with the same scope."),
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
    summary:
      "Report that the user has saved a file, so that the change is not attributed to a command that is running.",
    params: z.strictObject({ path: Path }),
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;

export const checkpointEvents = {
  "checkpoint.saved": z.object({ label: z.string() }).describe("A named checkpoint was saved."),
  "checkpoint.restored": z
    .object({
      toSeq: z.number(),
      scope: RestoreScope,
      paths: z.array(z.string()),
      stillApplied: z
        .array(z.string())
        .optional()
        .describe("The restored files whose applied changes are still in the user's folder."),
      undoSeq: z
        .number()
        .describe("The `seq` of the restore's `files.changed` event, which is the checkpoint that undoes the restore."),
    })
    .describe("A checkpoint was restored."),
};
