import * as z from "zod";
import { confirm, Id, Nothing, OfSession, Path, type MethodTable } from "../../protocol/spec";
import { trashed, TrashEntry } from "../worktrees/trash";

export const Project = z
  .object({
    path: z.string().describe("The project's main path, which its sessions belong to."),
    workPaths: z.array(z.string()).describe("The other folders in which the project can be worked on."),
    activePath: z.string(),
    switchedAt: z.number(),
  })
  .meta({ id: "Project" });
export type Project = z.infer<typeof Project>;

const OfProject = z.strictObject({ project: Path });
const OfWorkPath = OfProject.extend({ path: Path });

export const Age = z
  .union([z.number().min(0), z.string().regex(/^\s*\d+(\.\d+)?\s*(ms|[smhdw])\s*$/i, "write it like 30m, 1h or 7d")])
  .describe("An age is a number of milliseconds, or text such as `30m`, `1h` or `7d`.");

const Kept = z.array(z.object({ sessionId: z.string(), reason: z.string() }));

const Trashed = z
  .array(TrashEntry)
  .optional()
  .describe("The entries that were moved from worktrees to the trash, if there are any.");

export const centerMethods = {
  "project/list": {
    summary: "List the registered projects.",
    params: Nothing,
    result: z.object({ items: z.array(Project) }),
    errors: [],
  },
  "project/register": {
    summary: "Register a folder as a project. If the folder already belongs to a project, that project is returned.",
    params: z.strictObject({ path: Path }),
    result: Project,
    errors: ["folderMissing"],
  },
  "project/unregister": {
    summary: "Unregister a project and its work paths. Its sessions and files are kept.",
    params: OfProject.extend({ confirm }),
    result: Nothing,
    errors: ["notFound", "confirmationRequired"],
  },
  "project/addPath": {
    summary: "Add a work path to a project. The sessions of that folder join the project.",
    params: OfWorkPath,
    result: Project,
    errors: ["notFound", "folderMissing", "alreadyExists"],
  },
  "project/switchPath": {
    summary:
      "Make a path the project's active path. The project's chats that work in place move there with their next turn.",
    params: OfWorkPath,
    result: Project,
    errors: ["notFound", "folderMissing"],
  },
  "project/removePath": {
    summary: "Remove a work path other than the active one. No file is changed.",
    params: OfWorkPath.extend({ confirm }),
    result: Project,
    errors: ["notFound", "confirmationRequired", "conflict"],
  },
  "session/archive": {
    summary:
      "Archive or unarchive an idle session. Archiving removes the session's worktree if there is no work in it.",
    params: z.strictObject({
      sessionId: Id,
      archived: z.boolean().optional().describe("False unarchives the session. Default: true."),
    }),
    result: z.object({
      work: z.array(z.string()).describe("The work because of which the session's worktree was kept."),
      trashed,
    }),
    errors: ["notFound", "turnRunning", "readOnly"],
  },
  "session/delete": {
    summary:
      "Permanently delete an archived, idle session and its checkpoints. It fails with `conflict` if its worktree has work that was neither applied nor pushed.",
    params: z.strictObject({
      sessionId: Id,
      dryRun: z.boolean().optional().describe("Delete nothing, and only list the `work`."),
      force: z.boolean().optional().describe("Move the worktree's work to the trash instead of failing."),
      confirm,
    }),
    result: z.object({
      trashed: Trashed,
      work: z
        .array(z.string())
        .optional()
        .describe("With `dryRun`, the work that keeps the session from being deleted."),
    }),
    errors: ["notFound", "confirmationRequired", "notArchived", "turnRunning", "readOnly", "conflict", "gitFailed"],
  },
  "session/export": {
    summary: "Export the current conversation, or a branch that was rewound, as Markdown.",
    params: OfSession.extend({
      beforeSeq: z.int().min(1).optional().describe("Export the conversation as it was just before this event."),
    }),
    result: z.object({ markdown: z.string() }),
    errors: ["notFound"],
  },
  "session/stats": {
    summary: "Count the sessions of all kinds.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: z.object({
      total: z.number(),
      active: z.number().describe("The number of sessions that are running or waiting."),
      idle: z.number().describe("The number of sessions that are neither active nor archived."),
      archived: z.number(),
      checkpointBytes: z.number().describe("The size of all checkpoints in the store, whatever `cwd` is."),
    }),
    errors: [],
  },
  "session/prune": {
    summary:
      "Permanently delete old sessions. A session is kept if it is pinned or active, or has work in its worktree.",
    params: z.strictObject({
      cwd: Path.optional(),
      status: z
        .enum(["archived", "idle"])
        .optional()
        .describe("With `idle`, sessions that are not archived are deleted too."),
      olderThan: Age,
      dryRun: z
        .boolean()
        .optional()
        .describe("If true, nothing is deleted, and the result lists the sessions that would be tried."),
      confirm,
    }),
    result: z.object({ deleted: z.array(z.string()), kept: Kept, trashed: Trashed }),
    errors: ["confirmationRequired"],
  },
} as const satisfies MethodTable;
