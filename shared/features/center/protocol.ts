import * as z from "zod";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";
import { trashed, TrashEntry } from "../worktrees/trash";

export const Project = z
  .object({
    path: z.string().describe("The main path, which its sessions belong to."),
    workPaths: z.array(z.string()).describe("The further folders that it can be worked on in."),
    activePath: z.string(),
    switchedAt: z.number(),
  })
  .meta({ id: "Project" });
export type Project = z.infer<typeof Project>;

const OfProject = z.strictObject({ project: Path });
const OfWorkPath = OfProject.extend({ path: Path });

export const Age = z
  .union([z.number().min(0), z.string().regex(/^\s*\d+(\.\d+)?\s*(ms|[smhdw])\s*$/i, "write it like 30m, 1h or 7d")])
  .describe("Milliseconds, or such as `30m`, `1h` or `7d`.");

const Kept = z.array(z.object({ sessionId: z.string(), reason: z.string() }));

const Trashed = z.array(TrashEntry).optional().describe("What went to the trash from worktrees, if anything did.");

export const centerMethods = {
  "project/list": {
    summary: "The registered projects.",
    params: Nothing,
    result: z.object({ items: z.array(Project) }),
    errors: [],
  },
  "project/register": {
    summary: "Register a folder as a project. If it is a path of one already, that project is returned.",
    params: z.strictObject({ path: Path }),
    result: Project,
    errors: ["folderMissing"],
  },
  "project/unregister": {
    summary: "Forget a project and its work paths. Its sessions and files stay.",
    params: OfProject.extend({ confirm }),
    result: Nothing,
    errors: ["notFound", "confirmationRequired"],
  },
  "project/addPath": {
    summary: "Add a work path. The sessions of that folder join the project.",
    params: OfWorkPath,
    result: Project,
    errors: ["notFound", "folderMissing", "alreadyExists"],
  },
  "project/switchPath": {
    summary: "Make a path the active one. The project's chats that work in place move there with their next turn.",
    params: OfWorkPath,
    result: Project,
    errors: ["notFound", "folderMissing"],
  },
  "project/removePath": {
    summary: "Remove a work path that is not the active one. No file is touched.",
    params: OfWorkPath.extend({ confirm }),
    result: Project,
    errors: ["notFound", "confirmationRequired", "conflict"],
  },
  "session/archive": {
    summary: "Archive an idle session, and remove its worktree if there is no work in it. Or bring it back.",
    params: z.strictObject({ sessionId: Id, archived: z.boolean().optional().describe("Default: true.") }),
    result: z.object({ work: z.array(z.string()).describe("Why its worktree stays."), trashed }),
    errors: ["notFound", "turnRunning", "readOnly"],
  },
  "session/delete": {
    summary: "Delete an archived, idle session for good, with its checkpoints. Work in its worktree is a `conflict`.",
    params: z.strictObject({ sessionId: Id, confirm }),
    result: z.object({ trashed: Trashed }),
    errors: ["notFound", "confirmationRequired", "notArchived", "turnRunning", "readOnly", "conflict", "gitFailed"],
  },
  "session/export": {
    summary: "The present conversation as Markdown.",
    params: OfSession,
    result: z.object({ markdown: z.string() }),
    errors: ["notFound"],
  },
  "session/stats": {
    summary: "How many sessions there are, of all kinds.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: z.object({
      total: z.number(),
      active: z.number().describe("Running or waiting."),
      idle: z.number().describe("Neither active nor archived."),
      archived: z.number(),
      checkpointBytes: z.number().describe("Of the whole store."),
    }),
    errors: [],
  },
  "session/prune": {
    summary: "Delete old sessions for good. Never one that is pinned or active, or has work in its worktree.",
    params: z.strictObject({
      cwd: Path.optional(),
      status: z.enum(["archived", "idle"]).optional().describe("`idle` also takes those that are not archived."),
      olderThan: Age,
      dryRun: z.boolean().optional().describe("Only say which would be tried."),
      confirm,
    }),
    result: z.object({ deleted: z.array(z.string()), kept: Kept, trashed: Trashed }),
    errors: ["confirmationRequired"],
  },
} as const satisfies MethodTable;
