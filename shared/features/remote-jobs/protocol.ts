import * as z from "zod";
import { TillerError } from "../../protocol/errors";
import { Effort, ModelRef } from "../../protocol/model";
import { PermissionMode, Rule } from "../../protocol/permissions";
import { Nothing, Path, type MethodTable } from "../../protocol/spec";
import { GoalStatus } from "../goals/protocol";

const MIB = 1024 * 1024;

/** This limits the total size of a project's files, and separately that of an artifact's files. */
export const MAX_JOB_BYTES = 100 * MIB;
export const MAX_PROJECT_FILES = 100_000;
export const MAX_ARTIFACT_FILES = 5000;
const MAX_ARTIFACT_FILE_BYTES = 32 * MIB;
/** A chunk of this size still fits in a frame when it is encoded as base64. */
export const JOB_CHUNK_BYTES = 3 * MIB;

const JobId = z.string().regex(/^job-[0-9a-f]{12}$/, "use a job's id as it was given");
const Sha256 = z.string().regex(/^[0-9a-f]{64}$/, "it is not a valid SHA-256 hash");
const TreeId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "it is not a valid git object id");
const offset = z.int().min(0);
const base64 = z.string().max((JOB_CHUNK_BYTES / 3) * 4);

export const Pack = z
  .strictObject({
    name: z.string().min(1).max(255).describe("The name of the project's folder."),
    folder: z
      .string()
      .max(4096)
      .describe("The folder in the project where the job works. It is empty for the project's root."),
    tree: TreeId,
    size: z.int().min(1),
    sha256: Sha256,
  })
  .describe("A pack holds a project's files as a git packfile, without history.")
  .meta({ id: "Pack" });
export type Pack = z.infer<typeof Pack>;

export const JobOrigin = z
  .object({
    jobId: z.string().describe("The session whose log has the pack and the artifact."),
    home: z.string().describe("The folder that holds the checkout, on whichever host runs a step."),
    pack: Pack,
  })
  .meta({ id: "JobOrigin" });
export type JobOrigin = z.infer<typeof JobOrigin>;

export const ArtifactFile = z
  .object({
    path: z.string().max(4096).describe("The path is relative to the project's root, and has forward slashes."),
    content: z
      .object({
        mode: z.enum(["file", "executable", "link"]),
        size: z.int().min(0),
        sha256: Sha256,
        blobId: z.string(),
      })
      .nullable()
      .describe("This is null if the file was deleted."),
  })
  .meta({ id: "ArtifactFile" });
export type ArtifactFile = z.infer<typeof ArtifactFile>;

export const Artifact = z
  .object({
    artifactId: Sha256.describe("The hash of this manifest."),
    base: TreeId.describe("The git tree of the job's pack."),
    files: z.array(ArtifactFile),
  })
  .describe("An artifact holds everything that a job has changed so far.")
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
  "job.received": z
    .object({ blobId: z.string(), end: z.number() })
    .describe("A chunk of the job's pack was received, up to the byte `end`."),
  "artifact.stored": z
    .object({
      artifactId: z.string(),
      files: z.array(ArtifactFile).describe("The files that differ from the previous artifact."),
      reverted: z.array(z.string()).describe("The paths that are the same as in the pack again."),
    })
    .describe("A job's files have changed. This is logged before the result of the call that changed them."),
  "artifact.imported": z
    .object({ jobId: z.string(), artifactId: z.string(), tree: z.string(), paths: z.array(z.string()) })
    .describe("A job's changes were imported into this session's worktree."),
};

const projectErrors = ["folderMissing", "notGitRepository", "gitFailed"] as const;
const rights = { permissionMode: PermissionMode, permissions: z.array(Rule).max(1000) };

