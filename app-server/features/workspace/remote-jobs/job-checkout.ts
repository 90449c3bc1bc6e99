// A job's files on the host that takes a step. They are only a copy: the log decides what they hold.

import { hash, randomUUID } from "node:crypto";
import { join } from "node:path";
import {
  requireArtifactLimits,
  type ArtifactFile,
  type JobOrigin,
} from "../../../../shared/features/remote-jobs/protocol";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import { firstOf } from "../../../../shared/state/wording";
import type { Step } from "../../../core/agent/step";
import type { Services } from "../../../core/services";
import type { ToolResult } from "../../../core/tools/tool";
import { Checkout } from "../../../platform/environment/checkout";
import { FILE_MODES, type Environment } from "../../../platform/environment/environment";
import { textOf } from "../../../platform/environment/text";
import { serverLog } from "../../../platform/server-log";
import { artifactOf, readArtifact, readPack } from "./artifact";
import { requireProjectLimits } from "./limits";
import { checkoutFolder } from "./paths";
import { entriesOf, pathsBetween, readBlobs, treeWith } from "./trees";

/** Records which version of the artifact the checkout was last in step with. */
interface Marker {
  seq: number;
  tree: string;
  /** Tells this folder from a copy that was put in its place. */
  folderId: string | null;
}

const AUTHOR = ["-c", "user.name=Tiller", "-c", "user.email=tiller@localhost"];
const REMADE =
  "The work has moved to another host. Your files are as your last finished call left them, but ignored files " +
  "(such as installed packages and build output), commits and running commands did not move. Make them again if needed.";

/** How many calls that may write are running in this process, by the job's folder. */
const writers = new Map<string, number>();

/** The jobs' folders that this process has worked in. */
const inUse = new Set<string>();

export class JobCheckout {
  private readonly folder: string;
  private readonly markerFile: string;
  /** A repository of Tiller's own on the same files. Git runs unconfined, so it must not obey the agent's `.git`. */
  private readonly git: Checkout;

  constructor(
    private readonly step: Step,
    private readonly job: JobOrigin,
  ) {
    this.folder = checkoutFolder(job);
    this.git = new Checkout(step.environment, join(job.home, "record"));
    this.markerFile = join(this.git.folder, "marker.json");
  }

  /** Brings the checkout up to date. Returns true if it has told the model that the checkout is new. */
  async prepare(): Promise<boolean> {
    const { runner, conversation, services, environment } = this.step;
    removeOnDeletion(services, environment, this.job);
    const isMade = await this.withLock(() => this.catchUp());
    if (!isMade || !conversation.prompt) return false;
    await runner.append(({ seq }) => [{ type: "context.added", key: `checkout ${seq}`, text: REMADE }]);
    return true;
  }

  /** The changes are logged before the result, so no host sees a finished call without them. */
  async around(run: () => Promise<ToolResult>): Promise<ToolResult> {
    const { home } = this.job;
    writers.set(home, (writers.get(home) ?? 0) + 1);
    try {
      const [outcome] = await Promise.allSettled([run()]);
      const refusal = await this.store().catch((error: unknown) => {
        if (isKind(error, "tooLarge", "conflict")) return error.message;
        throw error;
      });
      if (outcome.status === "rejected") throw outcome.reason;
      return refusal
        ? { ...outcome.value, status: "error", output: `${outcome.value.output}\n\n${refusal}` }
        : outcome.value;
    } finally {
      const left = (writers.get(home) ?? 1) - 1;
      if (left) writers.set(home, left);
      else writers.delete(home);
    }
  }

  /** Logs what has changed since the marker. */
  store(): Promise<void> {
    return this.withLock(async () => {
      const marker = await this.marker();
      // Without a marker there is no intact checkout, and the next step makes it again.
      if (!marker) return;
      const tree = await this.git.snapshot();
      if (tree === marker.tree) return;
      const { seq, lost } = await this.log(marker, tree);
      await this.mark(seq, tree);
      if (!lost.length) return;
      const paths = firstOf(lost).join(", ");
      throw new TillerError(
        "conflict",
        `Another agent changed ${paths} meanwhile, and its version was kept. Make your change there again.`,
      );
    });
  }

