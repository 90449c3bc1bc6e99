import * as z from "zod";
import { confirm, Id, OfSession, type MethodTable } from "../../protocol/spec";
import { Worktree } from "../../protocol/worktree";
import { trashed, trashMethods } from "./trash";

const errors = ["notFound", "noWorktree", "folderMissing", "gitFailed"] as const;
const Message = z.string().max(60_000).regex(/\S/, "it is empty");

const warning = z.string().optional().describe("What it left out, or why no hooks ran.");

export const worktreeMethods = {
  ...trashMethods,
  "worktree/remove": {
    summary:
      "Remove an idle session's worktree and branch, unless there is work in them. Other files that exist only there go to the trash.",
    params: z.strictObject({
      sessionId: Id,
      force: z.boolean().optional().describe("With `confirm`: move that work to the trash too."),
      confirm,
    }),
    result: z.object({ work: z.array(z.string()).describe("Why it stays. Empty if it is gone."), trashed }),
    errors: [...errors, "turnRunning", "confirmationRequired"],
  },
  "branch/status": {
    summary: "What a commit, a push and a pull request of the session's git branch would hold.",
    params: OfSession,
    result: z.object({
      branch: z.string(),
      uncommitted: z.array(z.string()),
      discarded: z.array(z.string()).describe("Files whose discarded changes the last commit still has."),
      discardedInHistory: z
        .array(z.string())
        .describe("Files whose discarded changes an earlier, unpushed commit shows."),
      commits: z.array(z.string()).describe("The subjects of the session's commits, oldest first."),
      remote: z.string().nullable().describe("Where it would be pushed."),
      unpushed: z.number().describe("Commits that the remote lacks, the user's earlier ones included."),
      target: z.string().nullable().describe("The branch that a pull request would ask to join."),
    }),
    errors,
  },
  "branch/draft": {
    summary: "Have the `min` model draft a message: a first line, a blank line and a body.",
    params: z.strictObject({ sessionId: Id, for: z.enum(["commit", "pullRequest"]) }),
    result: z.object({
      message: z.string(),
      problem: z.string().optional().describe("Why no model wrote it. It is then the session's title."),
    }),
    errors,
  },
  "branch/commit": {
    summary: "Commit all that is in the worktree to its branch, with the user's hooks and signing.",
    params: z.strictObject({ sessionId: Id, message: Message, confirm }),
    result: z.object({ commit: z.string(), warning }),
    errors: [...errors, "confirmationRequired", "turnRunning"],
  },
  "branch/push": {
    summary:
      "Push the session's branch. Never by force, nor with discarded changes or with none of the work committed.",
    params: z.strictObject({
      sessionId: Id,
      confirm,
      keepCommits: z
        .boolean()
        .optional()
        .describe("Otherwise the unpushed commits are squashed, if one of them shows what was discarded."),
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
  "worktree.updated": z.object({ changes: Worktree.partial() }).describe("It was set up, updated or removed."),
};
