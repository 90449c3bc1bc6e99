// The methods of the server that runs a job. They need only the store, since the checkout is on whichever host takes a
// step.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { MAX_JOB_BYTES, type JobOrigin, type JobSummary } from "../../../../shared/features/remote-jobs/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { statusOf } from "../../../../shared/state/status";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { defaultOptions, withoutUndefined } from "../../../core/sessions/create";
import { readArtifact, readPack, receivedBytes } from "./artifact";
import { checkoutFolder, problemWithPath } from "./paths";

/** Files that do not compress take a little more room in a pack. */
const MAX_PACK_BYTES = 1.2 * MAX_JOB_BYTES;

export function remoteHandlers(
  services: Services,
): Pick<Handlers, `job/${"create" | "upload" | "status" | "artifact"}`> {
  const { store, log, settings, models, environment } = services;

  return {
    async "job/create"({ jobId, pack, ...chosen }) {
      if (pack.size > MAX_PACK_BYTES)
        throw new TillerError("tooLarge", `The pack has ${pack.size} bytes, and the limit is ${MAX_PACK_BYTES}.`);
      const path = pack.folder ? `${pack.name}/${pack.folder}` : pack.name;
      const problem = problemWithPath(path);
      if (problem) throw new TillerError("badArtifact", `A job cannot work in ${JSON.stringify(path)}: ${problem}.`);
      const user = (await settings.user()).settings;
      if (chosen.model) models.find(user, chosen.model);
      // The folder is not named after the job's id, which the client chooses and another tenant may use too.
      const job = { jobId, pack, home: join(await environment.ownFolder({ name: "jobs" }), randomUUID()) };
      const cwd = join(checkoutFolder(job), pack.folder);
      await log.create(jobId, {
        type: "session.created",
        kind: "chat",
        environment: "local",
        project: cwd,
        cwd,
        workDir: cwd,
        job,
        worktree: null,
        folderId: null,
        forkedFrom: null,
        lineage: null,
        ...defaultOptions(services, user),
        ...withoutUndefined(chosen),
      });
      return { workDir: cwd };
    },

    async "job/upload"({ jobId, offset, base64 }) {
      const bytes = Buffer.from(base64, "base64");
      const job = requireJob(await log.state(jobId));
      const end = offset + bytes.length;
      async function isNext(from = store): Promise<boolean> {
        const received = await receivedBytes(from, jobId);
        if (end <= received) return false;
        if (offset === received && end <= job.pack.size) return true;
        const reason = `${received} of the pack's ${job.pack.size} bytes have arrived, and this chunk is from ${offset} to ${end}`;
        throw new TillerError("badArtifact", `Invalid upload chunk: ${reason}.`);
      }
      if (end === job.pack.size && (await isNext())) await readPack(store, job, bytes);
      await log.append(jobId, async (_, locked) =>
        (await isNext(locked)) ? [{ type: "job.received", blobId: await locked.blobs.put(bytes), end }] : [],
      );
      return {};
    },

    async "job/status"({ jobIds }) {
      const items = [];
      for (const jobId of jobIds) {
        const { job } = (await store.session(jobId))?.state ?? {};
        if (job?.jobId === jobId)
          items.push(summaryOf(await log.recover(jobId), (await readArtifact(store, job)).artifact.files.length));
      }
      return { items: items.sort((a, b) => b.createdAt - a.createdAt) };
    },

    async "job/artifact"({ jobId }) {
      // The state is read first, so that a job which is said to be over comes with all its changes.
      const state = await log.recover(jobId);
      const { artifact } = await readArtifact(store, requireJob(state));
      return { artifact, job: summaryOf(state, artifact.files.length) };
    },
  };
}

function requireJob({ job, sessionId }: SessionState): JobOrigin {
  if (job?.jobId === sessionId) return job;
  throw new TillerError("notFound", `The session ${sessionId} is not a job.`);
}

function summaryOf(state: SessionState, changedFiles: number): JobSummary {
  const { sessionId: jobId, title, createdAt, goal, lastTurnStatus } = state;
  const now = statusOf(state);
  const status = now === "idle" ? (lastTurnStatus ?? "uploading") : now;
  return { jobId, title, status, goal: goal?.status ?? null, changedFiles, createdAt };
}
