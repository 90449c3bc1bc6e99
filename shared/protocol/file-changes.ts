import * as z from "zod";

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
