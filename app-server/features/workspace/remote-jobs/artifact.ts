// An artifact is the list of files that a job has changed. It is a fold over the job's log.

import { hash } from "node:crypto";
import type { Artifact, ArtifactFile, JobOrigin } from "../../../../shared/features/remote-jobs/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Store } from "../../../platform/store/store";

type Change = Pick<Draft<"artifact.stored">, "files" | "reverted">;

export function artifactIdOf({ base, files }: Omit<Artifact, "artifactId">): string {
  const rows = files.map(({ path, content }) => [path, content?.mode, content?.size, content?.sha256]);
  return hash("sha256", JSON.stringify([base, rows]));
}

export function artifactOf({ pack: { tree: base } }: JobOrigin, changes: Change[]): Artifact {
  const latest = new Map<string, ArtifactFile>();
  for (const { files, reverted } of changes) {
    for (const file of files) latest.set(file.path, file);
    for (const path of reverted) latest.delete(path);
  }
  const files = [...latest.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  return { artifactId: artifactIdOf({ base, files }), base, files };
}

/** Returns the artifact and the `seq` of its last event, which is 0 before any change. */
export async function readArtifact(store: Store, job: JobOrigin): Promise<{ artifact: Artifact; seq: number }> {
  const events = await store.eventsOfType(job.jobId, ["artifact.stored"]);
  return { artifact: artifactOf(job, events), seq: events.at(-1)?.seq ?? 0 };
}

export async function receivedBytes(store: Store, jobId: string): Promise<number> {
  return (await store.latestOfType(jobId, "job.received", 1))[0]?.end ?? 0;
}

/** Joins the uploaded chunks and `last` into the project's pack, and checks its size and hash. */
export async function readPack(store: Store, { jobId, pack }: JobOrigin, ...last: Uint8Array[]): Promise<Buffer> {
  const pieces = [];
  for (const { blobId } of await store.eventsOfType(jobId, ["job.received"]))
    pieces.push(await store.blobs.get(blobId));
  const bytes = Buffer.concat([...pieces, ...last]);
  const reason =
    (bytes.length !== pack.size && `${bytes.length} of its ${pack.size} bytes have arrived`) ||
    (hash("sha256", bytes) !== pack.sha256 && "its hash is not the one that was announced");
  if (reason) throw new TillerError("badArtifact", `The project's pack cannot be used: ${reason}. Send the job again.`);
  return bytes;
}
