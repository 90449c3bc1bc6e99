// The methods of the user's own server, which packs a project for a job and imports the job's changes.

import { MAX_ARTIFACT_FILES, MAX_JOB_BYTES, JOB_CHUNK_BYTES } from "../../../../shared/features/remote-jobs/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Handlers, Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { basesOf, deleteJobBase, openProject } from "./bases";
import { importArtifact, reviewSessionOf } from "./import";
import { packProject } from "./pack";

/** The data that one connection is transferring, by job. It is dropped when the connection closes. */
interface Transit {
  packs: Map<string, Uint8Array>;
  staged: Map<string, { size: number; files: Map<string, Buffer> }>;
}

export function localHandlers(
  services: Services,
): Pick<Handlers, `job/${"pack" | "readPack" | "stage" | "import" | "sent" | "forget"}`> {
  const transits = new WeakMap<Peer, Transit>();
  function transitOf(peer: Peer): Transit {
    const transit = transits.get(peer) ?? { packs: new Map(), staged: new Map() };
    transits.set(peer, transit);
    return transit;
  }

  return {
    async "job/pack"({ cwd }, peer) {
      const { bytes, ...packed } = await packProject(services, cwd);
      transitOf(peer).packs.set(packed.jobId, bytes);
      return packed;
    },

    async "job/readPack"({ jobId, offset }, peer) {
      const { packs } = transitOf(peer);
      const bytes = packs.get(jobId);
      if (!bytes)
        throw new TillerError("notFound", `This connection holds no pack of ${jobId}. Pack the project again.`);
      if (offset + JOB_CHUNK_BYTES >= bytes.length) packs.delete(jobId);
      return { base64: Buffer.from(bytes.subarray(offset, offset + JOB_CHUNK_BYTES)).toString("base64") };
    },

    async "job/stage"({ jobId, path, offset, base64 }, peer) {
      const { staged } = transitOf(peer);
      const held = staged.get(jobId) ?? { size: 0, files: new Map<string, Buffer>() };
      const earlier = held.files.get(path) ?? Buffer.alloc(0);
      const bytes = Buffer.concat([earlier.subarray(0, offset), Buffer.from(base64, "base64")]);
      held.size += bytes.length - earlier.length;
      staged.set(jobId, held);
      held.files.set(path, bytes);
      if (held.files.size <= MAX_ARTIFACT_FILES && held.size <= MAX_JOB_BYTES) return {};
      staged.delete(jobId);
      throw new TillerError(
        "tooLarge",
        `With ${JSON.stringify(path)}, the job's changes are over the limit. Nothing was written.`,
      );
    },

    "job/import"(params, peer) {
      const { staged } = transitOf(peer);
      const files = staged.get(params.jobId)?.files;
      staged.delete(params.jobId);
      return services.locks.run(`import of ${params.jobId}`, () =>
        importArtifact(services, params, (path) => files?.get(path) ?? Buffer.alloc(0)),
      );
    },

    async "job/sent"({ cwd }) {
      const items = [];
      for (const [jobId, base] of await basesOf(services, (await openProject(services, cwd)).user))
        items.push({ jobId, reviewSessionId: (await reviewSessionOf(services, base))?.sessionId ?? null });
      return { items };
    },

    async "job/forget"({ cwd, jobId }, peer) {
      transitOf(peer).packs.delete(jobId);
      await deleteJobBase((await openProject(services, cwd)).user, jobId);
      return {};
    },
  };
}
