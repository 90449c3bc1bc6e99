import * as z from "zod";

export const Worktree = z
  .object({
    path: z.string(),
    branch: z.string(),
    repository: z.string().describe("The root of the user's checkout."),
    base: z.string().describe("The git tree that changes are measured from. Applying moves it."),
    leftBehind: z.number().describe("Uncommitted files in the user's checkout, which the worktree started without."),
    start: z.string().optional().describe("The commit that the branch builds on. It follows a rebase or a merge."),
    startBranch: z.string().optional().describe("The user's branch at that time."),
    tip: z.string().optional().describe("The commit that it was last seen at."),
    ignoredFiles: z.array(z.string()).optional().describe("Those that the agent wrote, which the review includes."),
    needsSetup: z.boolean().optional().describe("The next turn begins with the setup command."),
    isRemoved: z.boolean().optional().describe("The next turn makes it again."),
    isLost: z.boolean().optional().describe("It was not Tiller that removed its folder."),
  })
  .meta({ id: "Worktree" });
export type Worktree = z.infer<typeof Worktree>;
