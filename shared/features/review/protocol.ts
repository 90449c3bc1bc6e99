import * as z from "zod";
import { FileImage, UnattributedFile } from "../../protocol/file-changes";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";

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
    path: z.string().describe("Relative to `root`, or absolute outside it."),
    status: z.enum(["added", "modified", "deleted", "renamed"]),
    oldPath: z.string().optional().describe("Of a renamed file. Applying any of its hunks renames it."),
    modeChange: z.string().optional().describe("Such as `file → executable`."),
    binary: z.boolean(),
    added: z.number(),
    removed: z.number(),
    before: z.string().nullable().describe("A content id for `diff/read`."),
    after: z.string().nullable(),
    viewed: z.boolean().optional().describe("The user has marked it, and it has not changed since."),
    hunks: z.array(Hunk).describe("A change with no lines, such as to a binary file, is one empty hunk."),
  })
  .meta({ id: "ChangedFile" });
export type ChangedFile = z.infer<typeof ChangedFile>;

const CommentPlace = z.strictObject({
  path: Path,
  side: z.enum(["before", "after"]),
  startLine: z.int().min(1),
  endLine: z.int().min(1),
  text: z.string().max(10_000).regex(/\S/, "the comment is empty"),
});

export const Comment = z
  .object({ commentId: z.string(), ...CommentPlace.shape, quote: z.string().describe("The lines, as they were then.") })
  .meta({ id: "Comment" });
export type Comment = z.infer<typeof Comment>;

export const switched = z
  .object({ from: z.string(), to: z.string() })
  .optional()
  .describe("The user's folder is on another branch than the work began from. `HEAD` stands for no branch.");

const ContentId = z.string().regex(/^[0-9a-f]{40,64}$/);
const since = z.enum(["comments"]).optional().describe("Only what has changed since comments were last sent.");
const hunkIds = z.array(Id).optional().describe("Exactly these. Omit for all.");
const Paths = z.object({ paths: z.array(z.string()) });
const errors = ["notFound", "folderMissing", "gitFailed"] as const;
const changing = [...errors, "confirmationRequired", "conflict", "tooLarge", "storageFailed"] as const;

export const reviewMethods = {
  "diff/get": {
    summary: "The changes that wait for review: a worktree's unapplied ones, or in place those not yet kept.",
    params: z.strictObject({ sessionId: Id, since }),
    result: z.object({
      files: z.array(ChangedFile),
      root: z.string().describe("The folder that holds the changed files."),
      commits: z.array(z.string()).describe("The subjects of the commits made in the worktree."),
      unattributed: z.array(UnattributedFile).optional().describe("What else changed while commands ran."),
      switched,
      hasRound: z.boolean().describe("Comments have been sent, so `since` has a meaning."),
    }),
    errors,
  },
  "diff/read": {
    summary: "One side of a changed file, as text.",
    params: z.strictObject({ sessionId: Id, path: Path, contentId: ContentId }),
    result: z.object({ text: z.string() }),
    errors,
  },
  "diff/claim": {
    summary: "Count unattributed changes as the agent's, so that the review lists them and a restore takes them back.",
    params: z.strictObject({
      sessionId: Id,
      paths: z.array(Path).optional().describe("Omit for all."),
      owner: z.enum(["agent", "user"]).optional().describe("`user` only takes them off the list. Default: `agent`."),
    }),
    result: Paths,
    errors: ["notFound"],
  },
  "diff/markViewed": {
    summary: "Mark a file as viewed, until it changes again.",
    params: z.strictObject({ sessionId: Id, path: Path, after: ContentId.nullable(), viewed: z.boolean() }),
    result: Nothing,
    errors: ["notFound"],
  },
  "diff/apply": {
    summary:
      "Merge a worktree's changes into the user's files and unsaved buffers, all or nothing, and stage nothing. In place, keep them.",
    params: z.strictObject({
      sessionId: Id,
      confirm,
      hunkIds,
      unsavedPaths: z
        .array(Path)
        .optional()
        .describe("For a client that is not an attached editor: files with unsaved edits, which count as conflicts."),
    }),
    result: Paths.extend({
      branch: z.string().optional().describe("The branch that the user's folder is on. Not given in place."),
      switched,
      unsaved: z.array(z.string()).optional().describe("These changed only in the editor, and need saving."),
    }),
    errors: changing,
  },
  "diff/discard": {
    summary: "Drop changes, and tell the agent. While a turn runs, `hunkIds` must name them.",
    params: z.strictObject({ sessionId: Id, confirm, hunkIds }),
    result: Paths,
    errors: [...changing, "turnRunning"],
  },
  "diff/undo": {
    summary: "Take back the latest apply or discard that has not been taken back. Edits made since are kept.",
    params: z.strictObject({ sessionId: Id, confirm }),
    result: Paths,
    errors: changing,
  },
  "diff/update": {
    summary: "Bring the user's side of each clashing file into the worktree, and start a turn that resolves them.",
    params: OfSession,
    result: Paths.extend({ turnId: z.string().nullable().describe("Null if nothing clashes.") }),
    errors: [...errors, "noWorktree", "turnRunning", "conflict", "tooLarge"],
  },
  "comment/add": {
    summary: "Comment on lines of a changed file. It waits in the session's `comments` until `comment/send`.",
    params: CommentPlace.extend({
      sessionId: Id,
      contentId: ContentId.optional().describe("The side as it was shown. Default: as it is now."),
    }),
    result: z.object({ commentId: z.string() }),
    errors: [...errors, "tooLarge"],
  },
  "comment/remove": {
    summary: "Remove a comment that has not been sent.",
    params: z.strictObject({ sessionId: Id, commentId: Id }),
    result: Nothing,
    errors: ["notFound"],
  },
  "comment/send": {
    summary: "Send the waiting comments to the agent, as one message.",
    params: z.strictObject({ sessionId: Id, text: z.string().max(20_000).optional().describe("Words on the whole.") }),
    result: z.object({ turnId: z.string() }),
    errors: [...errors, "readOnly"],
  },
} as const satisfies MethodTable;

