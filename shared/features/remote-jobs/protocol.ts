import * as z from "zod";
import { PermissionMode, Rule } from "../../protocol/approval";
import { TillerError } from "../../protocol/errors";
import { Effort, ModelRef } from "../../protocol/model";
import { Nothing, Path, type MethodTable } from "../../protocol/spec";
import { GoalStatus } from "../goals/protocol";

const MIB = 1024 * 1024;

/** For a project's files together, and again for an artifact's. */
export const MAX_JOB_BYTES = 100 * MIB;
export const MAX_PROJECT_FILES = 100_000;
export const MAX_ARTIFACT_FILES = 5000;
const MAX_ARTIFACT_FILE_BYTES = 32 * MIB;
/** In base64 it still fits a frame. */
export const PIECE_BYTES = 3 * MIB;

const JobId = z.string().regex(/^job-[0-9a-f]{12}$/, "use a job's id as it was given");
const Sha256 = z.string().regex(/^[0-9a-f]{64}$/, "it is no SHA-256");
const TreeId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "it is no git id");
const offset = z.int().min(0);
const base64 = z.string().max((PIECE_BYTES / 3) * 4);

export const Pack = z
  .strictObject({
    name: z.string().min(1).max(255).describe("Of the project's folder."),
    folder: z.string().max(4096).describe("Where in the project the job works. Empty for its root."),
    tree: TreeId,
    size: z.int().min(1),
    sha256: Sha256,
  })
  .describe("A project's files as a git pack, without history.")
  .meta({ id: "Pack" });
export type Pack = z.infer<typeof Pack>;

export const JobOrigin = z
  .object({
    jobId: z.string().describe("The session whose log has the pack and the artifact."),
    home: z.string().describe("The folder that holds the checkout, on whichever host takes a step."),
    pack: Pack,
  })
  .meta({ id: "JobOrigin" });
export type JobOrigin = z.infer<typeof JobOrigin>;

export const ArtifactFile = z
  .object({
    path: z.string().max(4096).describe("From the project's root, with forward slashes."),
    content: z
      .object({
        mode: z.enum(["file", "executable", "link"]),
        size: z.int().min(0),
        sha256: Sha256,
        blobId: z.string(),
      })
      .nullable()
      .describe("Null if it is deleted."),
  })
  .meta({ id: "ArtifactFile" });
export type ArtifactFile = z.infer<typeof ArtifactFile>;

export const Artifact = z
  .object({
    artifactId: Sha256.describe("The hash of this manifest."),
    base: TreeId.describe("The pack's tree."),
    files: z.array(ArtifactFile),
  })
  .describe("All that a job has changed so far.")
  .meta({ id: "Artifact" });
export type Artifact = z.infer<typeof Artifact>;

export const JobSummary = z
  .object({
    jobId: z.string(),
    title: z.string(),
    status: z.enum(["uploading", "running", "waiting", "completed", "cancelled", "failed", "interrupted"]),
    goal: GoalStatus.nullable(),
    changedFiles: z.number(),
    createdAt: z.number(),
  })
  .meta({ id: "JobSummary" });
export type JobSummary = z.infer<typeof JobSummary>;

export const jobEvents = {
  "job.received": z.object({ blobId: z.string(), end: z.number() }).describe("A piece of the pack, up to that byte."),
  "artifact.stored": z
    .object({
      artifactId: z.string(),
      files: z.array(ArtifactFile).describe("Those that differ from the artifact before."),
      reverted: z.array(z.string()).describe("Paths that are as in the pack again."),
    })
    .describe("A job's files have changed. It is logged before the result of the call that changed them."),
  "artifact.imported": z
    .object({ jobId: z.string(), artifactId: z.string(), tree: z.string(), paths: z.array(z.string()) })
    .describe("A job's changes came into this session's worktree."),
};

const inProject = ["folderMissing", "notGitRepository", "gitFailed"] as const;
const rights = { permissionMode: PermissionMode, permissions: z.array(Rule).max(1000) };

