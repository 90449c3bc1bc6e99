import * as z from "zod";
import { FileImage, UnattributedFile } from "../../protocol/file-changes";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";
import { CheckEvidence } from "../checks/protocol";

export const Hunk = z
  .object({
    hunkId: z.string().describe("The id is derived from the content, so a hunk that changes gets a new id."),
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
    path: z.string().describe("The path is relative to `root`, or absolute if it is outside that folder."),
    status: z.enum(["added", "modified", "deleted", "renamed"]),
    oldPath: z
      .string()
      .optional()
      .describe("The earlier path of a renamed file. Applying any of the file's hunks renames it."),
    modeChange: z.string().optional().describe("The change of the file's mode, such as `file → executable`."),
    binary: z.boolean(),
    added: z.number(),
    removed: z.number(),
    before: z.string().nullable().describe("A content id for `diff/read`."),
    after: z.string().nullable(),
    viewed: z.boolean().optional().describe("The user has marked the file as viewed, and it has not changed since."),
    hunks: z
      .array(Hunk)
      .describe(
        "Each block of changed lines is one hunk. A change that has no lines, such as one to a binary file, is one empty hunk.",
      ),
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
  .object({
    commentId: z.string(),
    ...CommentPlace.shape,
    quote: z.string().describe("The lines as they were when the comment was made."),
    anchor: z
      .object({ contentId: z.string(), startLine: z.number(), endLine: z.number() })
      .optional()
      .describe("The version of the file in which the comment was made, and its lines there."),
  })
  .meta({ id: "Comment" });
export type Comment = z.infer<typeof Comment>;

export const CommentPosition = z
  .object({
    commentId: z.string(),
    path: z.string(),
    startLine: z.number(),
    endLine: z.number(),
    isGone: z.boolean().describe("The lines have been removed, and the position is where they were."),
  })
  .meta({ id: "CommentPosition" });
export type CommentPosition = z.infer<typeof CommentPosition>;

export const ConflictingFile = z
  .object({
    path: z.string(),
    reason: z.string(),
    version: z
      .string()
      .optional()
      .describe("This identifies both sides for a resolution. It is left out if no choice of a side would help."),
    canMerge: z.boolean().describe("Both sides are text, so that a resolution can give the merged `text`."),
    regions: z
      .array(z.object({ line: z.number(), user: z.array(z.string()), agent: z.array(z.string()) }))
      .describe("The lines that conflict, with the number of the first in the user's file. Long regions are cut."),
    texts: z
      .object({ base: z.string(), user: z.string(), agent: z.string(), marked: z.string() })
      .optional()
      .describe("The three sides, and their merge with conflict markers. Only the file `textsOf` has them."),
  })
  .meta({ id: "ConflictingFile" });
export type ConflictingFile = z.infer<typeof ConflictingFile>;

const take = z
  .enum(["user", "agent", "text"])
  .describe("Whose lines win where the two conflict. With `text`, the file gets that text.");

const Resolution = z
  .strictObject({
    path: Path,
    version: z
      .string()
      .describe("The `version` from `diff/conflicts`. If either side has changed, nothing is applied."),
    take,
    text: z.string().optional(),
  })
  .refine(({ take, text }) => (take === "text") === (text !== undefined), '`text` goes with `take: "text"` only');
export type Resolution = z.infer<typeof Resolution>;

export const switched = z
  .object({ from: z.string(), to: z.string() })
  .optional()
  .describe(
    "This is set if the user's folder is on a different branch than the one that the work began from. `HEAD` stands for no branch.",
  );

const ContentId = z.string().regex(/^[0-9a-f]{40,64}$/);
const since = z.enum(["comments"]).optional().describe("Show only what has changed since comments were last sent.");
const hunkIds = z.array(Id).optional().describe("Act on exactly these hunks. Omit this for all hunks.");
const Paths = z.object({ paths: z.array(z.string()) });
const errors = ["notFound", "folderMissing", "gitFailed"] as const;
const writeErrors = [...errors, "confirmationRequired", "conflict", "tooLarge", "storageFailed"] as const;

export const reviewMethods = {
  "diff/get": {
    summary:
      "Get the changes that wait for review. In a worktree those are the unapplied changes, and in place the ones not yet kept.",
    params: z.strictObject({ sessionId: Id, since }),
    result: z.object({
      files: z.array(ChangedFile),
      root: z.string().describe("The folder that holds the changed files."),
      commits: z.array(z.string()).describe("The subjects of the commits made in the worktree."),
      unattributed: z.array(UnattributedFile).optional().describe("The other files that changed while commands ran."),
      switched,
      checks: z.array(CheckEvidence).describe("The latest run of each check, by Tiller or by the agent, newest first."),
      changedTests: z
        .array(z.string())
        .describe("The files among the changes that are earlier tests, or that say which tests run."),
      comments: z.array(CommentPosition).optional().describe("Where the lines of the unsent comments are now."),
      hasRound: z.boolean().describe("This is true once comments have been sent, so that `since` can be used."),
    }),
    errors,
  },
  "diff/read": {
    summary: "Read one side of a changed file as text.",
    params: z.strictObject({ sessionId: Id, path: Path, contentId: ContentId }),
    result: z.object({ text: z.string() }),
    errors,
  },
  "diff/claim": {
    summary: "Count unattributed changes as the agent's, so that the review lists them and a restore undoes them.",
    params: z.strictObject({
      sessionId: Id,
      paths: z.array(Path).optional().describe("The files to claim. Omit this for all files."),
      owner: z
        .enum(["agent", "user"])
        .optional()
        .describe("With `user`, the files are only removed from the list of unattributed changes. Default: `agent`."),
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
      "Merge a worktree's changes into the user's files and unsaved buffers, all or nothing, without staging them. For a session that works in place, keep its changes.",
    params: z.strictObject({
      sessionId: Id,
      confirm,
      hunkIds,
      unsavedPaths: z
        .array(Path)
        .optional()
        .describe(
          "A client that is not an attached editor lists the files with unsaved edits here. They count as conflicts.",
        ),
      resolutions: z.array(Resolution).optional().describe("How to settle the files that `diff/conflicts` lists."),
    }),
    result: Paths.extend({
      branch: z
        .string()
        .optional()
        .describe("The branch that the user's folder is on. It is left out for a session that works in place."),
      switched,
      unsaved: z.array(z.string()).optional().describe("These files changed only in the editor, and need saving."),
    }),
    errors: writeErrors,
  },
  "diff/conflicts": {
    summary:
      "List the files in which an apply of these hunks would conflict with the user's changes. It changes nothing.",
    params: z.strictObject({ sessionId: Id, hunkIds, textsOf: Path.optional() }),
    result: z.object({ files: z.array(ConflictingFile) }),
    errors: [...errors, "conflict"],
  },
  "diff/discard": {
    summary: "Discard changes, and tell the agent. While a turn runs, `hunkIds` is required.",
    params: z.strictObject({ sessionId: Id, confirm, hunkIds }),
    result: Paths,
    errors: [...writeErrors, "turnRunning"],
  },
  "diff/undo": {
    summary: "Undo the latest apply or discard that has not been undone yet. Edits made since then are kept.",
    params: z.strictObject({ sessionId: Id, confirm }),
    result: Paths,
    errors: writeErrors,
  },
  "diff/update": {
    summary:
      "Bring the user's version of each conflicting file into the worktree, and start a turn that resolves the conflicts.",
    params: OfSession,
    result: Paths.extend({ turnId: z.string().nullable().describe("This is null if there is no conflict.") }),
    errors: [...errors, "noWorktree", "turnRunning", "conflict", "tooLarge"],
  },
  "comment/add": {
    summary: "Comment on lines of a changed file. The comment waits in the session's `comments` until `comment/send`.",
    params: CommentPlace.extend({
      sessionId: Id,
      contentId: ContentId.optional().describe(
        "The version of the side that the user saw. Default: its current version.",
      ),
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
    summary: "Send the waiting comments to the agent, as one message, each with its lines as they are now.",
    params: z.strictObject({
      sessionId: Id,
      text: z.string().max(20_000).optional().describe("A general comment on the changes as a whole."),
    }),
    result: z.object({ turnId: z.string() }),
    errors: [...errors, "readOnly"],
  },
} as const satisfies MethodTable;

const baselines = z
  .array(z.object({ path: z.string(), base: FileImage.nullable(), head: FileImage.nullable() }))
  .describe(
    "For a session that works in place, this holds each file without (`base`) and with (`head`) the changes that still wait for review.",
  );

export const reviewEvents = {
  "changes.applied": z
    .object({
      paths: z.array(z.string()),
      base: z.string(),
      previousBase: z.string().optional(),
      undoSeq: z.number().optional(),
      switched,
      landingId: z.string().optional().describe("The landing that applied them."),
      resolved: z
        .array(z.object({ path: z.string(), take }))
        .optional()
        .describe("The conflicts that the user settled."),
      isAll: z.boolean().optional().describe("This is true if nothing was left to review."),
      unsaved: z
        .array(
          z.object({
            path: z.string(),
            version: z.string().nullable().describe("The version of the file on disk, which does not have the change."),
          }),
        )
        .optional()
        .describe("The files whose change went into an editor's unsaved buffer."),
    })
    .describe("A worktree's changes were applied to the user's files."),
  "changes.kept": z.object({ paths: z.array(z.string()), baselines }).describe("Changes made in place were kept."),
  "changes.discarded": z
    .object({
      paths: z.array(z.string()),
      dropped: z.string().optional().describe("The discarded hunks, if only some of a file's changes were discarded."),
      tree: z.string().optional().describe("The worktree's git tree before the discard."),
      treeAfter: z.string().optional(),
      baselines: baselines.optional(),
      undoSeq: z.number().optional(),
    })
    .describe("Changes were discarded."),
  "changes.undone": z
    .object({ ofSeq: z.number(), what: z.enum(["apply", "keep", "discard"]), paths: z.array(z.string()) })
    .describe("An apply, keep or discard was undone."),
  "changes.viewed": z
    .object({ path: z.string(), after: z.string().nullable(), viewed: z.boolean() })
    .describe("A file was marked as viewed, or the mark was removed."),
  "comment.added": z.object({ comment: Comment }).describe("A review comment was added, and waits to be sent."),
  "comment.removed": z.object({ commentId: z.string() }).describe("A review comment was removed before it was sent."),
  "comments.sent": z
    .object({
      commentIds: z.array(z.string()),
      tree: z.string().optional().describe("The worktree's git tree when the comments were sent."),
    })
    .describe("The waiting comments were sent to the agent, which ends a round of review."),
};

export const reviewStateFields = {
  hasChanges: z.boolean().describe("The session may have changes that wait for review."),
  comments: z.array(Comment).describe("The review comments that have not been sent."),
};
