// Carries a job between the user's own server and the one that runs it. The two never talk to each other.

import {
  jobMethods,
  JOB_CHUNK_BYTES,
  requireArtifactLimits,
  type ArtifactFile,
  type JobSummary,
} from "../features/remote-jobs/protocol";
import { describeIssues, TillerError } from "../protocol/errors";
import type { Params, Result } from "../protocol/methods";
import { startOf } from "../state/wording";
import { PLAIN_WORDING } from "../util/plain-wording";
import { textHead } from "../util/truncate";
import type { Client } from "./client";

const FILES_AT_ONCE = 8;

export interface JobUpload extends Pick<Params<"job/create">, "model" | "effort" | "permissionMode"> {
  cwd: string;
  onProgress?: (sentBytes: number, totalBytes: number) => void;
}

export interface JobRequest extends JobUpload {
  text: string;
  /** Makes the text a goal's objective. */
  goal?: Omit<Params<"goal/set">, "sessionId" | "objective">;
}

/** `jobId` is also the id of its session on the remote server. */
export type SentJob = Pick<Result<"job/pack">, "jobId" | "withheld">;
export type PulledJob = Result<"job/import"> & { job: JobSummary };
export type ListedJob = JobSummary & { reviewSessionId: string | null };

/** Uploads the project as it is now, and starts the job, which keeps running after the client disconnects. */
export async function sendJob(local: Client, remote: Client, { text, goal, ...upload }: JobRequest): Promise<SentJob> {
  const sent = await uploadJob(local, remote, upload);
  const sessionId = sent.jobId;
  await (goal
    ? remote.request("goal/set", { ...goal, sessionId, objective: text })
    : remote.request("turn/start", { sessionId, text, messageId: sessionId }));
  return sent;
}

/** Sends the project alone, for a client that starts the work with `runTurn` or `runGoal`. */
export async function uploadJob(local: Client, remote: Client, upload: JobUpload): Promise<SentJob> {
  const { cwd, onProgress, model, effort } = upload;
  const { jobId, pack, withheld, rights } = await local.request("job/pack", { cwd });
  try {
    const { permissionMode = rights.permissionMode } = upload;
    await remote.request("job/create", { jobId, pack, ...rights, permissionMode, model, effort });
    for (let offset = 0; offset < pack.size; offset += JOB_CHUNK_BYTES) {
      const { base64 } = await local.request("job/readPack", { jobId, offset });
      await remote.request("job/upload", { jobId, offset, base64 });
      onProgress?.(Math.min(offset + JOB_CHUNK_BYTES, pack.size), pack.size);
    }
  } catch (error) {
    // Where the remote server is out of reach, the job stays in the list, and can be deleted later.
    await deleteJob(local, remote, { cwd, jobId }).catch(() => undefined);
    throw error;
  }
  return { jobId, withheld };
}

/** Brings what the job has changed so far into a local session's review. The local server checks all of it. */
export async function pullJob(
  local: Client,
  remote: Client,
  { cwd, jobId, anew }: Pick<Params<"job/import">, "cwd" | "jobId" | "anew">,
): Promise<PulledJob> {
  const answer = jobMethods["job/artifact"].result.safeParse(
    await remote.request("job/artifact", { jobId }),
    PLAIN_WORDING,
  );
  if (!answer.success)
    throw new TillerError(
      "badArtifact",
      `The server returned an invalid job artifact. ${textHead(describeIssues(answer.error), 500)}`,
    );
  const { artifact, job } = answer.data;
  requireArtifactLimits(artifact.files);

  async function copyFile({ path, content }: ArtifactFile): Promise<void> {
    // The loop includes `offset === size`, so that a file which is longer than its stated size is noticed.
    for (let offset = 0; content && offset <= content.size; offset += JOB_CHUNK_BYTES) {
      const { base64 } = await remote.request("blob/read", { blobId: content.blobId, offset, length: JOB_CHUNK_BYTES });
      await local.request("job/stage", { jobId, path, offset, base64 });
    }
  }
  for (let index = 0; index < artifact.files.length; index += FILES_AT_ONCE)
    await Promise.all(artifact.files.slice(index, index + FILES_AT_ONCE).map(copyFile));
  const title = startOf(job.title) || undefined;
  return { job, ...(await local.request("job/import", { cwd, jobId, artifact, title, anew })) };
}

/** The jobs that this project has on that server, latest first. */
export async function listJobs(local: Client, remote: Client, { cwd }: { cwd: string }): Promise<ListedJob[]> {
  const { items: sent } = await local.request("job/sent", { cwd });
  const reviews = new Map(sent.map(({ jobId, reviewSessionId }) => [jobId, reviewSessionId]));
  const { items } = await remote.request("job/status", { jobIds: [...reviews.keys()] });
  return items.map((job) => ({ ...job, reviewSessionId: reviews.get(job.jobId) ?? null }));
}

/** Deletes a job that is not running, with what has not been pulled. A review of it stays. */
export async function deleteJob(local: Client, remote: Client, job: Params<"job/forget">): Promise<void> {
  const sessionId = job.jobId;
  if ((await remote.request("job/status", { jobIds: [sessionId] })).items.length) {
    await remote.request("session/archive", { sessionId });
    await remote.request("session/delete", { sessionId, confirm: true });
  }
  await local.request("job/forget", job);
}
