import * as z from "zod";
import { Id, OfSession, Path, type MethodTable } from "./spec";

export const Worktree = z
  .object({
    path: z.string(),
    branch: z.string(),
    repository: z.string().describe("The root of the user's checkout."),
    base: z.string().describe("The git tree that changes are measured from. Applying moves it."),
    leftBehind: z.number().describe("Uncommitted files in the user's checkout, which the worktree started without."),
  })
  .meta({ id: "Worktree" });
export type Worktree = z.infer<typeof Worktree>;

export const Hunk = z
  .object({
    hunkId: z.string().describe("Follows from the content: a hunk that changes gets a new id."),
    oldStart: z.number(),
    oldLines: z.number(),
    newStart: z.number(),
    newLines: z.number(),
    lines: z.array(z.string()),
  })
  .meta({ id: "Hunk" });
export type Hunk = z.infer<typeof Hunk>;

export const ChangedFile = z
  .object({
    path: z.string().describe("Relative to the repository's root."),
    status: z.enum(["added", "modified", "deleted"]),
    binary: z.boolean(),
    added: z.number(),
    removed: z.number(),
    before: z.string().nullable().describe("A content id for `diff/read`."),
    after: z.string().nullable(),
    hunks: z.array(Hunk).describe("A change with no lines, such as to a binary file, is one empty hunk."),
  })
  .meta({ id: "ChangedFile" });
export type ChangedFile = z.infer<typeof ChangedFile>;

const confirm = z.boolean().optional().describe("Must be true.");
const Paths = z.object({ paths: z.array(z.string()) });

export const diffMethods = {
  "diff/get": {
    summary: "The changes in a session's worktree that have not been applied.",
    params: OfSession,
    result: z.object({ files: z.array(ChangedFile) }),
    errors: ["notFound", "noWorktree", "folderMissing", "gitFailed"],
  },
  "diff/read": {
    summary: "One side of a changed file, as text.",
    params: z.strictObject({ sessionId: Id, path: Path, contentId: z.string().regex(/^[0-9a-f]{40,64}$/) }),
    result: z.object({ text: z.string() }),
    errors: ["notFound", "noWorktree", "folderMissing", "gitFailed"],
  },
  "diff/apply": {
    summary: "Merge the worktree's changes into the user's files, all or nothing. Nothing is staged or committed.",
    params: z.strictObject({
      sessionId: Id,
      confirm,
      hunkIds: z.array(Id).optional().describe("Apply exactly these. Omit to apply all."),
      unsavedPaths: z.array(Path).optional().describe("Absolute paths with unsaved edits, which count as conflicts."),
    }),
    result: Paths,
    errors: ["notFound", "noWorktree", "folderMissing", "confirmationRequired", "conflict", "gitFailed"],
  },
  "diff/discard": {
    summary: "Drop all of the worktree's changes that have not been applied.",
    params: z.strictObject({ sessionId: Id, confirm }),
    result: Paths,
    errors: ["notFound", "noWorktree", "folderMissing", "confirmationRequired", "turnRunning", "gitFailed"],
  },
} as const satisfies MethodTable;