  /** Returns the `seq` that the files now correspond to, and the paths that another host changed first. */
  private async log(marker: Marker, tree: string): Promise<{ seq: number; lost: string[] }> {
    const { git, job } = this;
    const [entries, touched, differing] = await Promise.all([
      entriesOf(git, tree),
      pathsBetween(git, marker.tree, tree),
      pathsBetween(git, job.pack.tree, tree).then((paths) => new Set(paths)),
    ]);
    try {
      requireArtifactLimits([...differing].map((path) => ({ path, content: entries.get(path) ?? null })));
    } catch (error) {
      if (!isKind(error, "tooLarge")) throw error;
      throw new TillerError(
        "tooLarge",
        `${error.message} Nothing more is saved until the excess is deleted or listed in .gitignore.`,
      );
    }
    const blobs = await readBlobs(
      git,
      touched.flatMap((path) => (differing.has(path) && entries.get(path)) || []),
    );

    let outcome = { seq: marker.seq, lost: [] as string[] };
    await this.step.runner.append(async (_, store, batch) => {
      const earlier = await store.eventsOfType(job.jobId, ["artifact.stored"]);
      const unseen = earlier.filter(({ seq }) => seq > marker.seq);
      const taken = new Set(unseen.flatMap(({ files, reverted }) => [...files.map(({ path }) => path), ...reverted]));
      const own = touched.filter((path) => !taken.has(path));
      const files: ArtifactFile[] = [];
      for (const path of own.filter((one) => differing.has(one))) {
        const entry = entries.get(path);
        const bytes = entry && blobs.get(entry.id);
        const mode = entry && FILE_MODES[entry.mode];
        const content = bytes &&
          mode && { mode, size: bytes.length, sha256: hash("sha256", bytes), blobId: await store.blobs.put(bytes) };
        files.push({ path, content: content ?? null });
      }
      const change = { files, reverted: own.filter((path) => !differing.has(path)) };
      const { artifactId } = artifactOf(job, [...earlier, change]);
      const { state } = await batch.append(job.jobId, () => [{ type: "artifact.stored", artifactId, ...change }]);
      // If there are changes that this host has not seen, the marker stays where it is, and the next step catches up.
      outcome = { seq: unseen.length ? marker.seq : state.seq, lost: touched.filter((path) => taken.has(path)) };
      return [];
    });
    return outcome;
  }

  /** True if the checkout had to be made. */
  private async catchUp(): Promise<boolean> {
    const { git, job } = this;
    const { store } = this.step.services;
    const [[latest], found] = await Promise.all([store.latestOfType(job.jobId, "artifact.stored", 1), this.marker()]);
    if (found?.seq === (latest?.seq ?? 0)) return false;

    if (!found) await this.unpack();
    const { artifact, seq } = await readArtifact(store, job);
    const tree = await treeWith(git, job.pack.tree, artifact.files, (_, { blobId }) => store.blobs.get(blobId));
    const reset = async (): Promise<void> => git.move(found ? await git.snapshot() : job.pack.tree, tree);
    // What another agent's running call is writing here is kept. Any other stray change comes from an interrupted call,
    // and is reset.
    await (found && writers.has(job.home) ? git.move(found.tree, tree).catch(reset) : reset());
    await this.mark(seq, tree);
    return !found;
  }

  private async unpack(): Promise<void> {
    const { git, job, folder } = this;
    const { environment, services } = this.step;
    const { tree } = job.pack;
    const input = await readPack(services.store, job);
    const jobs = new Checkout(environment, await environment.ownFolder({ name: "jobs" }));
    await environment.removeFolder({ path: job.home });
    const format = `--object-format=${tree.length > 40 ? "sha256" : "sha1"}`;
    await jobs.text(["init", "--quiet", "--template=", "--initial-branch=main", format, git.folder]);
    await git.text(["index-pack", "--stdin"], { input });
    requireProjectLimits(await entriesOf(git, tree));
    await git.text([
      "update-ref",
      "HEAD",
      await git.value([...AUTHOR, "commit-tree", "-m", "The project as it was sent", tree]),
    ]);
    await git.text(["read-tree", "HEAD"]);
    await jobs.text(["clone", "--quiet", "--template=", "--shared", git.folder, folder]);
    await new Checkout(environment, folder).text(["remote", "remove", "origin"]);
    await git.text(["config", "core.worktree", folder]);
  }

  /** Undefined unless this host has an intact checkout. */
  private async marker(): Promise<Marker | undefined> {
    const { environment } = this.step;
    const [file, folderId, { path, kind }] = await Promise.all([
      environment.readFile({ path: this.markerFile }),
      environment.folderId({ path: this.folder }),
      environment.resolve({ from: this.folder, path: "." }),
    ]);
    const marker = file && (JSON.parse(textOf(file.bytes)) as Marker);
    return marker?.folderId === folderId && kind === "folder" && path === this.folder ? marker : undefined;
  }

  private async mark(seq: number, tree: string): Promise<void> {
    const { environment } = this.step;
    const marker: Marker = { seq, tree, folderId: await environment.folderId({ path: this.folder }) };
    const path = this.markerFile;
    const ifVersion = (await environment.readFile({ path }))?.version ?? null;
    const content = { bytes: Buffer.from(JSON.stringify(marker)), mode: "file" } as const;
    await environment.writeFiles({ callId: randomUUID(), writes: [{ path, ifVersion, content }] });
  }

  private withLock<T>(work: () => Promise<T>): Promise<T> {
    return this.step.services.locks.run(this.job.home, work);
  }
}

function removeOnDeletion({ log }: Services, environment: Environment, { jobId, home }: JobOrigin): void {
  if (inUse.has(home)) return;
  inUse.add(home);
  const stop = log.onDelete((sessionId) => {
    if (sessionId !== jobId) return;
    stop();
    inUse.delete(home);
    environment.removeFolder({ path: home }).catch((error: unknown) => serverLog(`Cannot remove ${home}`, error));
  });
}
