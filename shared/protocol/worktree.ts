import * as z from "zod";
import { confirm, Id, OfSession, type MethodTable } from "./spec";

export const Worktree = z
  .object({
    path: z.string(),
    branch: z.string(),
    repository: z.string().describe("The root of the user's checkout."),
    base: z.string().describe("The git tree that changes are measured from. Applying moves it."),
    leftBehind: z.number().describe("Uncommitted files in the user's checkout, which the worktree started without."),
    start: z.string().optional().describe("The commit that the branch began at."),
    startBranch: z.string().optional().describe("The user's branch at that time."),
    tip: z.string().optional().describe("The commit that it was at when it was removed."),
    needsSetup: z.boolean().optional().describe("The next turn begins with the setup command."),
    isRemoved: z.boolean().optional().describe("The next turn makes it again."),
  })
  .meta({ id: "Worktree" });
export type Worktree = z.infer<typeof Worktree>;

const errors = ["notFound", "noWorktree", "folderMissing", "gitFailed"] as const;
const Message = z.string().max(60_000).regex(/\S/, "it is empty");

export const worktreeMethods = {
  "worktree/remove": {
    summary: "Remove an idle session's worktree and branch, unless there is work in them.",
    params: z.strictObject({
      sessionId: Id,
      force: z.boolean().optional().describe("With `confirm`: drop that work too."),
      confirm,
    }),
    result: z.object({ work: z.array(z.string()).describe("Why it stays. Empty if it is gone.") }),
    errors: [...errors, "turnRunning", "confirmationRequired"],
  },
  "branch/status": {
    summary: "What a commit, a push and a pull request of the session's git branch would hold.",
    params: OfSession,
    result: z.object({
      branch: z.string(),
      uncommitted: z.array(z.string()),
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
    result: z.object({ commit: z.string() }),
    errors: [...errors, "confirmationRequired", "turnRunning"],
  },
  "branch/push": {
    summary: "Push the session's branch. Never by force.",
    params: z.strictObject({ sessionId: Id, confirm }),
    result: z.object({ remote: z.string() }),
    errors: [...errors, "confirmationRequired"],
  },
  "branch/pullRequest": {
    summary: "Open a pull request for the pushed branch, through `gh`. The message's first line is the title.",
    params: z.strictObject({ sessionId: Id, message: Message, confirm }),
    result: z.object({ url: z.string() }),
    errors: [...errors, "confirmationRequired"],
  },
} as const satisfies MethodTable;
