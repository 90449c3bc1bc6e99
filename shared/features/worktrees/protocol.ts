import * as z from "zod";
import { confirm, Id, OfSession, type MethodTable } from "../../protocol/spec";
import { Trees, Worktree } from "../../protocol/worktree";
import { ChangedFile } from "../review/protocol";
import { trashed, trashMethods } from "./trash";

const errors = ["notFound", "noWorktree", "folderMissing", "gitFailed"] as const;
const Message = z.string().max(60_000).regex(/\S/, "it is empty");

const warning = z.string().optional().describe("The warning says what was left out, or why no hooks ran.");

const includeBrought = z
  .boolean()
  .optional()
  .describe("Also commit the `mixed` files, with the user's changes in them.");

export const worktreeMethods = {
  ...trashMethods,
  "worktree/remove": {
    summary:
      "Remove an idle session's worktree and branch, unless there is work in them. Other files that exist only there go to the trash.",
    params: z.strictObject({
      sessionId: Id,
      force: z.boolean().optional().describe("Move any work in the worktree to the trash too. This needs `confirm`."),
      confirm,
    }),
    result: z.object({
      work: z
        .array(z.string())
        .describe("The work because of which the worktree was kept. The list is empty if it was removed."),
      trashed,
    }),
    errors: [...errors, "turnRunning", "confirmationRequired"],
  },
  "branch/status": {
    summary:
      "Show what a commit, a push and a pull request of the session's git branch would contain. In place, only a commit is possible.",
    params: OfSession,
    result: z.object({
      branch: z.string(),
      uncommitted: z.array(z.string()).describe("The files with work of the agent's that a commit would add."),
      mixed: z
        .array(z.string())
        .describe("The files in which the agent has changed the user's uncommitted lines. A commit leaves them out."),
      brought: z
        .array(z.string())
        .describe("The files that unpushed commits have taken from the user's checkout, such as uncommitted work."),
      discarded: z.array(z.string()).describe("The files whose discarded changes are still in the last commit."),
      discardedInHistory: z
        .array(z.string())
        .describe("The files whose discarded changes are in an earlier commit that has not been pushed."),
      commits: z.array(z.string()).describe("The subjects of the session's commits, oldest first."),
      remote: z.string().nullable().describe("The remote that the branch would be pushed to."),
      unpushed: z.number().describe("The number of commits that the remote lacks, including the user's earlier ones."),
      target: z.string().nullable().describe("The branch that a pull request would target."),
    }),
    errors: [...errors, "conflict", "notGitRepository"],
  },
  "branch/preview": {
    summary: "Show what `branch/commit` would commit, in a worktree or in place.",
    params: z.strictObject({ sessionId: Id, includeBrought }),
    result: z.object({
      branch: z.string(),
      tree: z.string().describe("The git tree that the commit would have."),
      files: z.array(ChangedFile).describe("The paths are relative to the repository. `diff/read` has both sides."),
      mixed: z.array(z.string()).describe("The files in which the agent's lines cannot be told from the user's."),
      warning,
    }),
    errors: [...errors, "conflict", "notGitRepository"],
  },
  "branch/draft": {
    summary: "Have the `min` model draft a message: a first line, a blank line and a body.",
    params: z.strictObject({ sessionId: Id, for: z.enum(["commit", "pullRequest"]), includeBrought }),
    result: z.object({
      message: z.string(),
      problem: z
        .string()
        .optional()
        .describe("The reason why no model wrote the message, which is then the session's title."),
    }),
    errors: [...errors, "conflict", "notGitRepository"],
  },
  "branch/commit": {
    summary:
      "Commit the agent's work to its branch, with the user's hooks and signing. In place, that is the user's branch, and their own edits and staged changes stay out of the commit.",
    params: z.strictObject({
      sessionId: Id,
      message: Message,
      confirm,
      includeBrought,
      ifTree: z.string().optional().describe("The `tree` from `branch/preview`. Any other content is refused."),
    }),
    result: z.object({ commit: z.string(), warning }),
    errors: [...errors, "confirmationRequired", "turnRunning", "conflict", "notGitRepository"],
  },
  "branch/push": {
    summary:
      "Push the session's branch, never by force. This is refused if the branch has discarded changes, or none of the work is committed.",
    params: z.strictObject({
      sessionId: Id,
      confirm,
      includeBrought: z.boolean().optional().describe("Push even if the commits have `brought` files."),
      keepCommits: z
        .boolean()
        .optional()
        .describe("Unless this is true, the unpushed commits are squashed if one of them contains discarded changes."),
    }),
    result: z.object({ remote: z.string(), warning }),
    errors: [...errors, "confirmationRequired", "conflict", "turnRunning"],
  },
  "branch/pullRequest": {
    summary: "Open a pull request for the pushed branch, through `gh`. The message's first line is the title.",
    params: z.strictObject({ sessionId: Id, message: Message, confirm }),
    result: z.object({ url: z.string(), warning }),
    errors: [...errors, "confirmationRequired", "conflict"],
  },
} as const satisfies MethodTable;

export const worktreeEvents = {
  "worktree.updated": z
    .object({ changes: Worktree.partial() })
    .describe("The session's worktree was set up, updated or removed."),
  "worktree.caughtUp": z
    .object({
      base: Trees,
      files: Trees.describe("The worktree's files before and after."),
      keptBack: z.array(z.string()).describe("The files that were left as they were, because they conflict."),
      firstSource: z
        .object({ files: z.string(), head: z.string(), branch: z.string() })
        .optional()
        .describe("The user's checkout as an attempt found it at its start. The other attempts start from it too."),
    })
    .describe("The user's current files were brought into the worktree, beneath the agent's changes."),
};
