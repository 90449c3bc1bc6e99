import * as z from "zod";

export const FileImage = z
  .object({
    id: z.string().describe("The SHA-256 of the bytes."),
    mode: z.enum(["file", "executable", "link"]),
    isPrivate: z.boolean().optional().describe("This is true if only the file's owner could read it."),
    permissions: z.number().optional().describe("The file's mode bits."),
    folderPermissions: z
      .array(z.number())
      .optional()
      .describe("The mode bits of the file's parent folders, nearest first."),
    large: z
      .object({ size: z.number(), copy: z.string().optional().describe("The place where the file's bytes are kept.") })
      .optional()
      .describe(
        "This is set for a file over 32 MiB. Its `id` is then the hash of its description, and not of its bytes.",
      ),
  })
  .meta({ id: "FileImage" });
export type FileImage = z.infer<typeof FileImage>;

export const RecordedChange = z
  .object({
    path: z.string().describe("The path is absolute."),
    before: FileImage.nullable(),
    after: FileImage.nullable(),
  })
  .meta({ id: "RecordedChange" });
export type RecordedChange = z.infer<typeof RecordedChange>;

export const StagedChange = z
  .object({
    path: z.string().describe("The path is absolute."),
    before: FileImage.nullable().describe("The version that was staged in git, if any."),
    after: z.string().nullable().describe("The id of the blob that is staged now."),
  })
  .meta({ id: "StagedChange" });
export type StagedChange = z.infer<typeof StagedChange>;

export const RecordedFolder = z
  .object({
    path: z.string().describe("The path is absolute."),
    permissions: z.number().describe("The folder's mode bits before the change."),
    madeAt: z.number(),
  })
  .meta({ id: "RecordedFolder" });
export type RecordedFolder = z.infer<typeof RecordedFolder>;

export const UnattributedFile = z
  .object({
    path: z
      .string()
      .describe("The path is relative to the session's `workDir`, or absolute if it is outside that folder."),
    status: z.enum(["added", "modified", "deleted"]),
    command: z.string().describe("The command that was running when the file changed."),
    before: z.string().nullable().describe("A content id for `diff/read`."),
    after: z.string().nullable(),
  })
  .describe("Nothing shows that the agent made this change, so it counts as the user's until `diff/claim`.")
  .meta({ id: "UnattributedFile" });
export type UnattributedFile = z.infer<typeof UnattributedFile>;

export const Uncovered = z
  .object({ subject: z.string().describe("The path or the call whose changes were not recorded."), reason: z.string() })
  .meta({ id: "Uncovered" });
export type Uncovered = z.infer<typeof Uncovered>;