export const jobMethods = {
  "job/pack": {
    summary: "On the user's server: pack a project as it is now for a new job, and remember that base.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({
      jobId: JobId,
      pack: Pack,
      withheld: z.array(z.string()).describe("Secret files and submodules, which are not in it."),
      rights: z.object(rights).describe("The user's mode, and the rules that ask or deny."),
    }),
    errors: [...inProject, "tooLarge", "invalidSettings"],
  },
  "job/readPack": {
    summary: "On the user's server: a piece of what this connection has packed. The last piece frees it.",
    params: z.strictObject({ jobId: JobId, offset }),
    result: z.object({ base64 }),
    errors: ["notFound"],
  },
  "job/create": {
    summary:
      "On the remote server: create a job, which is a session of that id. Upload its pack, then start a turn or a goal.",
    params: z.strictObject({
      jobId: JobId,
      pack: Pack,
      ...z.object({ ...rights, model: ModelRef, effort: Effort }).partial().shape,
    }),
    result: z.object({ workDir: z.string() }),
    errors: ["alreadyExists", "tooLarge", "badArtifact", "unknownModel", "invalidSettings"],
  },
  "job/upload": {
    summary: "On the remote server: store the next piece of a job's pack. A repeat does nothing.",
    params: z.strictObject({ jobId: JobId, offset, base64 }),
    result: Nothing,
    errors: ["notFound", "badArtifact"],
  },
  "job/status": {
    summary: "On the remote server: how these jobs stand, latest first. Those that it does not have are left out.",
    params: z.strictObject({ jobIds: z.array(JobId).max(10_000) }),
    result: z.object({ items: z.array(JobSummary) }),
    errors: [],
  },
  "job/artifact": {
    summary: "On the remote server: what a job has changed so far. Read each file with `blob/read`.",
    params: z.strictObject({ jobId: JobId }),
    result: z.object({ artifact: Artifact, job: JobSummary }),
    errors: ["notFound"],
  },
  "job/stage": {
    summary: "On the user's server: hold a piece of an artifact's file in memory, for this connection's `job/import`.",
    params: z.strictObject({ jobId: JobId, path: ArtifactFile.shape.path, offset, base64 }),
    result: Nothing,
    errors: ["tooLarge"],
  },
  "job/import": {
    summary: "On the user's server: check an artifact, and merge it into the worktree of the session that reviews it.",
    params: z.strictObject({
      cwd: Path,
      jobId: JobId,
      artifact: Artifact,
      title: z.string().max(200).optional(),
      anew: z.boolean().optional().describe("Into a new session. The earlier one stays as it is."),
    }),
    result: z.object({
      sessionId: z.string().nullable().describe("For `diff/get`. Null while the job has changed nothing."),
      paths: z.array(z.string()).describe("Those that have changed since the last import."),
    }),
    errors: [...inProject, "notFound", "badArtifact", "tooLarge", "conflict", "turnRunning"],
  },
  "job/sent": {
    summary: "On the user's server: the jobs that were packed from a project.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({ items: z.array(z.object({ jobId: z.string(), reviewSessionId: z.string().nullable() })) }),
    errors: inProject,
  },
  "job/forget": {
    summary: "On the user's server: let go of a job's base. The job can no longer be imported; a review of it stays.",
    params: z.strictObject({ cwd: Path, jobId: JobId }),
    result: Nothing,
    errors: inProject,
  },
} as const satisfies MethodTable;

/** Needs only the manifest, so nothing is fetched or stored in vain. */
export function requireArtifactLimits(files: { path: string; content: { size: number } | null }[]): void {
  const sizes = files.map(({ path, content }) => ({ path, size: content?.size ?? 0 })).sort((a, b) => b.size - a.size);
  const [largest = { path: "", size: 0 }] = sizes;
  const reason =
    (files.length > MAX_ARTIFACT_FILES && `${files.length} files differ, and the limit is ${MAX_ARTIFACT_FILES}`) ||
    (largest.size > MAX_ARTIFACT_FILE_BYTES && `${largest.path} is over ${MAX_ARTIFACT_FILE_BYTES / MIB} MiB`) ||
    (sizes.reduce((sum, { size }) => sum + size, 0) > MAX_JOB_BYTES &&
      `they are over ${MAX_JOB_BYTES / MIB} MiB together, and the largest is ${largest.path}`);
  if (reason) throw new TillerError("tooLarge", `The job's changes are too large: ${reason}.`);
}