export const jobMethods = {
  "job/pack": {
    summary:
      "Pack a project as it is now for a new job, and remember that state as the job's base. Call this on the user's server.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({
      jobId: JobId,
      pack: Pack,
      withheld: z.array(z.string()).describe("The secret files and submodules, which are left out of the pack."),
      rights: z.object(rights).describe("The user's permission mode, and the rules that ask or deny."),
    }),
    errors: [...projectErrors, "tooLarge", "invalidSettings"],
  },
  "job/readPack": {
    summary:
      "Read a chunk of a pack that this connection has made. Reading the last chunk frees the pack. Call this on the user's server.",
    params: z.strictObject({ jobId: JobId, offset }),
    result: z.object({ base64 }),
    errors: ["notFound"],
  },
  "job/create": {
    summary:
      "Create a job, which is a session with the job's id. Next, upload its pack, and then start a turn or a goal. Call this on the remote server.",
    params: z.strictObject({
      jobId: JobId,
      pack: Pack,
      ...z.object({ ...rights, model: ModelRef, effort: Effort }).partial().shape,
    }),
    result: z.object({ workDir: z.string() }),
    errors: ["alreadyExists", "tooLarge", "badArtifact", "unknownModel", "invalidSettings"],
  },
  "job/upload": {
    summary: "Upload the next chunk of a job's pack. Repeating a chunk does nothing. Call this on the remote server.",
    params: z.strictObject({ jobId: JobId, offset, base64 }),
    result: Nothing,
    errors: ["notFound", "badArtifact"],
  },
  "job/status": {
    summary: "Get the status of these jobs, latest first. Unknown jobs are left out. Call this on the remote server.",
    params: z.strictObject({ jobIds: z.array(JobId).max(10_000) }),
    result: z.object({ items: z.array(JobSummary) }),
    errors: [],
  },
  "job/artifact": {
    summary: "Get what a job has changed so far. Read each file with `blob/read`. Call this on the remote server.",
    params: z.strictObject({ jobId: JobId }),
    result: z.object({ artifact: Artifact, job: JobSummary }),
    errors: ["notFound"],
  },
  "job/stage": {
    summary:
      "Keep a chunk of an artifact's file in memory, for this connection's `job/import`. Call this on the user's server.",
    params: z.strictObject({ jobId: JobId, path: ArtifactFile.shape.path, offset, base64 }),
    result: Nothing,
    errors: ["tooLarge"],
  },
  "job/import": {
    summary:
      "Verify an artifact, and merge it into the worktree of the session that reviews it. Call this on the user's server.",
    params: z.strictObject({
      cwd: Path,
      jobId: JobId,
      artifact: Artifact,
      title: z.string().max(200).optional(),
      anew: z.boolean().optional().describe("Import into a new session, and leave the earlier one as it is."),
    }),
    result: z.object({
      sessionId: z
        .string()
        .nullable()
        .describe("The session to pass to `diff/get`. It is null while the job has changed nothing."),
      paths: z.array(z.string()).describe("The paths that have changed since the last import."),
    }),
    errors: [...projectErrors, "notFound", "badArtifact", "tooLarge", "conflict", "turnRunning"],
  },
  "job/sent": {
    summary: "List the jobs that were packed from a project. Call this on the user's server.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({ items: z.array(z.object({ jobId: z.string(), reviewSessionId: z.string().nullable() })) }),
    errors: projectErrors,
  },
  "job/forget": {
    summary:
      "Delete a job's base, after which the job cannot be imported. An existing review of it is kept. Call this on the user's server.",
    params: z.strictObject({ cwd: Path, jobId: JobId }),
    result: Nothing,
    errors: projectErrors,
  },
} as const satisfies MethodTable;

/** Throws if an artifact is too large. It needs only the manifest, so it can run before any file is fetched or stored. */
export function requireArtifactLimits(files: { path: string; content: { size: number } | null }[]): void {
  const sizes = files.map(({ path, content }) => ({ path, size: content?.size ?? 0 })).sort((a, b) => b.size - a.size);
  const [largest = { path: "", size: 0 }] = sizes;
  const totalBytes = sizes.reduce((sum, { size }) => sum + size, 0);
  const tooLarge = (reason: string): TillerError =>
    new TillerError("tooLarge", `The job's changes are too large: ${reason}.`);
  if (files.length > MAX_ARTIFACT_FILES)
    throw tooLarge(`${files.length} files differ, and the limit is ${MAX_ARTIFACT_FILES}`);
  if (largest.size > MAX_ARTIFACT_FILE_BYTES)
    throw tooLarge(`${largest.path} is over ${MAX_ARTIFACT_FILE_BYTES / MIB} MiB`);
  if (totalBytes > MAX_JOB_BYTES)
    throw tooLarge(`they are over ${MAX_JOB_BYTES / MIB} MiB together, and the largest is ${largest.path}`);
}
