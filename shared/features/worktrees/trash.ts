import * as z from "zod";
import { Nothing, Path, type MethodTable } from "../../protocol/spec";

export const TrashId = z.string().regex(/^\w[\w.-]{0,199}$/, "give an id from trash/list");

export const TrashEntry = z
  .object({
    trashId: z.string(),
    title: z.string().describe("Of the session that it came from."),
    from: z.string().describe("The folder that was removed."),
    repository: z.string().describe("The root of the user's checkout."),
    folder: z.string().describe("Where it is kept, as plain files."),
    trashedAt: z.number(),
    expiresAt: z.number(),
    fileCount: z.number(),
    bytes: z.number(),
    paths: z.array(z.string()).describe("The first 100 files."),
    bundles: z
      .array(z.object({ repository: z.string().describe("Empty, or a submodule's path."), commits: z.number() }))
      .describe("Commits that were on no other branch."),
  })
  .meta({ id: "TrashEntry" });
export type TrashEntry = z.infer<typeof TrashEntry>;

export const trashed = TrashEntry.optional().describe("What went to the trash, if anything did.");

export const trashMethods = {
  "trash/list": {
    summary: "What was saved from removed worktrees in the last 30 days, newest first.",
    params: Nothing,
    result: z.object({ items: z.array(TrashEntry) }),
    errors: [],
  },
  "trash/restore": {
    summary: "Copy an entry's files out of the trash, and make branches of its commits. It never overwrites a file.",
    params: z.strictObject({
      trashId: TrashId,
      to: Path.optional().describe("An absolute path. Default: the worktree if it exists again, or else the checkout."),
      paths: z.array(Path).min(1).optional().describe("Only these files and folders, and no commits."),
    }),
    result: z.object({
      to: z.string(),
      restored: z.array(z.string()).describe("The files that are now there."),
      skipped: z.array(z.string()).describe("Something else has their place. They stay in the trash."),
      branches: z.array(z.string()).describe("Those that now hold its commits."),
      problems: z.array(z.string()).describe("Why commits could not be restored."),
    }),
    errors: ["notFound", "folderMissing"],
  },
} as const satisfies MethodTable;
