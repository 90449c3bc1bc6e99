import * as z from "zod";
import { Nothing, Path, type MethodTable } from "../../protocol/spec";

export const TrashId = z.string().regex(/^\w[\w.-]{0,199}$/, "give an id from trash/list");

export const TrashEntry = z
  .object({
    trashId: z.string(),
    title: z.string().describe("The title of the session that the entry came from."),
    from: z.string().describe("The folder that was removed."),
    repository: z.string().describe("The root of the user's checkout."),
    folder: z.string().describe("The folder where the entry is kept, as plain files."),
    trashedAt: z.number(),
    expiresAt: z.number(),
    fileCount: z.number(),
    bytes: z.number(),
    paths: z.array(z.string()).describe("The paths of the first 100 files."),
    bundles: z
      .array(
        z.object({
          repository: z.string().describe("A submodule's path. It is empty for the main repository."),
          commits: z.number(),
        }),
      )
      .describe("The bundles hold the commits that were on no other branch."),
  })
  .meta({ id: "TrashEntry" });
export type TrashEntry = z.infer<typeof TrashEntry>;

export const trashed = TrashEntry.optional().describe("The entry that was added to the trash, if there is one.");

export const trashMethods = {
  "trash/list": {
    summary: "List what was saved from removed worktrees in the last 30 days, newest first.",
    params: Nothing,
    result: z.object({ items: z.array(TrashEntry) }),
    errors: [],
  },
  "trash/restore": {
    summary:
      "Copy an entry's files out of the trash, and create branches for its commits. No file is ever overwritten.",
    params: z.strictObject({
      trashId: TrashId,
      to: Path.optional().describe(
        "The absolute path to restore to. Default: the worktree if it exists again, or else the user's checkout.",
      ),
      paths: z.array(Path).min(1).optional().describe("Restore only these files and folders, and no commits."),
    }),
    result: z.object({
      to: z.string(),
      restored: z.array(z.string()).describe("The files that are now in that folder."),
      skipped: z.array(z.string()).describe("These files stay in the trash, because something else is at their path."),
      branches: z.array(z.string()).describe("The branches that now hold the entry's commits."),
      problems: z.array(z.string()).describe("The reasons why commits could not be restored."),
    }),
    errors: ["notFound", "folderMissing"],
  },
} as const satisfies MethodTable;