const baselines = z
  .array(z.object({ path: z.string(), base: FileImage.nullable(), head: FileImage.nullable() }))
  .describe("In place: each file without and with the changes that still wait.");

export const reviewEvents = {
  "changes.applied": z
    .object({
      paths: z.array(z.string()),
      base: z.string(),
      previousBase: z.string().optional(),
      undoSeq: z.number().optional(),
      switched,
      isAll: z.boolean().optional().describe("Nothing was left to review."),
      unsaved: z
        .array(
          z.object({
            path: z.string(),
            version: z.string().nullable().describe("Of the file on disk, which lacks it."),
          }),
        )
        .optional()
        .describe("Where the change went into an editor's buffer."),
    })
    .describe("A worktree's changes reached the user's files."),
  "changes.kept": z.object({ paths: z.array(z.string()), baselines }).describe("Changes made in place were accepted."),
  "changes.discarded": z
    .object({
      paths: z.array(z.string()),
      dropped: z.string().optional().describe("The hunks, where only a part of a file's changes went."),
      tree: z.string().optional().describe("The worktree's git tree before."),
      treeAfter: z.string().optional(),
      baselines: baselines.optional(),
      undoSeq: z.number().optional(),
    })
    .describe("Changes were dropped."),
  "changes.undone": z
    .object({ ofSeq: z.number(), what: z.enum(["apply", "keep", "discard"]), paths: z.array(z.string()) })
    .describe("One of the last three was taken back."),
  "changes.viewed": z
    .object({ path: z.string(), after: z.string().nullable(), viewed: z.boolean() })
    .describe("A mark on a file."),
  "comment.added": z.object({ comment: Comment }).describe("It waits to be sent."),
  "comment.removed": z.object({ commentId: z.string() }).describe("It is not sent."),
  "comments.sent": z
    .object({
      commentIds: z.array(z.string()),
      tree: z.string().optional().describe("The worktree's git tree at that time."),
    })
    .describe("A round of review is over."),
};

export const reviewStateFields = {
  hasChanges: z.boolean().describe("It has changed files since the user last applied, kept or discarded any."),
  comments: z.array(Comment).describe("Review comments that have not been sent."),
};
